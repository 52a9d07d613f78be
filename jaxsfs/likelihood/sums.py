"""Sums as matrix products, which XLA runs several times faster than its reductions and scans."""

import jax.numpy as jnp
import numpy as np
from jax import Array

BLOCK = 16
_TRIANGLE = np.triu(np.ones((BLOCK, BLOCK), np.float32))


def total(values: Array) -> Array:
    """Sum over the last axis."""
    return values @ np.ones(values.shape[-1], values.dtype)


def running_total(values: Array, dtype: type = np.float32) -> Array:
    """Cumulative sum over the last axis, a multiple of ``BLOCK`` long. Blocks are joined in ``dtype``."""
    within = (values.reshape(*values.shape[:-1], -1, BLOCK) @ _TRIANGLE).astype(dtype)
    blocks = within.shape[-2]
    if blocks == 1:
        return within.reshape(values.shape)
    totals = within[..., -1]
    if dtype == np.float32:
        before = totals @ np.triu(np.ones((blocks, blocks), np.float32), 1)
    else:
        before = jnp.cumsum(totals, axis=-1, dtype=dtype) - totals
    return (within + before[..., None]).reshape(values.shape)


def pick(values: Array, index: Array) -> Array:
    """``values[index]`` for indices known to be in range, which spares the bounds checks."""
    return values.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
