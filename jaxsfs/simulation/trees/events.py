"""Mergers and migrations one at a time, in all lanes together."""

from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import to_exponential
from jaxsfs.simulation.rows import largest
from jaxsfs.simulation.trees.lineages import Lineages, below, category, pick, two_below
from jaxsfs.simulation.trees.stage import MOST_EVENTS, PROPOSAL_COST, Stage, pairs

_PATIENCE = 64  # events by which following migrants may fall behind ``mixing``


class _State(NamedTuple):
    event: Array
    lineages: Lineages
    counts: Array  # by deme
    clock: Array
    cursor: Array  # the lineages that have picked their parents in this generation
    credit: Array


def follow_events(
    stage: Stage, lineages: Lineages, clock: Array, discrete: Array, averaged: Array
) -> tuple[Lineages, Array]:
    """Go on from ``clock`` generations into the step. It ends as infinity, unless migration is too fast to follow.

    ``discrete`` lanes have Wright-Fisher generations, and in ``averaged`` ones each wait takes its mean.
    """
    demes = jnp.arange(len(stage.slots), dtype=np.int32)[:, None]
    leaving = None if stage.migration is None else stage.migration.sum(1)

    def running(state: _State) -> Array:
        return (state.clock < np.inf) & (state.credit > 0)

    def next_event(state: _State) -> _State:
        lineages, counts, credit = state.lineages, state.counts, state.credit
        for_merger, for_migrant = zip(*(stage.uniforms(state.event, 1 + i) for i in range(len(demes))), strict=True)
        first, second = stored(stage.uniforms(state.event, 0))
        draws = stored([to_exponential(share) for share in for_merger])
        waits = _merger_waits(stage, state, [jnp.where(averaged, 1, draw) for draw in draws])
        if leaving is not None:
            waits += [to_exponential(share) / (counts[i] * leaving[i]) for i, share in enumerate(for_migrant)]
        wait, which = stored(_earliest(stored(waits)))
        migrates = which >= len(demes)
        deme = jnp.where(migrates, which - len(demes), which)
        count = pick(counts, deme)
        low, high = two_below(first, second, count)
        skipped, child, parent = _next_choice(state.cursor, count, stage.copies[0], draws[0], first)
        clock = state.clock + jnp.where(discrete, skipped, wait)
        time = stored(clock + discrete)
        goes_on = stored(
            running(state) & (time <= stage.generations) & (wait < np.inf) & (lineages.merged < stage.mergers)
        )
        merges, migrates = stored((goes_on & ~migrates & (~discrete | (parent < child)), goes_on & migrates))
        low = jnp.where(discrete, parent, low)
        high = jnp.where(discrete, child, jnp.where(migrates, below(first, count), high))
        rows = [
            jnp.where(goes_on, lineages.place(pick(stage.slots, deme), place), 0) for place in (low, high, count - 1)
        ]
        (arrival, vacancy, _), (one, other, last) = (
            (rows := stored(rows)),
            (pick(lineages.table, each) for each in rows),
        )
        node, moves = lineages.tips + lineages.merged, merges | migrates
        counts -= (demes == deme) & moves
        if stage.migration is not None:
            routes = reduce(jnp.add, (jnp.where(deme == i, row, 0) for i, row in enumerate(stage.migration)))
            target = stored(category(routes, second))
            arrival = jnp.where(
                migrates, lineages.place(pick(stage.slots, target), pick(state.counts, target)), arrival
            )
            node, counts = jnp.where(migrates, other, node), counts + ((demes == target) & migrates)
            proposals = pairs(reduce(jnp.add, state.counts)) * stage.merging_bound(state.clock)[0] * wait
            credit = jnp.where(migrates, jnp.minimum(credit + PROPOSAL_COST * proposals - 1, _PATIENCE), credit)
        lineages = lineages.merging(
            merges, one, other, stage.start + time, (moves, vacancy, last), (moves, arrival, node)
        )
        clock = jnp.where(goes_on, time - discrete, jnp.where(running(state), np.inf, state.clock))
        return _State(state.event + 1, lineages, counts, clock, child + ~merges, credit)

    before = lineages.held(stage.slots)
    start = _State(jnp.int32(0), lineages, before, clock, jnp.zeros_like(before[0]), jnp.full_like(clock, _PATIENCE))
    end = lax.while_loop(lambda state: (state.event < MOST_EVENTS) & (largest(running(state)) > 0), next_event, start)
    lineages = end.lineages
    for slot, change in zip(stage.slots, end.counts - before, strict=True):
        lineages = lineages.adding(slot, change)
    return lineages, jnp.where(running(end), np.nan, end.clock)


def _merger_waits(stage: Stage, state: _State, draws: list[Array]) -> list[Array]:
    waits = []
    for deme, (draw, copies, count) in enumerate(zip(draws, stage.copies_at(state.clock), state.counts, strict=True)):
        wait = draw * copies / pairs(count)
        if stage.growths is not None:  # a deme that grows into the past may never see its next merger
            growth = stage.growths[deme]
            wait = jnp.where(growth == 0, wait, jnp.log1p(jnp.maximum(growth * wait, -1)) / growth)
        waits.append(jnp.where(count > 1, wait, np.inf))
    return waits


def _earliest(waits: list[Array]) -> tuple[Array, Array]:
    wait, which = waits[0], jnp.zeros(waits[0].shape, np.int32)
    for index, other in enumerate(waits[1:], 1):
        wait, which = jnp.minimum(wait, other), jnp.where(other < wait, index, which)
    return wait, which


def _next_choice(cursor: Array, count: Array, copies: Array, draw: Array, share: Array) -> tuple[Array, Array, Array]:
    """Skip to the next lineage that picks one of the first ``count - 1`` parents, of which those taken come first.

    Returns the generations skipped, that lineage and its parent. It merges if the parent is taken: if it is the lower.
    """
    lineages = jnp.maximum(count, 2).astype(np.float32)
    near = jnp.minimum(lineages - 1, copies)
    place = stored(cursor + jnp.floor(jnp.where(near < copies, draw / to_exponential(1 - near / copies), 0)))
    skipped = jnp.floor((place + 0.5) / lineages)
    return skipped, stored((place - skipped * lineages).astype(np.int32)), below(share, near.astype(np.int32))
