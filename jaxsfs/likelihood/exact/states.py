"""The states of a batch of loci, as rows with weighted links to the rows that feed them.

A box is (locus, partition). A row is a box with the mutations placed so far, other than singletons, which the
sweep supplies.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.likelihood.exact.partitions import Level, boxes_of, levels_of


class Links(NamedTuple):
    """Row r takes ``weight[w, box of r]`` of row ``source[w, r]``, summed over w. Source -1 stands for 0."""

    source: NDArray
    weight: NDArray


class Rows(NamedTuple):
    """The rows of one level. Those with d mutations placed begin at ``starts[d]``."""

    lineages: int
    locus: NDArray  # of each box
    partition: NDArray  # of each box
    box: NDArray  # of each row
    starts: list[int]
    mutations: Links  # from this level, per unit of the model's μ
    mergers: Links  # from the level with one more lineage, per unit of Λ′ and of the splitting law
    splits: NDArray  # where each merger's weight is in the flattened law

    def placed(self) -> NDArray:
        """The mutations that each row has placed."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def count_keys(counts: NDArray, folded: bool) -> NDArray:
    """The keys that each locus takes, as floats."""
    return _radices(counts).prod(axis=1, dtype=float) * _slots(levels_of(counts.shape[1], folded))


def rows_of(counts: NDArray, folded: bool, scales: NDArray) -> Iterator[Rows]:
    """Yield the levels from the leaves to the root.

    Parameters
    ----------
    counts
        Shape (loci, n); column j is class j.
    scales
        Shape (loci,). Each locus's μ over the model's.
    """
    n = counts.shape[1]
    levels = levels_of(n, folded)
    # One sortable integer names a row. Its digits are (placed, locus, partition, each class), so that a link
    # is a fixed difference of keys.
    radices = _radices(counts)
    strides = np.cumprod(radices, axis=1)
    span = strides[:, -1]
    bases = np.cumsum(np.r_[0, span]) * _slots(levels)
    steps = (strides // radices + bases[-1]) * (np.arange(n) > 1)
    first_keys = np.arange(counts.sum(axis=1).max() + 2) * bases[-1]
    finer_keys, finer_live = np.zeros(0, int), np.zeros((len(counts), 1), bool)

    for level, boxes in zip(levels, boxes_of(counts, levels), strict=True):
        k = level.lineages
        locus, partition = np.nonzero(boxes.live)
        free, done = (bits[boxes.live][:, None] >> np.arange(n) & 1 for bits in (boxes.free, boxes.done))
        corners = bases[locus] + (partition + 1) * span[locus] + (done * (counts * steps)[locus]).sum(axis=1)
        keys, box = _fill(corners, 1 + free * counts[locus], steps[locus])

        free[:, 1] = (counts[:, 1] > 0)[locus]
        rates, offsets = _packed(level.edges[partition] * free * scales[locus, None], -steps[locus])
        mutations = Links(_find(keys, box, offsets, keys), rates)

        child = level.child[partition]
        rates = level.chance[partition] * finer_live[locus[:, None], child] * (k * (k + 1) / 2)
        offsets = (child - partition[:, None]) * span[locus, None]
        rates, offsets, splits = _packed(rates, offsets, level.split[partition])
        mergers = Links(_find(keys, box, offsets, finer_keys), rates)

        starts = np.searchsorted(keys, first_keys).tolist()
        yield Rows(k, locus, partition, box, starts, mutations, mergers, splits)
        finer_keys, finer_live = keys, boxes.live


def _radices(counts: NDArray) -> NDArray:
    # The spare digit makes "one mutation fewer than none" a key that no row has.
    return np.where((counts > 0) & (np.arange(counts.shape[1]) > 1), counts + 2, 1)


def _slots(levels: tuple[Level, ...]) -> int:
    # A spare slot before the first partition keeps that same key from borrowing out of the previous locus.
    return max(len(level.edges) for level in levels) + 1


def _fill(keys: NDArray, sizes: NDArray, steps: NDArray) -> tuple[NDArray, NDArray]:
    """Expand the corners of boxes into the sorted keys of all their points, with the box of each."""
    box = np.arange(len(keys))
    for j in np.flatnonzero((sizes > 1).any(axis=0))[::-1]:
        size = sizes[box, j]
        ramp = np.arange(size.sum()) - np.repeat(np.cumsum(size) - size, size)
        box = np.repeat(box, size)
        keys = np.repeat(keys, size) + ramp * steps[box, j]
    order = np.argsort(keys)
    return keys[order], box[order]


def _packed(rates: NDArray, *tables: NDArray) -> list[NDArray]:
    """Drop the candidate links of rate 0 from tables of shape (boxes, candidates), and transpose them."""
    used = np.argsort(rates == 0, axis=1, kind="stable")[:, : np.count_nonzero(rates, axis=1).max()]
    used = np.ascontiguousarray(used.T) + np.arange(len(rates)) * rates.shape[1]
    return [table.take(used) for table in (rates, *tables)]


def _find(keys: NDArray, box: NDArray, offsets: NDArray, sources: NDArray) -> NDArray:
    """The index in ``sources`` of each key plus each of its box's offsets, or -1."""
    found = np.empty((len(offsets), len(keys)), np.int32)
    for row, offset in zip(found, offsets, strict=True):
        wanted = keys + offset[box]
        index = np.searchsorted(sources[:-1], wanted)
        row[:] = np.where(sources[index] == wanted, index, -1)
    return found
