"""Binomial, hypergeometric and Pólya draws for many lanes, one ball at a time.

At the sizes of samples this is many times faster than rejection samplers, and it is exact.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsfs.simulation.rows import largest
from jaxsfs.simulation.snps.streams import Stream

_DRAWS_FROM_A_UNIFORM = 4  # each of their 16 outcomes has its probability to about 2e-7


def binomial(stream: Stream, draws: Array, share: ArrayLike) -> Array:
    return _urn(stream, draws, jnp.float32(share), jnp.float32(1), 0)


def hypergeometric(stream: Stream, draws: Array, marked: Array, total: Array) -> Array:
    """The marked balls among ``draws`` taken without replacement."""
    # The law is symmetric in draws and marks, and in each against its complement: take the shortest way.
    few_draws, few_marks = jnp.minimum(draws, total - draws), jnp.minimum(marked, total - marked)
    hits = _urn(stream, jnp.minimum(few_draws, few_marks), jnp.maximum(few_draws, few_marks), total, -1)
    hits = jnp.where(few_marks < marked, few_draws - hits, hits)
    return jnp.where(few_draws < draws, marked - hits, hits)


def polya(stream: Stream, draws: Array, marked: Array, total: Array) -> Array:
    """The marked balls gained in ``draws`` rounds of doubling a random ball."""
    return _urn(stream, draws, marked, total, 1)


def _urn(stream: Stream, draws: Array, marked: Array, total: Array, change: int) -> Array:
    needed = jnp.where((marked > 0) & (marked < total), draws, 0)
    most = largest(needed)

    def draw_block(state: tuple[Array, Array]) -> tuple[Array, Array]:
        start, hits = state
        done = start.astype(np.float32)
        left, balls = needed - done, total + change * done
        count = kept = marked + change * hits if change else hits  # the marked balls, where their number changes
        for first, point in zip((0, _DRAWS_FROM_A_UNIFORM), stream.pair(start), strict=True):
            # A draw splits the interval that holds the point, and the next one splits the part in which it fell.
            width = jnp.ones_like(point)
            for offset in range(first, first + _DRAWS_FROM_A_UNIFORM):
                part = width * (count if change else marked)
                if change:  # stretching the interval saves a division
                    point, width = point * (balls + change * offset), width * (balls + change * offset)
                hit = point < part
                point, width = lax.select(hit, point, point - part), lax.select(hit, part, width - part)
                count = lax.select(hit, count + (change or 1), count)
                kept = lax.select(left > offset, count, kept)
        return start + 2 * _DRAWS_FROM_A_UNIFORM, change * (kept - marked) if change else kept

    hits = lax.while_loop(lambda state: state[0] < most, draw_block, (jnp.int32(0), jnp.zeros_like(draws)))[1]
    return jnp.where(marked < total, hits, draws)
