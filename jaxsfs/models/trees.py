"""Tree shapes drawn from the β-splitting law, in traced code."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jaxsfs.models.splitting import split_law


def tree_width(n: int) -> int:
    """The padded number of leaves: one compilation for each power of two."""
    return max(16, 1 << (n - 1).bit_length())


def cumulative_laws(betas: Any, width: int, xp: Any) -> Array:
    """[category, regime, m, x]: the chance that the left daughter of m is at most x. ``betas`` is ``Form.betas``."""
    return xp.stack([xp.stack([split_law(beta, width, xp).cumsum(axis=1) for beta in row]) for row in betas])


def draw_splits(draws: Array, n: Array, laws: Array, category: Array | int) -> tuple[Array, Array]:
    """Return the size of each block that splits and of its left daughter, from the root down; then zeros.

    ``draws`` are uniforms of shape (2, width).
    """

    def left_of(size: Array, regime: Array | int, draw: Array) -> Array:
        left = jnp.int32(0)
        for bit in reversed(range(draws.shape[1].bit_length() - 1)):  # searchsorted would copy a row for each tree
            left += jnp.where(laws[category, regime, size, left + (1 << bit)] < draw, jnp.int32(1 << bit), 0)
        return jnp.minimum(left + 1, size - 1)

    if laws.shape[1] == 1:
        return _shape_then_ranks(draws, n, lambda size, draw: left_of(size, 0, draw))
    return _rank_by_rank(draws, n, lambda size, i, draw: left_of(size, jnp.minimum(i, laws.shape[1] - 1), draw))


def _shape_then_ranks(draws: Array, n: Array, left_of: Any) -> tuple[Array, Array]:
    """Blocks split in the model's order if each waits an exponential time of rate size - 1.

    So the shape is drawn first, a node a step, and one sort ranks it. Nodes are in preorder: the daughters of
    node i, with x leaves on its left, are nodes i + 1 and i + x.
    """
    width, waits = draws.shape[1], -jnp.log(draws[1])

    def split(node: Array, nodes: Array) -> Array:
        born, size, _ = nodes[node]
        size = jnp.int32(size)
        left, clock = left_of(size, draws[0, node]), born + waits[node] / (size - 1)
        sizes = jnp.stack([size, left, size - left])
        places = jnp.where(sizes > 1, jnp.stack([node, node + 1, node + left]), width)  # leaves are dropped
        return nodes.at[places].set(jnp.stack(jnp.broadcast_arrays(clock, sizes, left), axis=1), mode="drop")

    # A row is (clock, size, left). Until its node has split, the clock is the time of its birth.
    root = jnp.tile(jnp.array([jnp.inf, 0, 0], draws.dtype), (width, 1)).at[0].set(jnp.array([0, n, 0], draws.dtype))
    clocks, sizes, lefts = lax.fori_loop(0, n - 1, split, root).T
    _, sizes, lefts = lax.sort((clocks, jnp.int32(sizes), jnp.int32(lefts)))
    return sizes, lefts


def _rank_by_rank(draws: Array, n: Array, left_of: Any) -> tuple[Array, Array]:
    """Slower, but needed where a split's law depends on its rank."""

    def split(i: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        blocks, sizes, lefts = state
        chosen = jnp.sum(jnp.cumsum(jnp.maximum(blocks - 1, 0)) < draws[1, i] * (n - 1 - i))
        size = blocks[chosen]
        left = left_of(size, i, draws[0, i])
        return blocks.at[chosen].set(left).at[i + 1].set(size - left), sizes.at[i].set(size), lefts.at[i].set(left)

    zeros = jnp.zeros(draws.shape[1], jnp.int32)
    return lax.fori_loop(0, n - 1, split, (zeros.at[0].set(jnp.int32(n)), zeros, zeros))[1:]
