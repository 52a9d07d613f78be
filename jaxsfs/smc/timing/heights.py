"""Draws of the times, epoch by epoch from the present, steered by the twisting function.

Within a cell of the time grid an epoch's length has a Gamma-like density. Two exponentials that meet at its peak stand
in for it, and one of several stratified tries is kept.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import uniform
from jaxsfs.smc.sums import pick, pick_rows, running_total, total
from jaxsfs.smc.timing.time_grid import CELLS, TimeGrid
from jaxsfs.smc.timing.twisting import log_twists

_TRIES = 6
_FOREVER = 1e18
_LEAST = 1e-18


class Timed(NamedTuple):
    """[particle, epoch]: when each epoch ends on the time grid, and on a standard coalescent's clock; 0 past n.

    The weights estimate E[Π_k exp(-rate × T_k) T_k^m_k / m_k!].
    """

    heights: Array
    clock: Array
    log_weights: Array


class _Cells(NamedTuple):
    """[particle, cell]. At x in [0, ``span``] the log density is m log(``low`` + x) - ``fall`` × x, and a constant."""

    low: Array
    span: Array
    fall: Array
    peak: Array
    sharpness: Array


def draw_heights(key: Array, grid: TimeGrid, n: Array, mutating: Array, mutations: Array) -> Timed:
    """``mutating`` and ``mutations`` are [particle, epoch]: the rate and the count. Needs float64 mode."""
    particles, width = mutations.shape
    twists = log_twists(grid, n, mutating.mean(axis=0).astype(float), mutations)

    def later(step: Array, state: tuple) -> tuple:
        time, intensity, clock, timed = state
        k, draws = n - step, uniform(key, (2, particles), np.float32, step)
        time, reached, log_weights = _end_epoch(
            draws, grid, k, time, intensity, mutating[:, k, None], mutations[:, k, None], twists[k]
        )
        clock += (reached - intensity) * grid.pairs[k] / (k * (k - 1) / 2)
        timed = Timed(timed.heights.at[k].set(time), timed.clock.at[k].set(clock), timed.log_weights + log_weights)
        return time, reached, clock, timed

    zeros, table = jnp.zeros(particles), jnp.zeros((width, particles))
    *_, timed = lax.fori_loop(np.int32(0), n - 1, later, (zeros, zeros, zeros, Timed(table, table, zeros)))
    log_orders = total(lax.lgamma(mutations + 1))
    return Timed(timed.heights.T, timed.clock.T, timed.log_weights - log_orders)


def _end_epoch(
    draws: Array, grid: TimeGrid, k: Array, time: Array, intensity: Array, mutating: Array, m: Array, twist: Array
) -> tuple[Array, Array, Array]:
    """The time and Λ at which epoch k ends, and the log of the weight's factor."""
    widths = jnp.diff(grid.times, append=_FOREVER)
    ahead, gained = (grid.times - time[:, None]).astype(np.float32), grid.clocks - intensity[:, None]
    span = jnp.minimum(widths, grid.times + widths - time[:, None]).astype(np.float32)
    merging = (grid.pairs[k] * grid.rates).astype(np.float32)
    slope = jnp.diff(twist, append=twist[:, -1:]) / widths.astype(np.float32)
    twist -= slope * jnp.minimum(ahead, 0)
    cells = _cells(jnp.maximum(ahead, 0), jnp.maximum(span, _LEAST), mutating + merging - slope, m)

    log_peaks = twist + jnp.log(merging) - (grid.pairs[k] * jnp.maximum(gained, 0)).astype(np.float32)
    log_peaks += m * jnp.log(jnp.maximum(cells.low + cells.peak, _LEAST)) - mutating * cells.low
    log_masses = jnp.where(span > 0, log_peaks - cells.fall * cells.peak - jnp.log(cells.sharpness), -np.inf)
    top = log_masses.max(axis=1, keepdims=True)
    filled = -jnp.expm1(-jnp.tile(cells.sharpness, 2) * jnp.concatenate([cells.peak, cells.span - cells.peak], axis=1))
    masses = jnp.tile(jnp.exp(log_masses - top), 2) * filled
    ends = running_total(masses)

    points = (np.arange(_TRIES, dtype=np.float32) + draws[0, :, None]) * (ends[:, -1:] * ((1 - 1e-6) / _TRIES))
    half = total((ends[:, None] < points[..., None]).astype(np.float32)).astype(np.int32)
    mass, cell = pick_rows(masses, half), half % CELLS
    share = jnp.clip((pick_rows(ends, half) - points) / jnp.maximum(mass, 1e-35), 1e-7, 1 - 1e-7)
    low, span, fall, peak, sharpness = (pick_rows(field, cell) for field in cells)
    depth = -jnp.log1p(-share * pick_rows(filled, half))
    offset = jnp.clip(peak + jnp.where(half < CELLS, -depth, depth) / sharpness, _LEAST, span)
    log_ratios = m * jnp.log((low + offset) / jnp.maximum(low + peak, _LEAST)) - fall * (offset - peak) + depth
    # Rounding can offer a half that has no mass, such as one in the past.
    sums = jnp.cumsum(jnp.where(mass > 0, jnp.exp(log_ratios), 0), axis=1)

    kept = (sums < draws[1, :, None] * sums[:, -1:]).sum(axis=1)
    cell, offset = pick_rows(cell, kept), pick_rows(offset, kept)
    log_twist = pick_rows(twist, cell) + pick_rows(slope, cell) * offset
    log_weights = top[:, 0].astype(float) + jnp.log(ends[:, -1] * sums[:, -1] / _TRIES) - log_twist
    intensity = jnp.maximum(pick(grid.clocks, cell), intensity) + pick(grid.rates, cell) * offset
    return jnp.maximum(pick(grid.times, cell), time) + offset, intensity, log_weights


def _cells(low: Array, span: Array, fall: Array, m: Array) -> _Cells:
    peak = jnp.where(fall > 0, jnp.clip(m / jnp.maximum(fall, _LEAST) - low, 0, span), span)
    length = jnp.maximum(low + peak, 1e-14)
    sharpness = jnp.sqrt((m / length - fall) ** 2 + 0.6 * m / length**2)
    return _Cells(low, span, fall, peak, jnp.maximum(sharpness, 1e-2 / span))
