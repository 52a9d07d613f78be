"""Breiman's trees on features that are ranks below 128, grown a level at a time.

They are scikit-learn's trees, but that library sorts each feature in each node by comparisons. Here one radix sort
orders a feature in hundreds of nodes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.forests.trees import Tree

RANKS = 128
MOST_CLASSES = 12  # each one costs a running sum, and past this many scikit-learn is faster

_NODES_AT_ONCE = 2**16 // RANKS  # NumPy's radix sort takes 16 bits
_CELLS_AT_ONCE = 1 << 17  # records by features, which stay in a processor's cache
_RECORDS_TOGETHER, _MOST_TOGETHER = 24_000, 16
_ORDERS = 64  # of the features; a node tries a random stretch of one


class _Splits(NamedTuple):
    """For each node. A ``gain`` in impurity of 0 means no split."""

    gain: NDArray[np.float64]
    feature: NDArray[np.intp]
    threshold: NDArray[np.float32]

    @classmethod
    def none(cls, nodes: int) -> "_Splits":
        return cls(np.zeros(nodes), np.zeros(nodes, np.intp), np.zeros(nodes, np.float32))


class RankedTrees:
    """A ``Planter``. A ``response`` of floats is regressed, and any other is classes.

    Each node of at least ``smallest`` distinct records takes the best split among so many ``tried`` features.
    """

    def __init__(self, ranks: NDArray[Any], response: NDArray[Any], *, tried: int, smallest: int = 2) -> None:
        self._ranks, self._response = np.ascontiguousarray(ranks.T, np.uint8), response
        self.records, self._tried, self._smallest = len(ranks), tried, smallest
        self.together = min(-(-_RECORDS_TOGETHER // self.records), _MOST_TOGETHER)
        self._points = response[None] if response.dtype.kind == "f" else _corners(response.astype(np.intp))

    def __call__(self, weights: NDArray[np.intp], random: np.random.Generator) -> list[Tree]:
        width = len(self._ranks)
        orders = np.tile(random.permuted(np.tile(np.arange(width), (_ORDERS, 1)), axis=1), 2)
        stretches = np.lib.stride_tricks.sliding_window_view(orders, self._tried, axis=1)
        # The records of a level's nodes lie end to end, with the times that each was drawn.
        rows, draws, sizes = weights.nonzero()[1], weights[weights > 0], np.count_nonzero(weights, axis=1)
        levels = []
        while len(sizes):
            starts, values = sizes.cumsum() - sizes, self._response[rows]
            mixed = np.maximum.reduceat(values, starts) > np.minimum.reduceat(values, starts)
            splits = _Splits.none(len(sizes))
            tested = np.flatnonzero(mixed & (sizes >= self._smallest))
            for first in range(0, len(tested), _NODES_AT_ONCE):
                nodes = tested[first : first + _NODES_AT_ONCE]
                own = _ranges(starts[nodes], sizes[nodes])
                tried = stretches[random.integers(_ORDERS, size=len(nodes)), random.integers(width, size=len(nodes))]
                found = self._best(rows[own], draws[own], sizes[nodes], tried.T)
                splits.gain[nodes], splits.feature[nodes], splits.threshold[nodes] = found
            levels.append(splits)
            inner = np.flatnonzero(splits.gain)
            own, parents = _ranges(starts[inner], sizes[inner]), np.arange(len(inner)).repeat(sizes[inner])
            right = self._goes_right(rows[own], splits.feature[inner][parents], splits.threshold[inner][parents])
            own = np.concatenate([own[~right], own[right]])  # all left children come first
            rows, draws, sizes = rows[own], draws[own], np.bincount(parents + len(inner) * right)
        return [self._finish(*nodes) for nodes in _depth_first(levels)]

    def _best(
        self, rows: NDArray[np.intp], draws: NDArray[np.intp], sizes: NDArray[np.intp], tried: NDArray[np.intp]
    ) -> _Splits:
        """A cut gains |S|² W / (w (W - w)), where the left side has w of the W draws and its residuals add up to S."""
        ends = sizes.cumsum()
        starts = ends - sizes
        totals = np.add.reduceat(draws, starts)
        words, scale = _packed(self._points.take(rows, 1), draws, starts, sizes, totals)
        before, whole = (x.astype(np.float32).repeat(sizes) for x in (totals.cumsum() - totals, totals))
        whole[ends - 1] = np.inf  # there is no cut after a node's last record
        leading = (RANKS * np.arange(len(sizes), dtype=np.uint16)).repeat(sizes)
        best = _Splits.none(len(sizes))
        for features in np.array_split(tried, min(len(tried), len(tried) * len(rows) // _CELLS_AT_ONCE + 1)):
            keys = self._ranks.take((features * self.records).repeat(sizes, 1) + rows) + leading
            order = keys.argsort(1, kind="stable")
            sums = (word.take(order).cumsum(1).view(np.int32) for word in words)
            halves = (pair[:, half::2].astype(np.float32) for pair in sums for half in (0, 1))
            left, gains = next(halves) - before, np.square(next(halves))
            for total in halves:
                gains += np.square(total, out=total)
            gains /= left * (whole - left)
            order += len(rows) * np.arange(len(features))[:, None]
            keys = keys.take(order)
            gains[:, :-1] *= keys[:, 1:] != keys[:, :-1]  # nor between equal ranks
            highest = gains.max(0)
            peaks = np.flatnonzero(highest == np.maximum.reduceat(highest, starts).repeat(sizes))
            cuts = peaks[peaks.searchsorted(starts)]
            gain = highest[cuts] * totals / scale**2
            won = np.flatnonzero(gain > best.gain)
            winners = gains[:, cuts[won]].argmax(0)
            best.gain[won], best.feature[won] = gain[won], features[winners, won]
            best.threshold[won] = (keys[winners, cuts[won]] % RANKS + keys[winners, cuts[won] + 1] % RANKS) / 2
        return best

    def _goes_right(self, rows: NDArray[np.intp], feature: NDArray[Any], threshold: NDArray[Any]) -> NDArray[np.bool_]:
        return self._ranks.take(feature * self.records + rows) > threshold

    def _finish(self, splits: _Splits, to_right: NDArray[np.int32]) -> Tree:
        inner, leaves = splits.gain > 0, np.zeros(self.records, np.intp)
        rows, nodes = np.arange(self.records), leaves.copy()
        while len(going := np.flatnonzero(inner.take(nodes))):
            rows, nodes = rows.take(going), nodes.take(going)
            right = self._goes_right(rows, splits.feature.take(nodes), splits.threshold.take(nodes))
            leaves[rows] = nodes = nodes + 1 + right * (to_right.take(nodes) - 1)
        importance = np.bincount(splits.feature, splits.gain, len(self._ranks)).astype(np.float64)
        feature = np.where(inner, splits.feature, -1).astype(np.int32)
        return Tree(feature, splits.threshold, to_right, leaves, importance)


def _corners(labels: NDArray[np.intp]) -> NDArray[np.float32]:
    """Classes as the corners of a simplex, whose variance is their Gini impurity. Of shape (classes - 1, records)."""
    from scipy.linalg import helmert

    return helmert(max(labels.max() + 1, 2)).astype(np.float32).take(labels, 1)


def _ranges(starts: NDArray[np.intp], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.arange(sizes.sum()) + (starts + sizes - sizes.cumsum()).repeat(sizes)


def _packed(
    points: NDArray[np.floating], draws: NDArray[Any], starts: NDArray[Any], sizes: NDArray[Any], totals: NDArray[Any]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The draws and then the residuals in fixed point, two to a word, which adds up far faster; and each node's scale.

    A node's residuals add up to nothing, so their running sums start afresh in the next.
    """
    means = np.add.reduceat(points * draws, starts, 1) / totals
    residuals = (points - means.repeat(sizes, 1)) * draws
    scale = 2**30 / np.maximum(np.add.reduceat(np.abs(residuals), starts, 1).max(0), 1e-100)
    halves = np.zeros((len(points) // 2 * 2 + 2, len(draws)), np.int64)
    halves[0], halves[1 : len(points) + 1] = draws, np.rint(residuals * scale.repeat(sizes))
    return halves[::2] + (halves[1::2] << 32), scale


def _depth_first(levels: list[_Splits]) -> list[tuple[_Splits, NDArray[np.int32]]]:
    """Each tree's nodes with every left child after its parent, and how far on the right one is."""
    spans, below = list[NDArray[np.int32]](), np.zeros(0, np.intp)
    for splits in reversed(levels):
        left, right = below.reshape(2, -1)
        below, to_right = np.ones(len(splits.gain), np.intp), np.zeros(len(splits.gain), np.int32)
        below[splits.gain > 0], to_right[splits.gain > 0] = 1 + left + right, 1 + left
        spans.insert(0, to_right)
    places = [below.cumsum() - below]
    for to_right in spans[:-1]:
        parents = places[-1][to_right > 0]
        places.append(np.concatenate([parents + 1, parents + to_right[to_right > 0]]))
    order = np.argsort(np.concatenate(places))
    columns = (np.split(np.concatenate(column)[order], places[0][1:]) for column in (*zip(*levels, strict=True), spans))
    return [(_Splits(*own[:3]), own[3]) for own in zip(*columns, strict=True)]
