"""Sums, gathers and maps in the forms that XLA runs fastest. Matrix products beat its reductions several times."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array, lax

BLOCK, SHORT = 16, 64


def total(values: Array) -> Array:
    """Sum over the last axis."""
    if values.shape[-1] > SHORT and not values.shape[-1] % (2 * BLOCK):  # one long sum is not vectorised
        values = np.ones(values.shape[-1] // (2 * BLOCK), values.dtype) @ values.reshape(
            *values.shape[:-1], -1, 2 * BLOCK
        )
    return values @ np.ones(values.shape[-1], values.dtype)


def running_total(values: Array, dtype: type = np.float32, *, reverse: bool = False) -> Array:
    """Cumulative sum over the last axis, short or a multiple of ``BLOCK`` long. Blocks are joined in ``dtype``."""
    if values.shape[-1] <= SHORT:
        return (values @ _triangle(values.shape[-1], 0, reverse)).astype(dtype)
    within = (values.reshape(*values.shape[:-1], -1, BLOCK) @ _triangle(BLOCK, 0, reverse)).astype(dtype)
    blocks = within.shape[-2]
    totals = within[..., 0 if reverse else -1]
    if dtype == np.float32:
        before = totals @ _triangle(blocks, -1, reverse)
    else:
        before = lax.cumsum(totals, totals.ndim - 1, reverse) - totals
    return (within + before[..., None]).reshape(values.shape)


def pick(values: Array, index: Array) -> Array:
    """``values[index]`` for indices known to be in range, which spares the bounds checks."""
    return values.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def pick_rows(values: Array, index: Array) -> Array:
    """``pick`` from each row with its own indices."""
    return jax.vmap(pick)(values, index)


def over_lanes(function: Callable[..., Any], *arguments: Any) -> Any:
    """``vmap``, but all lanes share an array whose first axis has length 1, which would slow every gather."""
    axes = jax.tree.map(lambda field: 0 if len(field) > 1 else None, arguments)
    arguments = jax.tree.map(lambda field: field if len(field) > 1 else field[0], arguments)
    if jax.tree.leaves(axes):
        return jax.vmap(function, axes)(*arguments)
    return jax.tree.map(lambda field: field[None], function(*arguments))


def _triangle(size: int, offset: int, lower: bool) -> np.ndarray:
    ones = np.tri(size, k=offset, dtype=np.float32)
    return ones if lower else ones.T
