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
from jaxsfs.simulation.trees.lineages import Lineages, pick, put, two_below
from jaxsfs.simulation.trees.stage import MOST_EVENTS, PROPOSAL_COST, Stage, pairs
from jaxsfs.simulation.trees.walks import Walk

_USE = 1 << 10  # past those of the events


class _State(NamedTuple):
    event: Array
    lineages: Lineages
    nodes: Array  # of shape (tips, lanes), as are the next two
    demes: Array
    seen: Array
    left: Array
    clock: Array
    running: Array


def mix(stage: Stage, lineages: Lineages, clock: Array) -> tuple[Lineages, Array]:
    """Go on from each finite ``clock``. It ends as infinity, unless a deme shrinks too far for this method."""
    assert stage.migration is not None
    wanted = clock < np.inf
    walk = Walk.of(stage.migration, jnp.where(wanted, stage.generations, 0))

    def propose(state: _State) -> _State:
        lineages, (bound, horizon) = state.lineages, stage.merging_bound(state.clock)
        rate = pairs(state.left) * bound
        for_wait, for_merger = stage.uniforms(state.event, _USE)
        wait = stored(to_exponential(for_wait) / rate)
        running = state.running & (PROPOSAL_COST * rate < 2 * state.left * walk.fastest)
        horizon = jnp.where(state.left > 1, horizon, np.inf)
        clock = jnp.where(
            running, jnp.minimum(state.clock + jnp.minimum(wait, horizon), stage.generations), state.clock
        )
        running &= clock < stage.generations
        proposed = running & (wait < horizon)
        low, high = two_below(*stage.uniforms(state.event, _USE + 1), state.left)
        rows = jnp.where(proposed, jnp.stack(stored([low, high, state.left - 1])), 0)
        nodes, demes, seen = (pick(table, rows) for table in (state.nodes, state.demes, state.seen))
        shares = jnp.stack(stored(stage.uniforms(state.event, _USE + 2)))
        now = walk.wander(demes[:2], jnp.where(proposed, clock - seen[:2], 0), shares)
        merges = proposed & (now[0] == now[1]) & (for_merger * bound * pick(stage.copies_at(clock), now[0]) < 1)

        def update(table: Array, first: Array, second: Array, last: Array) -> Array:
            return put(table, (proposed, low, first), (proposed, high, jnp.where(merges, last, second)))

        return _State(
            state.event + 1,
            lineages.merging(merges, nodes[0], nodes[1], stage.start + clock),
            update(state.nodes, jnp.where(merges, lineages.tips + lineages.merged, nodes[0]), nodes[1], nodes[2]),
            update(state.demes, now[0], now[1], demes[2]),
            update(state.seen, clock, clock, seen[2]),
            state.left - merges,
            clock,
            running,
        )

    counts = jnp.where(wanted, lineages.held(stage.slots), 0)
    places, ends = jnp.arange(lineages.tips, dtype=np.int32)[:, None], jnp.cumsum(counts, 0)
    demes = (places >= ends[:-1, None]).sum(0, dtype=np.int32)
    rows = lineages.place(pick(stage.slots, demes), places - pick(ends - counts, demes))
    nodes, seen = pick(lineages.table, jnp.where(places < ends[-1], rows, 0)), jnp.broadcast_to(clock, demes.shape)
    for slot, count in zip(stage.slots, counts, strict=True):
        lineages = lineages.adding(slot, -count)
    start = _State(jnp.int32(0), lineages, nodes, demes, seen, ends[-1], clock, wanted)
    end = lax.while_loop(lambda state: (state.event < MOST_EVENTS) & (largest(state.running) > 0), propose, start)

    def settle(_: Lineages, index: Array) -> tuple[Array, Array]:
        time = jnp.where((index < end.left) & (end.clock < FOREVER / 2), end.clock - row(end.seen, index), 0)
        deme = walk.wander(row(end.demes, index)[None], time[None], stage.uniforms(index, _USE + 3)[0][None])
        return row(end.nodes, index), pick(stage.slots, deme[0])

    clock = jnp.where(end.clock >= stage.generations, np.inf, end.clock)
    return end.lineages.dealing(end.left, settle), jnp.where(end.running, np.nan, clock)
