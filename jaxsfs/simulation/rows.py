"""Array operations for the innermost loops, where XLA's general forms cost several small kernels each."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored


def row(table: Array, index: Array) -> Array:
    """``table[index]``, for an index known to be in range."""
    return lax.dynamic_index_in_dim(table, index, keepdims=False, allow_negative_indices=False)


def with_row(table: Array, index: Array, values: Array) -> Array:
    return lax.dynamic_update_index_in_dim(table, values, index, 0, allow_negative_indices=False)


def added_to_rows(table: Array, *changes: tuple[Array, Array]) -> Array:
    """With values added to some rows, which may coincide. Updating a short table in turn would copy it each time."""
    rows = lax.broadcasted_iota(np.int32, table.shape, 0)
    return sum((jnp.where(rows == index, values, 0) for index, values in changes), table)


def largest(counts: Array) -> Array:
    """As an integer, whose maximum is vectorised where that of floats is not."""
    return jnp.max(counts.astype(np.int32))


def gather(table: Array, cells: Array) -> Array:
    """``table[cells]`` of a flat table, for cells known to be in range."""
    return stored(table.at[stored(cells)].get(mode="promise_in_bounds", wrap_negative_indices=False))


def scatter(table: Array, *writes: tuple[Array, Array, Array]) -> Array:
    """Into a flat table. Each write says where it is wanted, the cells, and the values."""
    ready = [(jnp.where(wanted, cells, len(table)), values) for wanted, cells, values in writes]
    table, ready = lax.optimization_barrier((table, ready))  # reads come first, or the table would be copied
    for cells, values in ready:
        table = table.at[cells].set(values, mode="drop", wrap_negative_indices=False)
    return table


def columns(table: Array, lanes: Array) -> Array:
    """``table[..., lanes]``, which XLA would lay out by column."""
    starts = jnp.arange(0, table.size, table.shape[-1], np.int32).reshape(*table.shape[:-1], 1)
    return gather(table.ravel(), starts + stored(lanes))


def running_count(mask: Array) -> Array:
    """``cumsum`` of a flat mask, by words of 32 bits, which is several times faster."""
    places = jnp.arange(32, dtype=np.uint32)
    bits = jnp.pad(stored(mask), (0, -len(mask) % 32)).reshape(-1, 32).astype(np.uint32) << places
    words = stored(bits.sum(1, dtype=np.uint32))
    counts = lax.population_count(words)
    within = lax.population_count(words[:, None] << (31 - places))
    return stored((stored(jnp.cumsum(counts) - counts)[:, None] + within).astype(np.int32)).ravel()[: len(mask)]


def positions(mask: Array) -> tuple[Array, Array]:
    """The places where a flat mask is set, followed by zeros, and how many those are."""
    rank, places = running_count(mask), jnp.arange(len(mask), dtype=np.int32)
    return scatter(jnp.zeros_like(places), (mask, rank - 1, places)), rank[-1]
