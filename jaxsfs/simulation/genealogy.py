"""One explicit genealogy, for loci that share it."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import subkey, threefry, to_exponential, to_uniform
from jaxsfs.models.scenarios.schedule import Steps
from jaxsfs.simulation.wright_fisher import (
    MOST_COPIES_PER_LINEAGE,
    MOST_GENERATIONS,
    handover,
    is_discrete,
    matching_copies,
    whole_copies,
)

GONE = -1


class Genealogy(NamedTuple):
    """Each sampled copy starts a lineage, which lasts ``length`` generations and then joins another's.

    ``joins`` is that other's index, and ``joins_at`` its age then. The last lineage joins itself.
    """

    length: Array
    joins: Array
    joins_at: Array

    def descendants(self, lineage: Array, age: Array) -> Array:
        """The copies below each point, given by a lineage and its age, as a mask of shape (copies, points)."""
        copies = jnp.arange(len(self.joins))[:, None]
        below = (self.joins[:, None] == lineage) & (self.joins_at[:, None] < age) & (copies != lineage)

        def double_reach(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            below, ancestor = state
            return below | below[ancestor], ancestor[ancestor]

        below, _ = lax.fori_loop(0, len(self.joins).bit_length(), double_reach, (below, self.joins))
        return below | (copies == lineage)


class _Lineages(NamedTuple):
    """In no fixed order: ``copy`` says which is which."""

    copy: Array
    slot: Array
    length: Array
    joins: Array
    joins_at: Array

    def age(self, inside: Array, time: Array, ends: Array, joined: Array) -> "_Lineages":
        """Add ``time`` to the lineages ``inside``. Those that end then join the ones at positions ``joined``."""
        return _Lineages(
            self.copy,
            jnp.where(ends, GONE, self.slot),
            self.length + jnp.where(inside, time, 0),
            jnp.where(ends, self.copy[joined], self.joins),
            jnp.where(ends, self.length[joined] + time, self.joins_at),
        )


def simulate_genealogy(key: Array, steps: Steps, samples: Array, per_individual: Array) -> Genealogy:
    """The genealogy of copies from these ``samples``, where ``GONE`` pads. ``per_individual`` is G/N."""
    positions = jnp.arange(len(samples), dtype=np.int32)

    def take_step(step: Array, lineages: _Lineages) -> _Lineages:
        slot, generations, size, target, rate = (column[step] for column in steps[:-1])
        step_key = subkey(key, step)
        discrete = is_discrete(jnp.sum(lineages.slot == slot), generations, size)
        copies = jnp.where(discrete, whole_copies(size * per_individual), size * per_individual)
        most = jnp.where(discrete, jnp.minimum(generations, MOST_GENERATIONS), 0)
        spent, lineages = lax.while_loop(
            lambda state: (state[0] < most) & (jnp.sum(state[1].slot == slot) > handover(1, copies)),
            lambda state: (state[0] + 1, _generation(step_key, 2 + state[0], state[1], slot, copies)),
            (jnp.int32(0), lineages),
        )
        shuffle, move = threefry(step_key, positions, 0)
        unit = jnp.where(discrete, matching_copies(copies), copies)
        lineages = _coalesce(step_key, shuffle, lineages, slot, generations - spent, unit)
        return lineages._replace(
            slot=jnp.where((lineages.slot == slot) & (to_uniform(move) < rate), target, lineages.slot)
        )

    zero = jnp.zeros(len(samples), np.float32)
    end = lax.fori_loop(np.int32(0), steps.count, take_step, _Lineages(positions, samples, zero, positions, zero))
    last = end.slot != GONE
    last_merger = jnp.max(jnp.where(end.joins == end.copy[last.argmax()], end.joins_at, 0))
    order = jnp.zeros_like(positions).at[end.copy].set(positions)
    return Genealogy(jnp.where(last, last_merger, end.length)[order], end.joins[order], end.joins_at[order])


def _generation(key: Array, stream: Array, lineages: _Lineages, slot: Array, copies: Array) -> _Lineages:
    """Lineages that pick the same parent join the first of them."""
    count = len(lineages.copy)
    positions, inside, room = jnp.arange(count, dtype=np.int32), lineages.slot == slot, MOST_COPIES_PER_LINEAGE * count
    parent = jnp.where(inside, (to_uniform(threefry(key, positions, stream)[0]) * copies).astype(np.int32), room)
    first = jnp.full(room + 1, count, np.int32).at[parent].min(positions)[parent]
    return lineages.age(inside, jnp.float32(1), inside & (first < positions), first)


def _coalesce(key: Array, shuffle: Array, lineages: _Lineages, slot: Array, time: Array, copies: Array) -> _Lineages:
    """Kingman's coalescent without a loop: in a random order, the last lineage always joins one before it."""
    count = len(lineages.copy)
    rank, mask = jnp.arange(count, dtype=np.int32), np.uint32(2 ** count.bit_length() - 1)
    outside = (lineages.slot != slot).astype(np.uint32) << 31
    order = (lax.sort(outside | ((shuffle >> 1) & ~mask) | rank.astype(np.uint32), is_stable=False) & mask).astype(
        np.int32
    )
    lineages = _Lineages(*(column[order] for column in lineages))
    inside = lineages.slot == slot
    wait, partner = map(to_uniform, threefry(key, rank, 1))
    merges = inside & (rank > 0)
    waits = jnp.where(merges, to_exponential(wait) * copies / (0.5 * rank * (rank + 1.0)), 0)
    clock = lax.cumsum(waits, reverse=True)
    ends = merges & (clock < time)
    return lineages.age(inside, jnp.where(ends, clock, time), ends, (partner * rank).astype(np.int32))
