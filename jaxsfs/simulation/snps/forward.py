"""From the mutation down to the samples. Lineages in a population are exchangeable, so urns undo each step."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs.models.scenarios.steps import PlainSteps
from jaxsfs.simulation.rows import added_to_rows, row
from jaxsfs.simulation.snps.backward import Ancestry, Trail
from jaxsfs.simulation.snps.branches import LAST_LEVEL
from jaxsfs.simulation.snps.generations import count_derived, thin
from jaxsfs.simulation.snps.streams import Stream, Use
from jaxsfs.simulation.snps.urns import hypergeometric, polya
from jaxsfs.simulation.wright_fisher import handover, is_discrete, whole_copies


def hand_down(key: Array, steps: PlainSteps, ancestry: Ancestry, per_individual: Array, slots: int) -> Array:
    """The derived lineages that each slot starts with, of shape (slots, lanes)."""
    shape = per_individual.shape

    def undo_step(done: Array, derived: Array) -> Array:
        step = steps.count - 1 - done
        slot, generations, size, target, rate = (row(column, step) for column in steps[:-1])
        trail = Trail(*(row(rows, step) for rows in ancestry.trails))

        def move_back() -> Array:
            moved, joined = row(ancestry.trails.moved, step), row(ancestry.trails.joined, step)
            return hypergeometric(Stream.of(key, Use.RETURN, shape, step), moved, row(derived, target), joined)

        returned = lax.cond(rate > 0, move_back, lambda: jnp.zeros(shape, np.float32))
        inherited = stored(row(derived, slot) + jnp.where(slot == target, 0, returned))
        arises = (ancestry.step == step) & (ancestry.piece >= LAST_LEVEL)
        marked, total = jnp.where(arises, 1, inherited), jnp.where(arises, ancestry.level, trail.leaving)
        extra = jnp.where(arises, ancestry.extra, 0)  # given these, the rest follow the urn of a smaller sample
        marked += extra + polya(Stream.of(key, Use.BRANCH, shape, step), trail.thinned - total - extra, marked, total)
        discrete = is_discrete(trail.entering, generations, size)

        def in_generations(marked: Array) -> Array:
            # Counting again is cheaper than keeping room for every step's generations.
            stream, copies = Stream.of(key, Use.PARENT, shape, step), whole_copies(size * per_individual)
            fewest = handover(trail.floor, copies)
            last, counts = thin(stream, jnp.where(discrete, trail.entering, 0), fewest, generations, copies)

            def undo_generation(done: Array, marked: Array) -> Array:
                generation = last - 1 - done
                children, parents = row(counts, generation), row(counts, generation + 1)
                heirs = count_derived(stream, generation, children, copies, parents, marked)
                return jnp.where((ancestry.step == step) & (ancestry.piece == generation), 1, heirs)

            return lax.fori_loop(np.int32(0), last, undo_generation, marked)

        marked = lax.cond(discrete.any(), in_generations, lambda marked: marked, marked)
        return added_to_rows(derived, (target, -returned), (slot, returned + marked - inherited))

    return lax.fori_loop(np.int32(0), steps.count, undo_step, jnp.zeros((slots, *shape), np.float32))
