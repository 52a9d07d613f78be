"""Gradient ascent with optax, from several starts at once."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

_STEPS = 400


def ascend(function: Callable[[Array], Array], starts: Array) -> Array:
    """Return the highest point that Adam reaches from ``starts``, of shape (starts, d).

    It moves the angles whose sines are the coordinates, so it needs no constraint and can settle on a face.
    """
    optimiser = optax.adam(optax.exponential_decay(0.1, _STEPS, 0.01), b2=0.99)
    slope = jax.vmap(jax.grad(lambda angles: -function(jnp.sin(angles))))

    def step(_: Array, state: tuple) -> tuple:
        angles, moments = state
        updates, moments = optimiser.update(slope(angles), moments)
        return optax.apply_updates(angles, updates), moments

    angles = jnp.arcsin(0.98 * starts)  # on a face every slope is 0
    points = jnp.sin(lax.fori_loop(0, _STEPS, step, (angles, optimiser.init(angles)))[0])
    return points[jax.vmap(function)(points).argmax()]
