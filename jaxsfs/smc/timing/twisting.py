"""The chance of a tree's remaining mutations, as a function of the time at which an epoch starts.

It is kept at the points of the time grid and taken as linear between them. Waiting for a mutation or a merger is then a
matrix with no negative entry, and m mutations are a power of one. The result only steers. It needs float64.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.smc.sums import total
from jaxsfs.smc.timing.time_grid import CELLS, TimeGrid

_TINY = 1e-300


def log_twists(grid: TimeGrid, n: Array, mutating: Array, mutations: Array) -> Array:
    """[epoch, particle, cell]: the log chance of what follows an epoch that ends there, up to a constant.

    ``mutating`` is each epoch's rate of mutation, and ``mutations`` is [particle, epoch].
    """
    return _twists(grid, n, mutating, mutations)[0]


def epoch_means(grid: TimeGrid, n: Array, mutating: Array, mutations: Array) -> tuple[Array, Array]:
    """E[T_k | mutations] as [particle, epoch], and log E[Π_k exp(-rate × T_k) T_k^m_k / m_k!]."""
    twists, log_chance = _twists(grid, n, mutating, mutations)

    def later(step: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        starts, means = state
        k = n - step
        waiting, merging = _matrices(grid, k, mutating[k])
        starts, _ = _apply_power(starts, waiting, mutations[:, k])
        rest = jnp.exp(twists[k].astype(float)) @ merging.T
        one_more = total((starts @ waiting) * rest) / (total(starts * rest) + _TINY)
        return _scaled(starts @ merging)[0], means.at[:, k].set((1 + mutations[:, k]) * one_more)

    today = jnp.zeros((len(mutations), CELLS)).at[:, 0].set(1)
    return lax.fori_loop(np.int32(0), n - 1, later, (today, jnp.zeros(mutations.shape)))[1], log_chance


def _twists(grid: TimeGrid, n: Array, mutating: Array, mutations: Array) -> tuple[Array, Array]:
    def earlier(k: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        twist, log_scale, kept = state
        kept = kept.at[k].set(_single_log(twist))
        waiting, merging = _matrices(grid, k, mutating[k])
        twist, log_gain = _apply_power(twist @ merging.T, waiting.T, mutations[:, k])
        return twist, log_scale + log_gain, kept

    particles, width = mutations.shape
    start = jnp.ones((particles, CELLS)), jnp.zeros(particles), jnp.zeros((width, particles, CELLS), np.float32)
    twist, log_scale, kept = lax.fori_loop(np.int32(2), n + 1, earlier, start)
    return kept, log_scale + jnp.log(twist[:, 0])


def _matrices(grid: TimeGrid, k: Array, mutating: Array) -> tuple[Array, Array]:
    """[cell now, cell then]: the time spent before the next event, and the chance that this is a merger."""
    merging = grid.pairs[k] * grid.rates
    decay = merging + mutating
    events = jnp.maximum(decay * jnp.diff(grid.times, append=1e30), 1e-7)
    mean = -jnp.expm1(-events) / events
    near, far = (1 - mean) / decay, (mean - jnp.exp(-events)) / decay
    passed = grid.pairs[k] * grid.clocks + mutating * grid.times
    reached = jnp.where(np.tri(CELLS, dtype=bool).T, jnp.exp(jnp.minimum(passed[:, None] - passed, 0)), 0)

    def spread(rate: Array | float) -> Array:
        return reached * (near * rate) + jnp.pad((reached * (far * rate))[:, :-1], ((0, 0), (1, 0)))

    return spread(1.0), spread(merging)


def _apply_power(rows: Array, matrix: Array, powers: Array) -> tuple[Array, Array]:
    """Each row times its own power of the matrix, scaled to a sum of 1, and the log of that scale."""

    def next_bit(state: tuple) -> tuple:
        rows, log_scale, matrix, log_size, powers = state
        odd, (moved, log_gain) = powers % 2 == 1, _scaled(rows @ matrix)
        rows, log_scale = jnp.where(odd[:, None], moved, rows), log_scale + jnp.where(odd, log_gain + log_size, 0)
        size = jnp.diagonal(matrix).max()
        squared = lax.cond((powers > 1).any(), lambda: (matrix / size) @ (matrix / size), lambda: matrix)
        return rows, log_scale, squared, 2 * (log_size + jnp.log(size)), powers // 2

    start = (*_scaled(rows), matrix, jnp.zeros(()), powers.astype(np.int32))
    return lax.while_loop(lambda state: state[-1].any(), next_bit, start)[:2]


def _scaled(rows: Array) -> tuple[Array, Array]:
    sums = total(rows) + _TINY
    return rows / sums[:, None] + _TINY, jnp.log(sums)


def _single_log(x: Array) -> Array:
    """The log of a float64 in float32. XLA's float64 log is a scalar call, and several times slower."""
    bits = lax.bitcast_convert_type(x, np.int64)
    exponent = (bits >> 52) - 1023
    mantissa = lax.bitcast_convert_type(bits - (exponent << 52), np.float64).astype(np.float32)
    return exponent.astype(np.float32) * np.float32(np.log(2)) + jnp.log(mantissa)
