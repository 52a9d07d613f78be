"""Migration too fast to follow, at a cost that does not depend on its rate, and still exactly.

Between mergers lineages migrate independently. So mergers are proposed at a rate that no pair can exceed, and only
then are the two lineages' demes drawn, from the law of a walk since each was last seen.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import to_exponential
from jaxsfs.models.scenarios.steps import FOREVER
from jaxsfs.simulation.rows import largest, row
from jaxsfs.simulation.trees.ledger import Ledger, category, pick, put, two_below
from jaxsfs.simulation.trees.stage import MOST_EVENTS, PROPOSAL_COST, Stage, pairs

_TICK = 1 / 64  # migrations in the time for which three terms of a series give the walk's law to rounding
_USE = 1 << 10  # past those of the events


class _State(NamedTuple):
    event: Array
    ledger: Ledger
    nodes: Array  # of shape (tips, lanes), as are the next two
    demes: Array
    seen: Array
    left: Array
    clock: Array
    running: Array


def mix(stage: Stage, ledger: Ledger, clock: Array) -> tuple[Ledger, Array]:
    """Go on from each finite ``clock``. It ends as infinity, unless a deme shrinks too far for this method."""
    migration, wanted = stage.migration, clock < np.inf
    assert migration is not None
    fastest = migration.sum(1).max(0)

    def propose(state: _State) -> _State:
        ledger, (bound, horizon) = state.ledger, stage.merging_bound(state.clock)
        rate = pairs(state.left) * bound
        for_wait, for_merger = stage.uniforms(state.event, _USE)
        wait = to_exponential(for_wait) / rate
        running = state.running & (PROPOSAL_COST * rate < 2 * state.left * fastest)
        horizon = jnp.where(state.left > 1, horizon, np.inf)
        clock = jnp.where(
            running, jnp.minimum(state.clock + jnp.minimum(wait, horizon), stage.generations), state.clock
        )
        running &= clock < stage.generations
        proposed = running & (wait < horizon)
        low, high = two_below(*stage.uniforms(state.event, _USE + 1), state.left)
        rows = jnp.where(proposed, jnp.stack([low, high, state.left - 1]), 0)
        nodes, demes, seen = (pick(table, rows) for table in (state.nodes, state.demes, state.seen))
        shares = jnp.stack(stage.uniforms(state.event, _USE + 2))
        now = _wander(migration, demes[:2], jnp.where(proposed, clock - seen[:2], 0), shares)
        merges = proposed & (now[0] == now[1]) & (for_merger * bound * pick(stage.copies_at(clock), now[0]) < 1)

        def update(table: Array, first: Array, second: Array, last: Array) -> Array:
            return put(table, (proposed, low, first), (proposed, high, jnp.where(merges, last, second)))

        return _State(
            state.event + 1,
            ledger.merging(merges, nodes[0], nodes[1], stage.start + clock),
            update(state.nodes, jnp.where(merges, ledger.tips + ledger.merged, nodes[0]), nodes[1], nodes[2]),
            update(state.demes, now[0], now[1], demes[2]),
            update(state.seen, clock, clock, seen[2]),
            state.left - merges,
            clock,
            running,
        )

    counts = jnp.where(wanted, ledger.held(stage.slots), 0)
    places, ends = jnp.arange(ledger.tips, dtype=np.int32)[:, None], jnp.cumsum(counts, 0)
    demes = (places >= ends[:-1, None]).sum(0, dtype=np.int32)
    rows = ledger.place(pick(stage.slots, demes), places - pick(ends - counts, demes))
    nodes, seen = pick(ledger.table, jnp.where(places < ends[-1], rows, 0)), jnp.broadcast_to(clock, demes.shape)
    for slot, count in zip(stage.slots, counts, strict=True):
        ledger = ledger.adding(slot, -count)
    start = _State(jnp.int32(0), ledger, nodes, demes, seen, ends[-1], clock, wanted)
    end = lax.while_loop(lambda state: (state.event < MOST_EVENTS) & (largest(state.running) > 0), propose, start)

    def settle(_: Ledger, index: Array) -> tuple[Array, Array]:
        time = jnp.where((index < end.left) & (end.clock < FOREVER / 2), end.clock - row(end.seen, index), 0)
        deme = _wander(migration, row(end.demes, index)[None], time[None], stage.uniforms(index, _USE + 3)[0][None])
        return row(end.nodes, index), pick(stage.slots, deme[0])

    clock = jnp.where(end.clock >= stage.generations, np.inf, end.clock)
    return end.ledger.dealing(end.left, settle), jnp.where(end.running, np.nan, clock)


def _wander(migration: Array, demes: Array, time: Array, shares: Array) -> Array:
    """Where lineages, of shape (lineages, lanes), are after so much ``time``: exp(Qt) by repeated squaring."""
    same, leaving = jnp.eye(len(migration), dtype=np.float32)[..., None], migration.sum(1)
    tick = _TICK / jnp.maximum(leaving.max(0), 1e-30)
    generator = (migration - same * leaving) * tick

    def series(laws: Array, ticks: Array | float) -> Array:
        total = laws
        for order in (3, 2, 1):
            total = stored(laws + _product(total, generator) * (ticks / order))
        return total

    def double(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        ticks, laws, moves = state
        half, away = jnp.floor(ticks / 2), _product(moves, moves) * (1 - same)
        laws = jnp.where((ticks > 2 * half)[:, None], _product(laws, moves), laws)
        return half, laws, away + same * (1 - away.sum(1, keepdims=True))  # or rounding would double each time

    ticks, here = time / tick, demes[:, None] == jnp.arange(len(migration))[:, None]
    laws = series(here.astype(np.float32), (ticks - jnp.floor(ticks))[:, None])
    start = jnp.floor(ticks), laws, series(jnp.broadcast_to(same, migration.shape), 1.0)
    laws = lax.while_loop(lambda state: largest(state[0] > 0) > 0, double, start)[1]
    return category(laws.swapaxes(0, 1), shares)


def _product(left: Array, right: Array) -> Array:
    """Of matrices with lanes last."""
    return sum((left[:, k, None] * right[k] for k in range(1, len(right))), left[:, 0, None] * right[0])
