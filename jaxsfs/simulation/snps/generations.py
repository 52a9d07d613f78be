"""Wright-Fisher generations on lineage counts."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.simulation.rows import largest, with_row
from jaxsfs.simulation.snps.streams import BLOCK, Stream
from jaxsfs.simulation.wright_fisher import MOST_GENERATIONS

_INDEX_SHIFT = 20  # a stream's index is a generation, then a child


def thin(stream: Stream, entering: Array, fewest: Array, generations: Array, copies: Array) -> tuple[Array, Array]:
    """Go back until every lane is down to ``fewest`` lineages, in a population of so many gene ``copies``.

    Returns the generations that took, and the counts before each and after the last, as rows.
    """

    def goes_on(state: tuple[Array, Array, Array]) -> Array:
        return (state[0] < jnp.minimum(generations, MOST_GENERATIONS)) & jnp.any(state[1] > fewest)

    def step_back(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        generation, children, counts = state
        parents = _count_parents(stream, generation, jnp.where(children > fewest, children, 0), copies)
        parents = jnp.where(children > fewest, parents, children)
        return generation + 1, parents, with_row(counts, generation + 1, parents)

    counts = jnp.zeros((MOST_GENERATIONS + 1, len(entering)), np.float32).at[0].set(entering)
    last, _, counts = lax.while_loop(goes_on, step_back, (jnp.int32(0), entering, counts))
    return last, counts


def _count_parents(stream: Stream, generation: Array, children: Array, copies: Array) -> Array:
    """Each child in turn picks one of the parents seen so far, which are numbered first, or a new one."""
    most = largest(children)

    def pick(state: tuple[Array, Array]) -> tuple[Array, Array]:
        start, seen = state
        left = children - start.astype(np.float32)
        for offset, share in enumerate(stream.block((generation << _INDEX_SHIFT) + start)):
            seen = lax.select((share * copies >= seen) & (left > offset), seen + 1, seen)
        return start + BLOCK, seen

    return lax.while_loop(lambda state: state[0] < most, pick, (jnp.int32(0), jnp.zeros_like(children)))[1]


def count_derived(
    stream: Stream, generation: Array, children: Array, copies: Array, parents: Array, derived: Array
) -> Array:
    """The children of the ``derived`` among ``parents``, by repeating the picks of ``thin``.

    That used only the side of a threshold on which each uniform fell, so its place there is fresh randomness.
    """
    merged = parents < children
    needed = jnp.where(merged & (derived > 0) & (derived < parents), children, 0)
    most = largest(needed)

    # XLA gives a CPU kernel one output, so a block returns its three counts as bytes, which the next one adds.
    def add(totals: list[Array], gains: Array) -> list[Array]:
        return [total + (gains >> 8 * byte & 255) for byte, total in enumerate(totals)]

    def pick(state: tuple[Array, list[Array], Array]) -> tuple[Array, list[Array], Array]:
        start, totals = state[0], add(*state[1:])
        seen, seen_derived, _ = totals
        left, gains = needed - start.astype(np.float32), jnp.zeros_like(state[2])
        for offset, share in enumerate(stream.block((generation << _INDEX_SHIFT) + start)):
            place = share * copies
            is_new = place >= seen
            new_hit = is_new & ((place - seen) * (parents - seen) < (derived - seen_derived) * (copies - seen))
            hit = (new_hit | (place < seen_derived)) & (left > offset)
            seen, seen_derived = seen + is_new, seen_derived + new_hit
            gains += is_new + (new_hit.astype(np.int32) << 8) + (hit.astype(np.int32) << 16)
        return start + BLOCK, totals, gains

    start = jnp.int32(0), [jnp.zeros_like(children)] * 3, jnp.zeros(children.shape, np.int32)
    hits = add(*lax.while_loop(lambda state: state[0] < most, pick, start)[1:])[2]
    return jnp.where(merged, jnp.where(derived < parents, hits, children), derived)
