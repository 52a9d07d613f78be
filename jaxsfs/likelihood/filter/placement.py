"""Mutations into epochs, which integrates out the epochs' exponential lengths.

With m_k mutations in epoch k, the next one of class j goes there with mass F[j, k] u_k (1 + m_k), and the
product of the total masses is unbiased for the integral. Draws are steered by a running mean-field estimate
of each epoch's length given the mutations still to come.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import uniform
from jaxsfs.likelihood.sums import pick, running_total, total

_SETTLING_STEPS = 12
_REINFORCEMENT = 0.75
_TINY = 1e-30
_pick_rows = jax.vmap(pick)


def edge_counts(parents: Array, daughters: Array, classes: Array, columns: int) -> Array:
    """F[particle, class, epoch]. Epochs past n repeat the last one."""
    column = jnp.arange(columns, dtype=np.int32)[:, None]

    def is_class(sizes: Array) -> Array:
        return (pick(classes, sizes)[:, None, :] == column).astype(np.float32)

    return running_total(is_class(daughters) + is_class(jnp.maximum(parents - daughters, 0)) - is_class(parents))


def settle(edges: Array, sites: Array, units: Array) -> tuple[Array, Array]:
    """Return each tree's most likely epoch lengths, and Laplace's approximation of its log integral."""
    start = jnp.broadcast_to(units, (len(edges), len(units)))
    spans = lax.fori_loop(0, _SETTLING_STEPS, lambda _, spans: _refresh(edges, spans, units, 0, sites), start)
    lengths = jnp.maximum(_lengths(edges, spans), _TINY)
    focus = _lengths(edges**2, spans**2) / jnp.maximum(lengths**2, _TINY)
    fit = sites * jnp.log(lengths / jnp.maximum(sites, 1)) - jnp.log(1 + sites * focus) / 2
    stretch = jnp.where(units > 0, spans / units, 1)
    return spans, total(fit) + total(jnp.log(stretch) - stretch)


def place_mutations(
    key: Array, edges: Array, spans: Array, sites: Array, units: Array, steps: Array
) -> tuple[Array, Array]:
    """Return the mutations in each epoch and the log of an unbiased estimate of E[Π_j L_j^S_j].

    L_j = Σ_k F[j, k] τ_k, and τ_k is exponential with mean ``units[k]``. ``steps`` is at least the sites' total.
    """
    particles, _, width = edges.shape
    epochs = jnp.arange(width, dtype=np.float32)

    def place(step: Array, state: tuple) -> tuple:
        left, mutations, spans, log_weights = state
        # Classes take turns in proportion to their counts.
        column = jnp.argmax(jnp.where(left > 0, (left - 0.5) / sites, -1))
        active = left[column] > 0
        left = jnp.maximum(left - (jnp.arange(len(left)) == column), 0)
        spans = _refresh(edges, spans, units, mutations, left)
        own = lax.dynamic_index_in_dim(edges, column, 1, keepdims=False)
        ends = running_total(own * spans)
        length = ends[:, -1]
        point = uniform(key, (particles,), np.float32, step) * length
        epoch = total((ends < point[:, None]).astype(np.float32))
        index = jnp.minimum(epoch, width - 1).astype(np.int32)
        span, count = _pick_rows(spans, index), _pick_rows(mutations, index) + 1
        log_weights += jnp.where(active, jnp.log(length * pick(units, index) * count / span), 0)
        # A lone refresh reacts too slowly to the new mutation, so shift the class's length towards it.
        push = _REINFORCEMENT / count
        level = 1 / (1 + push * _pick_rows(own, index) * span / length)
        chosen = active & (epochs == epoch[:, None])
        spans *= jnp.where(chosen, 1 + push[:, None], 1) * jnp.where(own > 0, level[:, None], 1)
        return left, mutations + chosen, spans, log_weights

    start = (sites, jnp.zeros_like(spans), spans, jnp.zeros(particles, np.float64))
    _, mutations, _, log_weights = lax.fori_loop(np.int32(0), steps, place, start)
    return mutations, log_weights


def _lengths(edges: Array, spans: Array) -> Array:
    return jnp.einsum("pjk,pk->pj", edges, spans)


def _refresh(edges: Array, spans: Array, units: Array, placed: Array | int, left: Array) -> Array:
    """One EM step for the epochs' lengths."""
    density = left / jnp.maximum(_lengths(edges, spans), _TINY)
    return units * (1 + placed + spans * jnp.einsum("pjk,pj->pk", edges, density))
