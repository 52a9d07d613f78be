"""Second derivatives across a jump in size.

A mean over genealogies is smooth in the time of a jump, but each of its terms has a kink where the jump passes a node.
Differentiating the terms twice would miss the kinks, which hold much of the curvature. So values and slopes are exact
here, and each kink's curvature is spread over the readings of the clock close to it.
"""

import jax
import jax.numpy as jnp
from jax import Array

_REACH = 0.04  # as a share of the reading at the jump


@jax.custom_jvp
def since(clock: Array, start: Array) -> Array:
    """How far the ``clock`` is past ``start``, or 0."""
    return jnp.maximum(clock - start, 0)


@jax.custom_jvp
def within(clock: Array, start: Array, advance: Array) -> Array:
    """As ``since``, but at most ``advance``."""
    return jnp.clip(clock - start, 0, advance)


@since.defjvp
def _since_slope(point: tuple[Array, ...], change: tuple[Array, ...]) -> tuple[Array, Array]:
    return since(*point), _is_past(*point) * (change[0] - change[1])


@within.defjvp
def _within_slope(point: tuple[Array, ...], change: tuple[Array, ...]) -> tuple[Array, Array]:
    (clock, start, advance), gap = point, change[0] - change[1]
    return within(*point), _is_past(clock, start) * gap - _is_past(clock, start + advance) * (gap - change[2])


@jax.custom_jvp
def _is_past(clock: Array, reading: Array) -> Array:
    return (clock > reading).astype(clock.dtype)


@_is_past.defjvp
def _is_past_slope(point: tuple[Array, ...], change: tuple[Array, ...]) -> tuple[Array, Array]:
    (clock, reading), reach = point, _REACH * point[1]
    bump = jnp.maximum(reach - jnp.abs(clock - reading), 0) / jnp.maximum(reach, 1e-15) ** 2
    return _is_past(*point), bump * (change[0] - change[1])
