"""From the samples back to their ancestor: lineage counts, branch lengths and the mutation's place, but no tree.

For length-weighted SNPs only the expectation of each piece of branch matters. So four changes leave their law
alone, while they keep the total length even and rejection cheap: the root population's length is integrated out,
the last two lineages lose weight at the rate at which they would merge, rare admixture is tried more often at
less weight, and a branch just above a sample counts by its chance of having enough heirs for the filter.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs.models.scenarios.steps import PlainSteps
from jaxsfs.simulation.rows import added_to_rows, row, with_row
from jaxsfs.simulation.snps.branches import LAST_LEVEL, MOST_EXTRA, Branches, coalesce
from jaxsfs.simulation.snps.generations import thin
from jaxsfs.simulation.snps.streams import Stream, Use
from jaxsfs.simulation.snps.urns import binomial
from jaxsfs.simulation.wright_fisher import handover, is_discrete, matching_copies, whole_copies

_TILTED_SHARE = 0.1


class Trail(NamedTuple):
    """A step's lineage counts: entering it, after its generations, at its end, moved, and then in the target.

    Mergers stop at ``floor`` lineages.
    """

    entering: Array
    thinned: Array
    leaving: Array
    moved: Array
    joined: Array
    floor: Array


class Ancestry(NamedTuple):
    """Each field of ``trails`` has shape (steps, lanes). The mutation is on one of ``level`` lineages."""

    trails: Trail
    length: Array
    step: Array
    piece: Array
    level: Array
    extra: Array  # heirs that it is known to gain in its own step


def empty_trails(steps: PlainSteps, lanes: int) -> Trail:
    return Trail(*jnp.zeros((len(Trail._fields), len(steps.slot), lanes), np.float32))


def trace_back(
    key: Array, steps: PlainSteps, lineages: Array, per_individual: Array, least: Array, trails: Trail, weighted: bool
) -> Ancestry:
    """Follow ``lineages`` of shape (slots, lanes) through one record's steps, writing over ``trails``.

    ``per_individual`` is each lane's G/N, and a mutation with fewer than ``least`` heirs will be filtered out.
    """
    zero = jnp.zeros_like(per_individual)
    extra = jnp.where(_is_first(steps, lineages) & weighted, jnp.clip(least.min() - 1, 0, MOST_EXTRA), 0)

    def take_step(step: Array, state: tuple) -> tuple:
        lineages, total, weight, branches, trails = state
        slot, generations, size, target, rate = (row(column, step) for column in steps[:-1])
        entering = stored(row(lineages, slot))
        alone = entering == total
        floor = jnp.where(alone & weighted, np.float32(2), np.float32(1))
        discrete = is_discrete(entering, generations, size)
        copies = jnp.where(discrete, whole_copies(size * per_individual), size * per_individual)

        def in_generations() -> tuple[Array, Array, Branches, Array]:
            stream = Stream.of(key, Use.PARENT, zero.shape, step)
            fewest = handover(floor, copies)
            last, counts = thin(stream, jnp.where(discrete, entering, 0), fewest, generations, copies)

            def add(generation: Array, state: tuple[Array, Branches]) -> tuple[Array, Branches]:
                children = row(counts, generation)
                lasting = jnp.where(children > fewest, children, 0)
                length = state[1].length + weight * lasting
                return state[0] + (lasting > 0), state[1].add(key, step, generation, length, zero)

            spent, added = lax.fori_loop(np.int32(0), last, add, (zero, branches))
            unit = jnp.where(discrete, matching_copies(copies), copies)
            return jnp.where(discrete, counts[last], entering), spent, added, unit

        thinned, spent, branches, unit = lax.cond(
            discrete.any(), in_generations, lambda: (entering, zero, branches, copies)
        )
        time = (generations - spent) / unit
        leaving, time, branches = coalesce(key, step, thinned, floor, row(extra, step), time, weight * unit, branches)

        def at_floor() -> tuple[Branches, Array]:
            lasting, kept = jnp.where(alone, 0, jnp.minimum(leaving, 1) * time * unit), weight
            if weighted:
                lasting += jnp.where(alone & (leaving == 2), -2 * copies * jnp.expm1(-time), 0)
                kept *= jnp.where(alone, jnp.exp(-time), 1)
            return branches.add(key, step, LAST_LEVEL, branches.length + weight * lasting, leaving), kept

        branches, kept = lax.cond(jnp.any(time > 0), at_floor, lambda: (branches, weight))
        moved, weight = lax.cond(
            (rate > 0) & (rate < 1),
            lambda: _admix(key, step, leaving, rate, kept, weighted),
            lambda: (leaving * rate, kept),
        )
        lineages = added_to_rows(lineages, (slot, leaving - moved - entering), (target, moved))
        joined = row(lineages, target)
        trails = _record(trails, step, Trail(entering, thinned, leaving, moved, joined, floor))
        return lineages, total - entering + leaving, weight, branches, trails

    start = (lineages, lineages.sum(0), zero + 1, Branches(zero, lax.complex(zero, zero)), trails)
    _, total, weight, branches, trails = lax.fori_loop(np.int32(0), steps.count - weighted, take_step, start)
    if weighted:
        root = steps.count - 1
        level, length = _root_level(key, total)
        length = branches.length + weight * steps.size[root] * per_individual * length
        branches = branches.add(key, root, LAST_LEVEL, length, level)
        trails = _record(trails, root, Trail(total, total, zero + 1, zero, zero, zero))
    step, piece = branches.chosen()
    lanes = jnp.arange(len(zero))
    level = branches.level(key, trails.thinned[step, lanes], trails.floor[step, lanes], extra[step])
    return Ancestry(trails, branches.length, step, piece, level, jnp.where(piece > LAST_LEVEL, extra[step], 0))


def _is_first(steps: PlainSteps, lineages: Array) -> Array:
    """For each step, whether it is a coalescent of a sample's own gene copies."""
    slots = steps.slot[:, None]
    used = (steps.slot == slots) | ((steps.target == slots) & (steps.rate > 0))
    discrete = is_discrete(lineages.astype(np.int32).max(1)[steps.slot], steps.generations, steps.size)
    return ~(used & np.tri(len(slots), k=-1, dtype=bool)).any(1) & ~discrete


def _record(trails: Trail, step: Array, trail: Trail) -> Trail:
    return Trail(*(with_row(rows, step, counts) for rows, counts in zip(trails, trail, strict=True)))


def _root_level(key: Array, lineages: Array) -> tuple[Array, Array]:
    """A level j drawn almost in proportion to its mean length 2 / (j - 1), and that length over its probability."""
    span = jnp.log(jnp.maximum(2 * lineages - 1, 1))
    share = Stream.of(key, Use.LEVEL, lineages.shape).pair(0)[1]
    below = jnp.clip(jnp.floor(0.5 * jnp.exp(share * span) + 0.5), 1, jnp.maximum(lineages - 1, 1))
    return below + 1, 2 * span / (below * jnp.log1p(1 / (below - 0.5)))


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
