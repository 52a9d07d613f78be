"""The states of a batch of loci, as rows with weighted links to the rows that feed them.

A row is (locus, partition, mutations placed so far other than singletons). The sweep supplies the singletons.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.likelihood.exact.partitions import boxes_of, levels_of


class Links(NamedTuple):
    """Row r takes ``weight[w, r]`` of row ``source[w, r]``, summed over w."""

    source: NDArray
    weight: NDArray


class Rows(NamedTuple):
    """The rows of one level, in order of ``placed``, their number of mutations."""

    lineages: int
    locus: NDArray
    partition: NDArray
    placed: NDArray
    mutations: Links  # from this level, per unit of the model's μ
    mergers: Links  # from the level with one more lineage, per unit of Λ′ and of the splitting law
    splits: NDArray  # each merger's entry in the flattened law


def key_span(counts: NDArray) -> NDArray:
    """The keys that one partition of each locus takes, as floats."""
    return _radices(counts).prod(axis=1, dtype=float)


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
    bases = np.cumsum(np.r_[0, span]) * max(len(level.edges) for level in levels)
    steps = (strides // radices + bases[-1]) * (np.arange(n) > 1)
    finer_keys, finer_live = np.zeros(0, int), np.zeros((len(counts), 1), bool)

    for level, boxes in zip(levels, boxes_of(counts, levels), strict=True):
        k = level.lineages
        locus, partition = np.nonzero(boxes.live)
        free, done = (bits[boxes.live][:, None] >> np.arange(n) & 1 for bits in (boxes.free, boxes.done))
        corners = bases[locus] + partition * span[locus] + (done * (counts * steps)[locus]).sum(axis=1)
        keys, box = _fill(corners, 1 + free * counts[locus], steps[locus])

        free[:, 1] = 1
        rates = level.edges[partition] * free * scales[locus, None]
        mutations, _ = _link(keys, box, -steps[locus], rates, keys)

        slot = np.arange(len(level.parent)) - np.searchsorted(level.parent, level.parent)
        child = np.zeros((len(level.edges), slot.max(initial=0) + 1), int)
        chance, split = np.zeros(child.shape), np.zeros(child.shape, np.int16)
        child[level.parent, slot] = level.child
        chance[level.parent, slot] = level.chance
        split[level.parent, slot] = level.size * (n + 1) + level.part
        child = child[partition]
        rates = chance[partition] * finer_live[locus[:, None], child] * (k * (k + 1) / 2)
        mergers, used = _link(keys, box, (child - partition[:, None]) * span[locus, None], rates, finer_keys)
        splits = split[partition[:, None], used].T.take(box, axis=1)

        yield Rows(k, locus[box], partition[box], keys // bases[-1], mutations, mergers, splits)
        finer_keys, finer_live = keys, boxes.live


def _radices(counts: NDArray) -> NDArray:
    # The spare digit makes "one mutation fewer than none" a key that no row has.
    return np.where((counts > 0) & (np.arange(counts.shape[1]) > 1), counts + 2, 1)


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


def _link(
    keys: NDArray, box: NDArray, offsets: NDArray, rates: NDArray, sources: NDArray
) -> tuple[Links, NDArray]:
    """Look up each box's candidate links, given as key offsets and rates of shape (boxes, candidates).

    Also returns the candidates that each box kept.
    """
    used = np.argsort(rates == 0, axis=1, kind="stable")[:, : np.count_nonzero(rates, axis=1).max()]
    offsets, rates = (np.take_along_axis(table, used, axis=1).T for table in (offsets, rates))
    links = Links(np.empty((len(rates), len(keys)), np.intp), np.empty((len(rates), len(keys))))
    for source, weight, offset, rate in zip(*links, offsets, rates, strict=True):
        wanted = keys + offset[box]
        source[:] = np.searchsorted(sources[:-1], wanted)
        weight[:] = rate[box] * (sources[source] == wanted)
    return links, used
