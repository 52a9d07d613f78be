"""The partitions of n that a tree passes through, and those that a spectrum allows."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_LEAVES = 32  # a set of classes is one uint32, and a partition one int64

_PRUNED_LEAVES = 20
_CHUNK = 200_000  # loci × partitions counted at once

# Singletons never constrain a tree, so bits 0 and 1 are free to mark a path to the leaves and to the root.
_TO_LEAVES, _TO_ROOT = np.uint32(1), np.uint32(2)


class Level(NamedTuple):
    """The partitions of one epoch, and their splits into those of the next.

    Split s of partition p leads to ``child[p, s]`` with probability ``chance[p, s] × law.flat[split[p, s]]``.
    Rows are padded with chance 0.
    """

    lineages: int
    edges: NDArray  # (partitions, n): edges of each class
    child: NDArray
    chance: NDArray
    split: NDArray


class Boxes(NamedTuple):
    """Where the mutations can stand in each partition of a level; every field is (loci, partitions).

    A class in the bit set ``done`` is fully placed, one in ``free`` may be partly placed, and the others are
    untouched. No tree that fits the locus visits a partition that is not ``live``.
    """

    live: NDArray
    free: NDArray
    done: NDArray


@lru_cache(maxsize=64)
def levels_of(n: int, folded: bool) -> tuple[Level, ...]:
    """The levels with n, n - 1, ..., 2 lineages."""
    sizes = np.arange(n + 1)
    place = np.cumprod(np.r_[1, 1, n // sizes[1:-1] + 1])
    one = np.eye(n + 1, dtype=np.int8)
    to_class = one[np.minimum(sizes, n - sizes) if folded else sizes, :n]
    cut_size, cut_part = np.nonzero((sizes > 0) & (2 * sizes <= sizes[:, None]))
    blocks, levels = one[n:], []
    for k in range(1, n + 1):
        parent, cut = np.nonzero(blocks[:, cut_size])
        size, part = cut_size[cut], cut_part[cut]
        codes = (blocks @ place)[parent] - place[size] + place[part] + place[size - part]
        _, first, child = np.unique(codes, return_index=True, return_inverse=True)
        chance = blocks[parent, size] * (size - 1) / max(n - k, 1) * np.where(2 * part == size, 1, 2)
        slot = np.arange(len(parent)) - np.searchsorted(parent, parent)
        tables = []
        for values in child, chance, size * (n + 1) + part:
            tables.append(np.zeros((len(blocks), slot.max(initial=0) + 1), values.dtype))
            tables[-1][parent, slot] = values
        levels.append(Level(k, blocks @ to_class, *tables))
        blocks = blocks[parent[first]] - one[size[first]] + one[part[first]] + one[(size - part)[first]]
    return tuple(levels[:0:-1])


def root_chances(n: int, law: NDArray) -> NDArray:
    """The chance of each partition of the level with 2 lineages, in that level's order."""
    part = np.arange(n // 2, 0, -1)  # partitions sort by their largest block
    return law[n, part] * np.where(2 * part == n, 1, 2)


def boxes_of(counts: NDArray, levels: tuple[Level, ...]) -> list[Boxes]:
    """Bound the states of each level, for loci with ``counts[i, j]`` mutations of class j."""
    seen, locus = np.unique(_bit_sets(counts), return_inverse=True)
    needed = (seen | _TO_LEAVES | _TO_ROOT)[:, None]
    return [
        Boxes(
            (((low | high) & needed) == needed)[locus],
            (seen[:, None] & low & high)[locus],
            (seen[:, None] & low & ~high)[locus],
        )
        for low, high in _reach(seen, levels)
    ]


def count_rows(counts: NDArray, folded: bool) -> NDArray:
    """The states of each locus, not counting the axis of singletons, as floats. An upper bound at large n."""
    n = counts.shape[1]
    levels = levels_of(n, folded)
    most = _CHUNK // sum(len(level.edges) for level in levels)
    pieces = np.split(counts, range(most, len(counts), most))
    if n > _PRUNED_LEAVES:
        # Pruning would cost as much as sampling the locus, so count what any tree allows.
        anywhere = np.hstack([low & high for low, high in _reach(np.zeros(1, np.uint32), levels)])
        free = (anywhere >> np.arange(2, n)[:, None] & 1).astype(float)
        return np.concatenate([np.exp(np.log1p(piece[:, 2:]) @ free).sum(axis=1) for piece in pieces])
    return np.concatenate([_volumes(piece, boxes_of(piece, levels)) for piece in pieces])


def _volumes(counts: NDArray, boxes: list[Boxes]) -> NDArray:
    live, free, _ = (np.hstack(field) for field in zip(*boxes, strict=True))
    locus, free = np.nonzero(live)[0], free[live]
    rows = np.ones(len(locus))
    for j in np.flatnonzero(counts[:, 2:].any(axis=0)) + 2:
        rows *= 1 + counts[locus, j] * (free >> np.uint32(j) & 1)
    return np.bincount(locus, rows, len(counts))


def _reach(seen: NDArray, levels: tuple[Level, ...]) -> list[tuple[NDArray, NDArray]]:
    """The classes that can occur below and above each partition, in trees that have all those ``seen``.

    A split is usable only if every observed class can occur below or above it. Dropping the others shrinks
    those sets in turn, so the passes repeat; stopping early costs time but never accuracy.
    """
    needed = (seen | _TO_LEAVES | _TO_ROOT)[:, None]
    own = [_bit_sets(level.edges) for level in levels]
    below = [np.broadcast_to(bits | _TO_LEAVES, (len(seen), len(bits))) for bits in own]
    above = [np.broadcast_to(~np.zeros_like(bits), (len(seen), len(bits))) for bits in own]
    above[-1] = np.broadcast_to(own[-1] | _TO_ROOT, above[-1].shape)

    def spread(near: NDArray, far: NDArray, source: NDArray, target: NDArray, bits: NDArray) -> NDArray:
        order = np.argsort(target, kind="stable")
        source, target = source[order], target[order]
        reach = near[:, source]
        reach *= ((reach | far[:, target]) & needed) == needed
        reach = np.bitwise_or.reduceat(reach, np.searchsorted(target, np.arange(len(bits))), axis=1)
        return (reach | bits) * (reach > 0)

    splits = [(np.nonzero(level.chance)[0], level.child[level.chance > 0]) for level in levels[1:]]
    for _ in range(2):
        for i, (parent, child) in enumerate(splits, 1):
            below[i] = spread(below[i - 1], above[i], child, parent, own[i])
        for i, (parent, child) in reversed(list(enumerate(splits))):
            above[i] = spread(above[i + 1], below[i], parent, child, own[i])
    return list(zip(below, above, strict=True))


def _bit_sets(counts: NDArray) -> NDArray:
    return ((counts[:, 2:] > 0) @ (1 << np.arange(2, counts.shape[1]))).astype(np.uint32)
