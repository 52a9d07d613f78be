"""From the mutation down to the samples. Lineages in a population are exchangeable, so urns undo each step."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.models.scenarios.schedule import Steps
from jaxsfs.simulation.snps.backward import LAST_LEVEL, Ancestry, Trail, generations_run, thin
from jaxsfs.simulation.snps.generations import count_derived
from jaxsfs.simulation.snps.streams import Stream, Use
from jaxsfs.simulation.snps.urns import hypergeometric, polya
from jaxsfs.simulation.wright_fisher import is_discrete, whole_copies


def hand_down(key: Array, steps: Steps, ancestry: Ancestry, per_individual: Array, slots: int) -> Array:
    """The derived lineages that each slot starts with, of shape (slots, lanes)."""
    shape = per_individual.shape

    def undo_step(done: Array, derived: Array) -> Array:
        step = steps.count - 1 - done
        slot, generations, size, target, rate = (column[step] for column in steps[:-1])
        trail = Trail(*ancestry.trails[step])
        returned = lax.cond(
            rate > 0,
            lambda there: hypergeometric(Stream.of(key, Use.RETURN, shape, step), trail.moved, there, trail.joined),
            jnp.zeros_like,
            derived[target],
        )
        derived = derived.at[target].add(-returned)
        arises = (ancestry.step == step) & (ancestry.piece >= LAST_LEVEL)
        marked, total = jnp.where(arises, 1, derived[slot] + returned), jnp.where(arises, ancestry.level, trail.leaving)
        marked += polya(Stream.of(key, Use.BRANCH, shape, step), trail.thinned - total, marked, total)
        discrete = is_discrete(trail.entering, generations, size)

        def in_generations(marked: Array) -> Array:
            copies = whole_copies(size * per_individual)
            counts = thin(key, step, jnp.where(discrete, trail.entering, 0), trail.floor, generations, copies)
            last = generations_run(counts, trail.floor, generations)
            streams = Stream.of(key, Use.PARENT, shape, step), Stream.of(key, Use.CHILD, shape, step)

            def undo_generation(done: Array, marked: Array) -> Array:
                generation = last - 1 - done
                children, parents = counts[generation], counts[generation + 1]
                merged = parents < children
                heirs = count_derived(streams, generation, jnp.where(merged, children, 0), copies, parents, marked)
                arises = (ancestry.step == step) & (ancestry.piece == generation)
                return jnp.where(arises, 1, jnp.where(merged, heirs, marked))

            return lax.fori_loop(np.int32(0), last, undo_generation, marked)

        return derived.at[slot].set(lax.cond(discrete.any(), in_generations, lambda marked: marked, marked))

    return lax.fori_loop(np.int32(0), steps.count, undo_step, jnp.zeros((slots, *shape), np.float32))
