"""Mutations into epochs, which integrates out the epochs' exponential lengths.

With m_k mutations in epoch k, the next one of class j goes there with mass F[j, k] u_k (1 + m_k), and the
product of the total masses is unbiased for the integral. Draws are steered by a running mean-field estimate
of each epoch's length given the mutations still to come.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import uniform
from jaxsfs.smc.classes import sharing
from jaxsfs.smc.epochs import Mode
from jaxsfs.smc.sums import pick, pick_rows, running_total, total

_TINY = 1e-30


def edge_counts(parents: Array, daughters: Array, classes: Array, columns: int) -> Array:
    """F[particle, class, epoch]. Epochs past n repeat the last one."""
    column = jnp.arange(columns, dtype=np.int32)[:, None]

    def is_class(sizes: Array) -> Array:
        return (pick(classes, sizes)[:, None, :] == column).astype(np.float32)

    return running_total(is_class(daughters) + is_class(jnp.maximum(parents - daughters, 0)) - is_class(parents))


def log_laplace(edges: Array, sites: Array, mode: Mode) -> Array:
    """Laplace's approximation of one tree's log-likelihood, up to a constant."""
    lengths = jnp.maximum(edges @ mode.durations, _TINY)
    focus = edges**2 @ mode.durations**2 / jnp.maximum(lengths**2, _TINY)
    return mode.log_density + total(sites * jnp.log(lengths / jnp.maximum(sites, 1)) - jnp.log(1 + sites * focus) / 2)


def place_mutations(key: Array, edges: Array, spans: Array, sites: Array, units: Array) -> tuple[Array, Array]:
    """Return the mutations in each epoch and the log of an unbiased estimate of E[Π_j L_j^S_j].

    L_j = Σ_k F[j, k] τ_k, and τ_k is exponential with mean ``units[particle, k]``. ``spans`` is τ's mode.
    """
    particles, _, width = edges.shape
    epochs, steps = jnp.arange(width, dtype=np.float32), total(sites).astype(np.int32)
    expected_mutations = sharing(edges)

    def place(step: Array, state: tuple) -> tuple:
        left, mutations, spans, log_weights = state
        # Classes take turns in proportion to their counts.
        column = jnp.argmax(jnp.where(left > 0, (left - 0.5) / sites, -1))
        left -= jnp.arange(len(left)) == column

        def refresh(_: Array, spans: Array) -> Array:
            return units * (1 + mutations + expected_mutations(left, spans))

        # The estimate follows a new mutation as slowly as those still to come outnumber those placed.
        spans = lax.fori_loop(np.int32(0), 1 + steps // (3 * step + 3), refresh, spans)
        ends = running_total(lax.dynamic_index_in_dim(edges, column, 1, keepdims=False) * spans)
        point = uniform(key, (particles,), np.float32, step) * ends[:, -1]
        epoch = total((ends < point[:, None]).astype(np.float32))
        ratios = pick_rows(units * (1 + mutations) / spans, epoch.astype(np.int32))
        return left, mutations + (epochs == epoch[:, None]), spans, log_weights + jnp.log(ends[:, -1] * ratios)

    start = (sites, jnp.zeros_like(spans), spans, jnp.zeros(particles, np.float64))
    _, mutations, _, log_weights = lax.fori_loop(np.int32(0), steps, place, start)
    return mutations, log_weights
