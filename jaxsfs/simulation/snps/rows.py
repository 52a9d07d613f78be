"""Array operations for the innermost loops, where XLA's general forms cost several small kernels each."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax


def row(table: Array, index: Array) -> Array:
    """``table[index]``, for an index known to be in range."""
    return lax.dynamic_index_in_dim(table, index, keepdims=False, allow_negative_indices=False)


def with_row(table: Array, index: Array, values: Array) -> Array:
    return lax.dynamic_update_index_in_dim(table, values, index, 0, allow_negative_indices=False)


def largest(counts: Array) -> Array:
    """As an integer, whose maximum is vectorised where that of floats is not."""
    return jnp.max(counts.astype(np.int32))
