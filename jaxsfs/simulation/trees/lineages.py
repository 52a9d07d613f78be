"""The lineages of every lane and the trees that they have built so far."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.simulation.rows import gather, largest, scatter

Write = tuple[Array, Array, Array]  # for each lane: whether to write, the row, and the value


class Lineages(NamedTuple):
    """Lanes are the last axis throughout.

    Nodes are numbered with the tips first, and then in order of merging. ``table`` has a row for each node's parent,
    one for the bits of each merger's time, and then a list of nodes for each slot.
    ``counts`` are the lists' lengths, with an empty one at the end.
    """

    table: Array
    counts: Array
    merged: Array

    @classmethod
    def of(cls, copies: Array, widths: Sequence[int], slots: int) -> "Lineages":
        """Sample i has ``widths[i]`` tips, of which the first ``copies[i]`` are in slot i."""
        tips, lanes = sum(widths), copies.shape[1]
        lists = np.zeros((slots, tips), np.int32)
        lists[: len(widths)] = np.cumsum([0, *widths[:-1]])[:, None] + np.arange(tips)
        column = np.concatenate([np.arange(2 * tips), np.zeros(tips), lists.ravel()]).astype(np.int32)
        counts = jnp.pad(copies.astype(np.int32), ((0, slots + 1 - len(widths)), (0, 0)))
        return cls(jnp.broadcast_to(column[:, None], (len(column), lanes)), counts, jnp.zeros(lanes, np.int32))

    @property
    def tips(self) -> int:
        return len(self.table) // (len(self.counts) + 2)

    @property
    def parents(self) -> Array:
        return self.table[: 2 * self.tips]

    @property
    def merger_times(self) -> Array:
        return lax.bitcast_convert_type(self.table[2 * self.tips : 3 * self.tips], np.float32)

    def place(self, slot: Array, position: Array) -> Array:
        """The row of a position in a slot's list."""
        return (3 + slot) * self.tips + position

    def held(self, slot: Array) -> Array:
        return pick(self.counts, slot)

    def adding(self, slot: Array, change: Array) -> "Lineages":
        rows = jnp.arange(len(self.counts), dtype=np.int32)[:, None]
        return self._replace(counts=self.counts + jnp.where(rows == slot, change, 0))

    def merging(self, merges: Array, first: Array, second: Array, time: Array, *others: Write) -> "Lineages":
        """Give two nodes the next node as their parent, and make ``others`` writes too."""
        node, bits = self.tips + self.merged, lax.bitcast_convert_type(time, np.int32)
        writes = (merges, first, node), (merges, second, node), (merges, self.tips + node, bits), *others
        return self._replace(table=put(self.table, *writes), merged=self.merged + merges)

    def dealing(self, count: Array, lineage: Callable[["Lineages", Array], tuple[Array, Array]]) -> "Lineages":
        """Append ``count`` lineages in turn. ``lineage`` gives the node and the slot of each."""

        def append(index: Array, lineages: Lineages) -> Lineages:
            (node, slot), real = lineage(lineages, index), index < count
            table = put(lineages.table, (real, lineages.place(slot, lineages.held(slot)), node))
            return lineages.adding(slot, real.astype(np.int32))._replace(table=table)

        return lax.fori_loop(np.int32(0), largest(count), append, self)


def pick(table: Array, rows: Array) -> Array:
    """``table[rows[..., lane], lane]``, for rows known to be in range."""
    if len(table) <= 4:
        return lax.select_n(rows, *(jnp.broadcast_to(row, rows.shape) for row in table))
    return gather(table.ravel(), _cells(table, rows))


def put(table: Array, *writes: Write) -> Array:
    flat = ((wanted, _cells(table, rows), values) for wanted, rows, values in writes)
    return scatter(table.ravel(), *flat).reshape(table.shape)


def _cells(table: Array, rows: Array) -> Array:
    lanes = table.shape[-1]
    return rows * lanes + jnp.arange(lanes, dtype=np.int32)


def below(share: Array, count: Array) -> Array:
    """A whole number under ``count`` from a uniform ``share``, or 0 if there is none."""
    return (share * count.astype(np.float32)).astype(np.int32).clip(0, jnp.maximum(count - 1, 0))


def two_below(first: Array, second: Array, count: Array) -> tuple[Array, Array]:
    """Two different ones, the lower first."""
    one, other = below(first, count), below(second, count - 1)
    return jnp.minimum(one, other), jnp.where(other < one, one, other + 1)


def category(weights: Array, share: Array) -> Array:
    """A row of ``weights`` drawn in proportion to them."""
    totals = [weights[0]]
    for weight in weights[1:]:
        totals.append(totals[-1] + weight)
    return sum((total < share * totals[-1] for total in totals[:-1]), jnp.zeros(share.shape, np.int32))
