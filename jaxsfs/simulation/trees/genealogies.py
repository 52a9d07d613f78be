"""A genealogy in every lane, from its record's steps."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import Words, threefry
from jaxsfs.models.scenarios.steps import FOREVER, Capacity, Steps
from jaxsfs.simulation.rows import columns, largest, row, with_row
from jaxsfs.simulation.trees.events import follow_events
from jaxsfs.simulation.trees.lineages import Lineages, pick
from jaxsfs.simulation.trees.mixing import mix
from jaxsfs.simulation.trees.stage import Stage
from jaxsfs.simulation.wright_fisher import is_discrete, whole_copies

_MOST_TURNS = 1000  # between the two treatments of migration, in one step
_MOVE = 1 << 11  # a use of random numbers past those of both


class Trees(NamedTuple):
    """Arrays of shape (nodes, lanes): the tips, then as many mergers, each before its parent.

    The root and the unused nodes are their own parents. A lane is not ``complete`` if it took too many events.
    """

    parents: Array
    times: Array
    complete: Array

    @property
    def lengths(self) -> Array:
        """Of the branch above each node, in generations."""
        return stored(jnp.maximum(pick(self.times, self.parents) - self.times, 0))

    def take(self, lanes: Array) -> "Trees":
        return Trees(*(columns(table, lanes) for table in self))

    def descend(self, roots: Array, inherit: Callable[[Array, Callable[[Array], Array]], Array]) -> Array:
        """The tips' states, of shape (tips, lanes).

        ``inherit(states, of)`` turns parents' states into their children's, and must leave them alone on a branch of
        no length. ``of`` cuts those children's rows from an array of shape (nodes, lanes).
        """
        tips = len(self.parents) // 2

        def hand_down(done: Array, states: Array) -> Array:
            node = 2 * tips - 2 - done
            above = pick(states, row(self.parents, node) - tips)
            return with_row(states, node - tips, inherit(above, lambda table: row(table, node)))

        states = lax.fori_loop(np.int32(0), np.int32(tips - 1), hand_down, jnp.broadcast_to(roots, (tips, len(roots))))
        parents = jnp.where(self.parents[:tips] < tips, tips - 1, self.parents[:tips] - tips)
        return inherit(pick(states, parents), lambda table: table[:tips])


def simulate_trees(
    key: Words,
    steps: Steps,
    copies: Array,
    per_individual: Array,
    *,
    widths: Sequence[int],
    room: Capacity,
    averaged: bool = False,
) -> Trees:
    """Each record of ``steps`` has an equal run of the lanes, and each lane its own ``key`` and G/N.

    Sample i has ``widths[i]`` tips, of which a lane uses the first ``copies[i]``. With ``averaged``, the waits in a
    root of constant size take their means, which serves where only expected lengths matter.
    """
    lanes = len(per_individual)

    def by_lane(table: Array) -> Array:
        return jnp.repeat(jnp.moveaxis(table, 0, -1), lanes // len(table), -1)

    mergers, count = copies.sum(0).astype(np.int32) - 1, by_lane(steps.count)

    def take_step(step: Array, state: tuple[Lineages, Array]) -> tuple[Lineages, Array]:
        lineages, complete = state
        fields = (lax.dynamic_index_in_dim(column, step, 1, False) for column in steps[:-1])
        slots, sizes, growths, migration, start, generations, target, rate = map(by_lane, fields)
        real = (step < count) & complete
        plain = (slots[1:] == room.slots).all(0) & (growths[0] == 0)
        discrete = plain & is_discrete(lineages.held(slots[0]), generations, sizes[0])
        sizes = jnp.where(discrete, whole_copies(sizes * per_individual), sizes * per_individual)
        stage = Stage(
            threefry(key, step, 0),
            slots,
            jnp.where(slots == room.slots, np.inf, sizes),
            growths if room.grows else None,
            migration if room.demes > 1 else None,
            start,
            generations,
            mergers,
        )
        clock = jnp.where(real & (generations > 0), np.float32(0), np.inf)
        lineages, clock = _drift(stage, lineages, clock, discrete, averaged & plain & (generations > FOREVER / 2))
        return _move(stage, lineages, target, jnp.where(real, rate, 0)), complete & (clock == np.inf)

    start = Lineages.of(copies, widths, room.slots), jnp.ones(lanes, bool)
    lineages, complete = lax.fori_loop(np.int32(0), largest(steps.count), take_step, start)
    # A sample's slot first appears in a step that starts as the sample is taken.
    own = (steps.slots[..., None] == np.arange(len(widths))).any(2)
    taken = by_lane(jnp.where(own, steps.start[..., None], FOREVER).min(1))
    times = jnp.concatenate([taken[np.repeat(np.arange(len(widths)), widths)], lineages.merger_times])
    return Trees(lineages.parents, times, complete)


def _drift(stage: Stage, lineages: Lineages, clock: Array, discrete: Array, averaged: Array) -> tuple[Lineages, Array]:
    """The clocks end as infinity, or as NaN in the lanes that were given up."""
    if stage.migration is None:
        return follow_events(stage, lineages, clock, discrete, averaged)

    def take_turn(state: tuple[Array, Lineages, Array]) -> tuple[Array, Lineages, Array]:
        turn = stage._replace(key=threefry(stage.key, state[0], _MOVE + 1))
        lineages, clock = follow_events(turn, *state[1:], discrete, averaged)
        lineages, clock = lax.cond(jnp.any(clock < np.inf), mix, lambda _, *rest: rest, turn, lineages, clock)
        return state[0] + 1, lineages, clock

    start = jnp.int32(0), lineages, clock
    return lax.while_loop(lambda state: (state[0] < _MOST_TURNS) & jnp.any(state[2] < np.inf), take_turn, start)[1:]


def _move(stage: Stage, lineages: Lineages, target: Array, rate: Array) -> Lineages:
    slot = jnp.where(rate > 0, stage.slots[0], 0)
    count = jnp.where(rate > 0, lineages.held(slot), 0)

    def lineage(lineages: Lineages, index: Array) -> tuple[Array, Array]:
        node = pick(lineages.table, lineages.place(slot, index))
        return node, jnp.where(stage.uniforms(index, _MOVE)[0] < rate, target, slot)

    return lineages.adding(slot, -count).dealing(count, lineage)
