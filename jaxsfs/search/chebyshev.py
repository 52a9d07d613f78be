"""Polynomials through a function's values at Chebyshev nodes of the cube [-1, 1]³."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial.chebyshev import cheb2poly, chebvander
from numpy.typing import NDArray

MOST_NODES = 17
_TO_POWERS = np.array(
    [np.pad(cheb2poly(row[: i + 1]), (0, MOST_NODES - 1 - i)) for i, row in enumerate(np.eye(MOST_NODES))]
)


def nodes(count: int) -> NDArray:
    """Rising nodes that include both ends, so that a maximum on a bound is computed, not extrapolated."""
    return np.sin(np.pi * np.linspace(-0.5, 0.5, count)) if count > 1 else np.zeros(1)


def interpolate(values: NDArray) -> NDArray:
    """The coefficients for ``values`` at the nodes, padded to one shape so that a new size compiles nothing."""
    inverses = [np.linalg.inv(chebvander(nodes(count), count - 1)) for count in values.shape]
    return np.pad(_transform(values, inverses), [(0, MOST_NODES - count) for count in values.shape])


def on_grid(coefficients: NDArray, axes: Sequence[NDArray]) -> NDArray:
    """The polynomial at every combination of the axes' points."""
    return _transform(coefficients, [np.vander(axis, MOST_NODES, increasing=True) @ _TO_POWERS.T for axis in axes])


def at_point(coefficients: Array, point: Array) -> Array:
    """The polynomial at one point, differentiably."""
    powers = jnp.cumprod(jnp.where(np.arange(MOST_NODES) > 0, point[:, None], 1), axis=1)
    first, second, third = powers @ _TO_POWERS.T
    return coefficients @ third @ second @ first


def _transform(values: NDArray, matrices: Sequence[NDArray]) -> NDArray:
    for matrix in matrices:  # each takes the first axis and appends its own
        values = np.tensordot(values, matrix, (0, 1))
    return values
