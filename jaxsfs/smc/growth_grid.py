"""The weights of a bank at any (θ, g, β).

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
from jaxsfs.models.growth import Growth
from jaxsfs.smc.epochs import LARGEST_LOG_RATE, find_mode, steps_for
from jaxsfs.smc.particles import Bank
from jaxsfs.smc.sums import total
from jaxsfs.smc.weights import Sums

PAIRS_AT_ONCE = 8
_EPOCHS_AT_ONCE = 4
_TIME_DRAWS = 2


class _Times(NamedTuple):
    """A particle's epochs last ``units[epoch, draw × particle] / rates[pair, epoch]`` at a pair."""

    units: Array
    rates: Array
    log_weights: Array  # [draw × particle]: what no pair changes


def weigh_grid(
    key: Array, bank: Bank, n: Array, mu: Array, growth: Array, pairs: Array, log_f: Array, log_z: Array
) -> Sums:
    """[pair, β]: sums at ``pairs`` of ``mu`` and ``growth`` after the first, the bank's anchor, crossed with each β.

    ``log_f`` and ``log_z`` are [size, β]: the change in ``log_split_factors`` from the bank's β.
    """
    runs, particles, width = bank.parents.shape
    times, mutations = _draw_times(key, bank, n, mu, growth), bank.mutations.reshape(-1, width).T.astype(float)
    log_shapes = _log_shapes(bank, log_f, log_z)
    beta_scale = log_shapes.max(axis=0)
    by_beta = jnp.exp(log_shapes - beta_scale)
    step = min(PAIRS_AT_ONCE, len(mu) - 1)

    def weigh_some(index: Array, table: Array) -> Array:
        own = (lax.dynamic_slice_in_dim(field, index * step, step) for field in (mu[1:], growth[1:], times.rates))
        return lax.dynamic_update_slice_in_dim(table, _log_density(times, mutations, n, *own), index * step, 0)

    blank = jnp.zeros((len(mu) - 1, _TIME_DRAWS, runs * particles))
    log_weights = lax.fori_loop(np.int32(0), -(-pairs // step), weigh_some, blank)
    pair_scale = log_weights.max(axis=(1, 2))
    by_pair = jnp.exp(log_weights - pair_scale[:, None, None]).mean(axis=1)
    sums = jnp.einsum("pri,rib->pbr", by_pair.reshape(-1, runs, particles), by_beta.reshape(runs, particles, -1))
    return Sums(pair_scale[:, None] + beta_scale, sums, total(sums**2), by_pair**2 @ by_beta**2)


def _draw_times(key: Array, bank: Bank, n: Array, mu: Array, growth: Array) -> _Times:
    """The particles of all runs lie end to end."""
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
    epochs = np.arange(width)
    present = ((epochs >= 2) & (epochs <= n))[:, None]
    stretch = (anchor / own).T.astype(float)
    unstretched = gamma(key, jnp.tile(1 + mutations.T, _TIME_DRAWS).ravel()).reshape(width, -1)
    unstretched = jnp.where(present, unstretched, 0).astype(float)
    log_pairs = jnp.asarray(np.cumsum(np.log(np.maximum(epochs * (epochs - 1) / 2, 1))))[n]
    log_weights += total((1 + mutations) * jnp.log(stretch.T)) + log_pairs
    log_weights = jnp.tile(log_weights, _TIME_DRAWS) + np.ones(width) @ unstretched
    return _Times(unstretched * jnp.tile(stretch, _TIME_DRAWS), rates.astype(float), log_weights)


def _log_density(times: _Times, mutations: Array, n: Array, mu: Array, growth: Array, rates: Array) -> Array:
    """Log weights [pair, draw, particle] at the bank's β."""
    epochs, log_rates = np.arange(len(mutations)), jnp.log(rates)
    ending = np.maximum(epochs - 1, 0)  # pairs that an epoch's end removes, and mergers that wait for it
    linear = ((Growth(growth[:, None]).log_rate(ending) - mu[:, None] * epochs) / rates) @ times.units
    log_weights = times.log_weights + linear - _merging(times.units, rates, n, growth)
    by_mutations = (jnp.log(mu)[:, None] - log_rates) @ mutations - log_rates.sum(axis=1)[:, None]
    return log_weights.reshape(len(mu), _TIME_DRAWS, -1) + by_mutations[:, None]


def _merging(units: Array, rates: Array, n: Array, growth: Array) -> Array:
    """Σ_k (k - 1) Λ(end of epoch k). Its terms are positive and about 1 each, so float32 is right to n × 1e-7."""
    units, spans, history = (
        units.astype(np.float32),
        (1 / rates).astype(np.float32),
        Growth(jnp.float32(growth)[:, None]),
    )
    latest = LARGEST_LOG_RATE / history.rate

    def add_epochs(step: Array, state: Array) -> Array:
        time, so_far = state.real, state.imag  # one number, as XLA gives a CPU kernel one output
        first = (n // _EPOCHS_AT_ONCE - step) * _EPOCHS_AT_ONCE
        some_units = lax.dynamic_slice_in_dim(units, first, _EPOCHS_AT_ONCE)
        some_spans = lax.dynamic_slice_in_dim(spans, first, _EPOCHS_AT_ONCE, 1)
        for offset in reversed(range(_EPOCHS_AT_ONCE)):
            time += some_units[offset] * some_spans[:, offset, None]
            so_far += jnp.maximum(first + offset - 1, 0) * history.intensity(jnp.minimum(time, latest), jnp)
        return lax.complex(time, so_far)

    start = jnp.zeros((len(rates), units.shape[1]), np.complex64)
    return lax.fori_loop(np.int32(0), n // _EPOCHS_AT_ONCE + 1, add_epochs, start).imag


def _log_shapes(bank: Bank, log_f: Array, log_z: Array) -> Array:
    """[particle, β], from how often each size of block is born and splits."""
    width = len(log_f)
    parents, daughters = bank.parents.reshape(-1, width), bank.daughters.reshape(-1, width)
    cells = jnp.stack([daughters, parents - daughters, width + parents], axis=1).reshape(len(parents), -1)
    counts = jax.vmap(lambda own: jnp.zeros(2 * width, np.int32).at[own].add(1, mode="promise_in_bounds"))(cells)
    log_shapes = counts.astype(float) @ jnp.concatenate([log_f, -log_z])
    return jnp.where(jnp.isfinite(bank.log_weights).reshape(-1, 1), log_shapes, -np.inf)
