"""Regression trees on binned features, grown a level at a time.

scikit-learn sorts each feature within each node. Here one sort of whole numbers does that for all nodes of a level in
several trees, and NumPy runs it on the processor's vector units.
"""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from jaxsfs.forests.forest import Fitter, Tree, descend

BINS = 128

_BIN_BITS = (BINS - 1).bit_length()
_DRAWS_TOGETHER = 12_000  # over the trees of one job: enough that threads seldom wait for the interpreter
_CELLS_IN_CACHE, _CELLS_IN_MEMORY = 1 << 15, 1 << 22  # features by records
_SHUFFLES = 64  # a node tries a run of features from one of these


class _Splits(NamedTuple):
    """For each node of a level. A ``gain`` of 0 leaves it a leaf."""

    gain: NDArray[np.floating]
    feature: NDArray[np.intp]
    threshold: NDArray[np.floating]


@dataclass(frozen=True)
class BinnedTrees:
    """A node of ``smallest_split`` distinct records takes the best of so many ``tried`` features, by least squares.

    Features are whole numbers below ``BINS``.
    """

    tried: int
    smallest_split: int

    def together(self, draws: int) -> int:
        return max(_DRAWS_TOGETHER // draws, 1)

    def fitter(self, features: NDArray[np.floating], response: NDArray[Any]) -> Fitter:
        return partial(self._fit, np.ascontiguousarray(features.T, np.uint8), response.astype(np.float64))

    def _fit(
        self, bins: NDArray[np.uint8], response: NDArray[np.float64], weights: NDArray[np.float64], seeds: list[int]
    ) -> list[Tree]:
        random, features = np.random.default_rng([*seeds, 1]), len(bins)
        shuffles = random.permuted(np.tile(np.arange(features), (_SHUFFLES, 1)), axis=1)
        runs = sliding_window_view(np.hstack([shuffles, shuffles[:, : self.tried - 1]]), self.tried, 1)
        records, counts, levels = np.nonzero(weights)[1], np.count_nonzero(weights, 1), list[_Splits]()
        weights = weights[weights > 0]
        while len(counts):
            starts, values = counts.cumsum() - counts, response[records]
            varies = np.maximum.reduceat(values, starts) > np.minimum.reduceat(values, starts)
            levels.append(_Splits(*(np.zeros(len(counts), kind) for kind in (float, np.intp, float))))
            if not (is_open := varies & (counts >= self.smallest_split)).any():
                break
            kept, counts = np.flatnonzero(is_open.repeat(counts)), counts[is_open]
            records, weights = records[kept], weights[kept]
            offered = runs[random.integers(_SHUFFLES, size=len(counts)), random.integers(features, size=len(counts))].T
            parts = np.array_split(offered, min(self.tried * len(records) // _CELLS_IN_MEMORY + 1, self.tried))
            splits = reduce(_better, map(partial(_best_splits, bins, records, values[kept], weights, counts), parts))
            for column, found in zip(levels[-1], splits, strict=True):
                column[is_open] = found
            right = bins[splits.feature.repeat(counts), records] > splits.threshold.repeat(counts)
            kept, counts = np.flatnonzero((splits.gain > 0).repeat(counts)), counts[splits.gain > 0]
            children = 2 * np.arange(len(counts)).repeat(counts) + right[kept]
            kept = kept[children.astype(np.min_scalar_type(2 * len(counts))).argsort(kind="stable")]  # a radix sort
            records, weights, counts = records[kept], weights[kept], np.bincount(children)
        return _depth_first(levels, bins)


def _better(one: _Splits, other: _Splits) -> _Splits:
    return _Splits(*(np.where(one.gain >= other.gain, *pair) for pair in zip(one, other, strict=True)))


def _best_splits(
    bins: NDArray[np.uint8],
    records: NDArray[np.intp],
    values: NDArray[Any],
    weights: NDArray[Any],
    counts: NDArray[np.intp],
    offered: NDArray[np.intp],
) -> _Splits:
    """``records`` are in order of node, with these ``counts``. Each node has a column of ``offered`` features."""
    ends, nodes, places = counts.cumsum(), np.arange(len(counts)), np.arange(len(records))
    starts, place_bits = ends - counts, len(records).bit_length()
    kind = np.uint32 if len(counts).bit_length() + _BIN_BITS + place_bits <= 32 else np.uint64
    frame, mask = (nodes.repeat(counts) << _BIN_BITS + place_bits | places).astype(kind), (1 << place_bits) - 1
    totals = np.add.reduceat(weights, starts)
    means = np.add.reduceat(weights * values, starts) / totals
    # One running sum carries both the centred response, which is back at 0 after each node, and the weight.
    terms = (weights * (values - means.repeat(counts) + 1j)).astype(np.complex64)
    after = totals.cumsum().repeat(counts).astype(np.float32)
    before = after - totals.repeat(counts).astype(np.float32)
    after[ends - 1] = np.inf  # no split leaves a side empty

    step = max(_CELLS_IN_CACHE // len(records), 1)
    gains, keys = np.zeros((len(offered), len(records)), np.float32), np.empty((len(offered), len(records)), kind)
    for first in range(0, len(offered), step):
        rows = slice(first, first + step)
        key, gain = keys[rows], gains[rows]
        cells = (offered[rows] * bins.shape[1]).repeat(counts, 1)
        cells += records
        key[:] = bins.take(cells, mode="wrap")  # none wraps, but this mode checks less
        key <<= place_bits
        key |= frame
        key.sort()
        np.bitwise_and(key, mask, out=cells, casting="unsafe")
        sums = terms.take(cells, mode="wrap").cumsum(1)
        left = sums.imag.copy()
        gain[:] = sums.real
        gain *= gain
        gain /= (left - before) * (after - left)
        gain[:, :-1] *= key[:, 1:] ^ key[:, :-1] > mask  # none parts equal values
    by_place = gains.max(0)
    best = np.maximum.reduceat(by_place, starts)
    place = np.minimum.reduceat(np.where(by_place == best.repeat(counts), places, len(places)), starts)
    row = gains[:, place].argmax(0)
    below, above = (keys[row, at] >> place_bits & BINS - 1 for at in (place, place + 1))
    return _Splits(best * totals, offered[row, nodes], (below + above) / 2)


def _depth_first(levels: list[_Splits], bins: NDArray[np.uint8]) -> list[Tree]:
    sizes = [np.empty(0, np.intp)]  # of the subtrees, by level from the last
    for level in reversed(levels):
        sizes.append(np.ones(len(level.gain), np.intp))
        sizes[-1][level.gain > 0] += sizes[-2][::2] + sizes[-2][1::2]
    ends = sizes[-1].cumsum()
    places = roots = ends - sizes.pop()
    feature, to_right = np.full(ends[-1], -1, np.int32), np.zeros(ends[-1], np.int32)
    threshold, gain = np.zeros(ends[-1], np.float32), np.zeros(ends[-1])
    for level, below in zip(levels, reversed(sizes), strict=True):
        places = places[split := level.gain > 0]
        gain[places], feature[places], threshold[places] = (column[split] for column in level)
        to_right[places] = 1 + below[::2]
        places = np.column_stack([places + 1, places + to_right[places]]).ravel()
    trees, records = np.indices((len(roots), bins.shape[1])).reshape(2, -1)
    leaves = descend(feature, threshold, to_right, roots[trees], lambda features, walks: bins[features, records[walks]])
    return [
        Tree(
            feature[own],
            threshold[own],
            to_right[own],
            found - own.start,
            np.bincount(feature[own].clip(0), gain[own], len(bins)),
        )
        for own, found in zip(map(slice, roots, ends), leaves.reshape(len(roots), -1), strict=True)
    ]
