"""From the samples back to their ancestor: lineage counts, branch lengths and the mutation's place, but no tree.

Branches are summed in pieces, and a reservoir keeps one piece in proportion to its length. For length-weighted
SNPs only the expectation of each piece matters, so three changes leave the law alone and keep the total even:
the root population's waits are their means, the last two lineages never merge but lose weight at the rate at which
they would, and rare admixture is tried more often at less weight.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import to_exponential
from jaxsfs.models.scenarios.schedule import FOREVER, Steps
from jaxsfs.simulation.snps.generations import count_parents
from jaxsfs.simulation.snps.streams import Stream, Use
from jaxsfs.simulation.snps.urns import binomial
from jaxsfs.simulation.wright_fisher import MOST_GENERATIONS, is_discrete, whole_copies

LEVELS = 8  # lineage counts in one piece

# A step's pieces are its generations, its time at the last level, then its blocks of levels.
LAST_LEVEL = MOST_GENERATIONS
FIRST_BLOCK = LAST_LEVEL + 1
PIECES = 1 << 14

_ENDLESS = 1e-12 * FOREVER  # in coalescent units; only the root population lasts longer
_TILTED_SHARE = 0.1


class Trail(NamedTuple):
    """A step's lineage counts: entering it, after its generations, at its end, moved, and then in the target.

    The chain stops at ``floor`` lineages.
    """

    entering: Array
    thinned: Array
    leaving: Array
    moved: Array
    joined: Array
    floor: Array


class Branches(NamedTuple):
    """Their total length in generations, and the piece that holds the mutation.

    ``place`` has the piece's number as its real part, and the coalescent time left at its start as the other.
    """

    length: Array
    place: Array

    def add(self, key: Array, step: Array, piece: Array, length: Array, time_left: Array) -> "Branches":
        """Take in the branches that bring the total to ``length``."""
        share = Stream.of(key, Use.PIECE, length.shape, step).pair(piece)[0]
        number = jnp.broadcast_to(jnp.float32(step * PIECES + piece), length.shape)
        taken = share * length < length - self.length
        return Branches(length, lax.select(taken, lax.complex(number, time_left), self.place))


class Ancestry(NamedTuple):
    """Trails are stacked as (steps, fields, lanes). The mutation is on one of ``level`` lineages."""

    trails: Array
    length: Array
    step: Array
    piece: Array
    level: Array


def trace_back(key: Array, steps: Steps, lineages: Array, per_individual: Array, weighted: bool) -> Ancestry:
    """Follow ``lineages`` of shape (slots, lanes) through one record's steps. ``per_individual`` is each lane's G/N."""
    zero = jnp.zeros_like(per_individual)

    def take_step(step: Array, state: tuple) -> tuple:
        lineages, total, weight, branches, trails = state
        slot, generations, size, target, rate = (column[step] for column in steps[:-1])
        entering, copies = lineages[slot], size * per_individual
        alone = entering == total
        floor = jnp.where(alone & weighted, np.float32(2), np.float32(1))
        discrete = is_discrete(entering, generations, size)
        copies = jnp.where(discrete, whole_copies(copies), copies)

        def in_generations() -> tuple[Array, Array, Branches]:
            counts = thin(key, step, jnp.where(discrete, entering, 0), floor, generations, copies)

            def add(generation: Array, branches: Branches) -> Branches:
                lasting = jnp.where(counts[generation] > floor, counts[generation], 0)
                return branches.add(key, step, generation, branches.length + weight * lasting, zero)

            last = generations_run(counts, floor, generations)
            spent = jnp.sum((counts > floor) & (jnp.arange(len(counts))[:, None] < last), 0, dtype=np.float32)
            return jnp.where(discrete, counts[last], entering), spent, lax.fori_loop(np.int32(0), last, add, branches)

        thinned, spent, branches = lax.cond(discrete.any(), in_generations, lambda: (entering, zero, branches))
        time = (generations - spent) / copies
        leaving, time, branches = _coalesce(key, step, thinned, floor, time, weight * copies, branches, weighted)
        last_level = jnp.where(alone, 0, jnp.minimum(leaving, 1) * time)
        if weighted:
            pace = jnp.where(discrete, -copies * jnp.log1p(-jnp.minimum(1 / copies, 1 - 1e-7)), 1)
            merged = jnp.where(alone, -jnp.expm1(-pace * time), 0)
            last_level += jnp.where(leaving == 2, 2 * merged, 0)
        branches = branches.add(key, step, jnp.int32(LAST_LEVEL), branches.length + weight * copies * last_level, zero)
        if weighted:
            weight *= jnp.where(alone, jnp.exp(-pace * time), 1)
        moved, weight = lax.cond(
            (rate > 0) & (rate < 1),
            lambda: _admix(key, step, leaving, rate, weight, weighted),
            lambda: (leaving * rate, weight),
        )
        lineages = lineages.at[slot].set(leaving - moved)
        joined = lineages[target] + moved
        trails = trails.at[step].set(jnp.stack(Trail(entering, thinned, leaving, moved, joined, floor)))
        return lineages.at[target].set(joined), total - entering + leaving, weight, branches, trails

    trails = jnp.zeros((len(steps.slot), len(Trail._fields), len(zero)), np.float32)
    start = (lineages, lineages.sum(0), zero + 1, Branches(zero, lax.complex(zero, zero)), trails)
    *_, branches, trails = lax.fori_loop(np.int32(0), steps.count, take_step, start)
    return _locate(key, trails, branches, weighted)


def thin(key: Array, step: Array, entering: Array, floor: Array, generations: Array, copies: Array) -> Array:
    """Lineage counts before each generation, of shape (generations, lanes); rows past the last are 0."""
    stream = Stream.of(key, Use.PARENT, entering.shape, step)

    def goes_on(state: tuple[Array, Array, Array]) -> Array:
        return (state[0] < jnp.minimum(generations, MOST_GENERATIONS)) & jnp.any(state[1] > floor)

    def step_back(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        generation, children, counts = state
        parents = count_parents(stream, generation, jnp.where(children > floor, children, 0), copies)
        parents = jnp.where(children > floor, parents, children)
        return generation + 1, parents, counts.at[generation + 1].set(parents)

    counts = jnp.zeros((MOST_GENERATIONS + 1, len(entering)), np.float32).at[0].set(entering)
    return lax.while_loop(goes_on, step_back, (np.int32(0), entering, counts))[2]


def generations_run(counts: Array, floor: Array, generations: Array) -> Array:
    """The last row that ``thin`` filled."""
    busy = jnp.any(counts[:-1] > floor, axis=1).sum(dtype=np.float32)
    return jnp.minimum(busy, generations).astype(np.int32)


def _levels(
    stream: Stream, start: Array, entering: Array, floor: Array, time: Array, weighted: bool
) -> tuple[list[Array], Array, Array]:
    """Pass through a block of levels, ``start`` below ``entering``, for at most ``time`` coalescent units.

    Returns the branch length up to the end of each level, the mergers, and the time that the whole block takes.
    """
    top = entering - start.astype(np.float32)
    clock = length = mergers = jnp.zeros_like(time)
    lengths = []
    for offset, share in enumerate(stream.block(start, LEVELS)):
        level = top - offset
        wait = to_exponential(share)
        if weighted:
            wait = jnp.where(time > _ENDLESS, 1, wait)
        wait = jnp.where(level > floor, wait / (level * (0.5 * level - 0.5)), 0)
        length = length + level * jnp.clip(time - clock, 0, wait)
        clock = clock + wait
        mergers = mergers + (clock < time)
        lengths.append(length)
    return lengths, mergers, clock


def _coalesce(
    key: Array,
    step: Array,
    entering: Array,
    floor: Array,
    time: Array,
    scale: Array,
    branches: Branches,
    weighted: bool,
) -> tuple[Array, Array, Branches]:
    """Kingman's chain down to ``floor``. Returns the lineages and the time left; a unit of length is ``scale``."""
    stream = Stream.of(key, Use.WAIT, entering.shape, step)

    # The real part is the time left or, once that is spent, minus the lineages left. The other is the length.
    def goes_on(state: tuple[Array, Array, Array]) -> Array:
        return jnp.any((state[1].real > 0) & (entering - floor > state[0].astype(np.float32)))

    def pass_block(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        start, packed, place = state
        time, before = packed.real, packed.imag
        lengths, mergers, clock = _levels(stream, start, entering, floor, jnp.maximum(time, 0), weighted)
        stopped = jnp.where(time > 0, start.astype(np.float32) + mergers - entering, time)
        packed = lax.complex(jnp.where(clock < time, time - clock, stopped), before + scale * lengths[-1])
        packed = lax.optimization_barrier(packed)  # or the reservoir's kernel would compute it all again
        place = Branches(before, place).add(key, step, FIRST_BLOCK + start // LEVELS, packed.imag, time).place
        return start + LEVELS, packed, place

    first = lax.complex(jnp.where(time > 0, time, -entering), branches.length)
    _, packed, place = lax.while_loop(goes_on, pass_block, (np.int32(0), first, branches.place))
    leaving = jnp.where(packed.real > 0, jnp.minimum(entering, floor), -packed.real)
    return leaving, jnp.maximum(packed.real, 0), Branches(packed.imag, place)


def _admix(key: Array, step: Array, lineages: Array, rate: Array, weight: Array, weighted: bool) -> tuple[Array, Array]:
    stream = Stream.of(key, Use.MOVE, lineages.shape, step)
    if not weighted:
        return binomial(stream, lineages, rate), weight
    rarest = 1 / (jnp.maximum(lineages, 1) + 1)
    tilted = jnp.clip(rate, rarest, 1 - rarest)
    share = Stream.of(key, Use.TILT, lineages.shape, step).pair(0)[0]
    moved = binomial(stream, lineages, jnp.where(share < _TILTED_SHARE, tilted, rate))
    odds = jnp.exp(moved * jnp.log(tilted / rate) + (lineages - moved) * jnp.log((1 - tilted) / (1 - rate)))
    return moved, weight / (1 - _TILTED_SHARE + _TILTED_SHARE * odds)


def _locate(key: Array, trails: Array, branches: Branches, weighted: bool) -> Ancestry:
    """Pass through the chosen block again, to pick a level within it."""
    step, piece = jnp.divmod(branches.place.real.astype(np.int32), PIECES)
    lanes = jnp.arange(len(step))
    fields = Trail(*range(len(Trail._fields)))  # type: ignore[arg-type]
    thinned, leaving, floor = (trails[step, field, lanes] for field in (fields.thinned, fields.leaving, fields.floor))
    start = (piece - FIRST_BLOCK) * LEVELS
    stream = Stream.of(key, Use.WAIT, step.shape, step)
    lengths, _, _ = _levels(stream, start, thinned, floor, branches.place.imag, weighted)
    point = Stream.of(key, Use.LEVEL, step.shape).pair(0)[0] * lengths[-1]
    level = thinned - start.astype(np.float32) - sum((length < point).astype(np.float32) for length in lengths)
    return Ancestry(trails, branches.length, step, piece, jnp.where(piece == LAST_LEVEL, leaving, level))
