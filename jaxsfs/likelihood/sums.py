"""Sums as matrix products, which XLA runs several times faster than its reductions and scans."""

import jax
import numpy as np
from jax import Array, lax

BLOCK = 16


def total(values: Array) -> Array:
    """Sum over the last axis."""
    return values @ np.ones(values.shape[-1], values.dtype)


def running_total(values: Array, dtype: type = np.float32, *, reverse: bool = False) -> Array:
    """Cumulative sum over the last axis, a multiple of ``BLOCK`` long. Blocks are joined in ``dtype``."""
    within = (values.reshape(*values.shape[:-1], -1, BLOCK) @ _triangle(BLOCK, 0, reverse)).astype(dtype)
    blocks = within.shape[-2]
    if blocks == 1:
        return within.reshape(values.shape)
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


def _triangle(size: int, offset: int, lower: bool) -> np.ndarray:
    ones = np.tri(size, k=offset, dtype=np.float32)
    return ones if lower else ones.T
