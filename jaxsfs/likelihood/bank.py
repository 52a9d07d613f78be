"""Particles with their times integrated out, and their weights at any (θ, g, β).

A particle is a tree shape and the number of mutations m_k in each epoch. Its weight at a point is the product
of a stored part, a factor for β, and μ^S E[Π_k exp(-μ k T_k) T_k^m_k / m_k!] under the history. That mean is
estimated from Gamma draws that every point shares, so the surface is smooth and a grid is a matrix product.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import gamma
from jaxsfs.likelihood.epochs import find_mode, steps_for
from jaxsfs.likelihood.sums import pick, total
from jaxsfs.models.growth import Growth

_TIME_DRAWS = 2


class Bank(NamedTuple):
    """One locus's particles, [run, particle, epoch]. Entries outside epochs 2..n are 0.

    Attributes
    ----------
    parents, daughters
        The size of the block whose split starts the epoch, and of its smaller daughter; 0 if integrated out.
    mutations
        m_k.
    log_weights
        [run, particle]: the stored part. A run's estimate is the sum over its particles.
    """

    parents: Array
    daughters: Array
    mutations: Array
    log_weights: Array


class GridSums(NamedTuple):
    """Sums of weights, over exp(``log_scale``).

    Attributes
    ----------
    log_scale
        [pair, β].
    runs
        [run, pair, β]: each run's estimate of the likelihood.
    squares
        [pair, β]: the sum of all squared weights.
    """

    log_scale: Array
    runs: Array
    squares: Array


def _weigh_times(key: Array, bank: Bank, n: Array, mu: Array, growth: Array, draws: int) -> Array:
    """Give the particles times at each pair of ``mu`` and ``growth`` after the first, which is the bank's anchor.

    Returns log weights [pair, draw, particle] at the bank's β. The particles of all runs lie end to end.
    """
    width = bank.mutations.shape[-1]
    mutations, log_weights = bank.mutations.reshape(-1, width), bank.log_weights.ravel()
    live = jnp.isfinite(log_weights).astype(np.float32)
    typical = live @ mutations / jnp.maximum(live.sum(), 1)
    # Each particle has its own rates at the anchor, and they change between pairs as a typical particle's do.
    pair = np.r_[np.zeros(len(mutations), int), np.arange(len(mu))]
    counts = jnp.concatenate([mutations, jnp.broadcast_to(typical, (len(mu), width))])
    steps = steps_for(growth.max())
    modes = jax.vmap(lambda mu, g, m: find_mode(n, mu, g, lambda _: m, width, steps))(mu[pair], growth[pair], counts)
    own, anchor, rates = jnp.split(modes.rates, [len(mutations), len(mutations) + 1])
    stretch, rates, mu, growth = (anchor / own).T.astype(float), rates.astype(float), mu[1:], growth[1:]
    unstretched = gamma(key, jnp.tile(1 + mutations.T, draws).ravel()).reshape(width, draws, -1).astype(float)
    units = unstretched * stretch[:, None]
    log_weights += total((1 + mutations) * jnp.log(stretch.T))
    history = Growth(growth[:, None, None])

    def add_epoch(step: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        time, log_density = state
        k = n - step
        duration = units[k] * (1 / rates[:, k, None, None])
        time += duration
        coalescence = history.log_rate(time) - (k - 1) * history.intensity(time, jnp)
        return time, log_density + unstretched[k] - (mu * k)[:, None, None] * duration + coalescence

    zeros = jnp.zeros((len(mu), draws, len(mutations)))
    _, log_density = lax.fori_loop(np.int32(0), n - 1, add_epoch, (zeros, zeros))
    epochs = np.arange(width)
    log_pairs = np.cumsum(np.log(np.maximum(epochs * (epochs - 1) / 2, 1)))
    log_rates = jnp.log(rates)
    linear = (jnp.log(mu)[:, None] - log_rates) @ mutations.T.astype(float) - log_rates.sum(axis=1)[:, None]
    return log_density + (linear + log_weights + jnp.asarray(log_pairs)[n])[:, None]


def weigh_grid(key: Array, bank: Bank, n: Array, mu: Array, growth: Array, log_f: Array, log_z: Array) -> GridSums:
    """Sum the weights at the pairs of ``_weigh_times``, crossed with each β.

    ``log_f`` and ``log_z`` are [size, β]: the change in ``log_split_factors`` from the bank's β.
    """
    runs, particles, width = bank.parents.shape
    log_weights = _weigh_times(key, bank, n, mu, growth, _TIME_DRAWS)
    pair_scale = log_weights.max(axis=(1, 2))
    by_pair = jnp.exp(log_weights - pair_scale[:, None, None]).mean(axis=1)

    parents, daughters = bank.parents.reshape(-1, width).T, bank.daughters.reshape(-1, width).T

    def add_split(k: Array, so_far: Array) -> Array:
        return so_far + pick(log_f, daughters[k]) + pick(log_f, parents[k] - daughters[k]) - pick(log_z, parents[k])

    log_shapes = lax.fori_loop(np.int32(2), n + 1, add_split, jnp.zeros((runs * particles, log_f.shape[1])))
    log_shapes = jnp.where(jnp.isfinite(bank.log_weights).reshape(-1, 1), log_shapes, -np.inf)
    beta_scale = log_shapes.max(axis=0)
    by_beta = jnp.exp(log_shapes - beta_scale)

    sums = jnp.einsum("pri,rib->rpb", by_pair.reshape(-1, runs, particles), by_beta.reshape(runs, particles, -1))
    return GridSums(pair_scale[:, None] + beta_scale, sums, by_pair**2 @ by_beta**2)
