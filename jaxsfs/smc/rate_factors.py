"""Draws of the gamma factor on a locus's θ, one for each run, from about its posterior."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import uniform
from jaxsfs.models.standard import typical_waits
from jaxsfs.smc.classes import Classes
from jaxsfs.smc.particles import RUNS
from jaxsfs.smc.sums import pick, running_total, total
from jaxsfs.smc.timing.time_grid import TimeGrid

_CELLS = 1_024
_FLATTENING = 0.8  # the guess at the posterior is rough, so draws reach further


def draw_factors(
    key: Array, shape: Array, mu: Array, classes: Classes, n: Array, grid: TimeGrid
) -> tuple[Array, Array]:
    """[run]: the factors, and the logs of their prior over their density as drawn. Needs float64 mode."""
    shape = shape.astype(float)
    low = -12 - 7 / shape
    step = (4 + jnp.log1p(1 / shape) - low) / _CELLS
    middles = low + step * (np.arange(_CELLS) + 0.5)

    def log_prior(x: Array) -> Array:
        return shape * (x - jnp.exp(x) + jnp.log(shape))

    epochs = np.arange(len(classes.exposure))
    advances = jnp.where((epochs >= 2) & (epochs <= n), typical_waits(len(epochs)) / grid.pairs, 0)
    means = mu * grid.durations(advances) @ classes.exposure
    sites, mean = total(classes.sites), means.mean()
    spread = mean**2 / means.var()
    log_fit = sites * middles - (sites + spread) * jnp.log1p(jnp.exp(middles) * mean / spread)
    chances = jax.nn.softmax(_FLATTENING * (log_prior(middles) + log_fit))
    draws, ends = uniform(key, (2, RUNS)), running_total(chances, np.float64)
    cells = (ends < draws[0, :, None] * ends[-1]).sum(axis=1)
    logs = low + step * (cells + draws[1])
    return jnp.exp(logs), log_prior(logs) - lax.lgamma(shape) + jnp.log(step / pick(chances, cells))
