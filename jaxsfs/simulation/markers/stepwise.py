"""Generalised stepwise mutation between range limits.

Any run of clipped steps is a map x ↦ clip(x + shift, low, high). So a branch's map is composed from its last mutation
backwards, and once it is constant no earlier mutation can matter. That bounds the work at any rate, with no error.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import Words, threefry, to_exponential, to_uniform
from jaxsfs.data.markers import MAX_RANGE
from jaxsfs.simulation.rows import gather, largest, positions, running_count, scatter
from jaxsfs.simulation.trees.genealogies import Trees

_BLOCK = 16  # mutations of a branch in one round
_BITS = MAX_RANGE.bit_length()


class Stepping(NamedTuple):
    """For each lane: mutations a generation, the share that are indels, -1 / log P, and lengths in bases."""

    rate: Array
    indels: Array
    spread: Array
    motif: Array
    width: Array


class _Queue(NamedTuple):
    """Each seat holds a branch, until all its mutations are in its map."""

    taken: Array
    branch: Array
    round: Array
    left: Array  # the expected mutations in the rest of the branch; below 0 in a free seat
    packed: Array
    maps: Array


def mutate_lengths(key: Words, trees: Trees, stepping: Stepping, seats: int) -> Array:
    """The tips' lengths above their range's lower end, of shape (tips, lanes). The root is in the middle."""
    nodes, lanes = trees.parents.shape
    first = to_exponential(to_uniform(threefry(key, jnp.arange(nodes)[:, None], 0)[0]))
    lefts = stored((trees.lengths * stepping.rate - first).ravel())
    order, count = positions(lefts > 0)
    untouched = _pack(0, 0, MAX_RANGE)

    def work(queue: _Queue) -> _Queue:
        free = queue.left <= 0
        rank = stored(queue.taken + running_count(free))
        fresh = stored(free & (rank <= count))
        # The oldest branches are the longest, so they go first.
        branch = stored(jnp.where(fresh, gather(order, jnp.maximum(count - rank, 0)), queue.branch))
        left = stored(jnp.where(fresh, gather(lefts, branch), queue.left))
        round_, packed = jnp.where(fresh, 0, queue.round), jnp.where(fresh, untouched, queue.packed)
        node, lane = stored((lax.div(branch, np.int32(lanes)), lax.rem(branch, np.int32(lanes))))
        own_key, own = (gather(key[0], lane), gather(key[1], lane)), Stepping(*(gather(x, lane) for x in stepping))
        packed, after = _add_block(own_key, node, *stored((round_, packed)), left, own)
        maps = scatter(queue.maps, (left > 0, branch, packed))
        return _Queue(jnp.minimum(rank[-1], count), branch, round_ + 1, after, packed, maps)

    zero = jnp.zeros(seats, np.int32)
    start = _Queue(jnp.int32(0), zero, zero, zero.astype(np.float32), zero, jnp.full(nodes * lanes, untouched))
    maps = lax.while_loop(lambda queue: (queue.taken < count) | (largest(queue.left > 0) > 0), work, start).maps
    maps = maps.reshape(nodes, lanes)
    return trees.descend(stepping.width // 2, lambda lengths, of: _apply(_unpack(of(maps)), lengths))


def _add_block(
    key: Words, node: Array, round_: Array, packed: Array, left: Array, own: Stepping
) -> tuple[Array, Array]:
    for_step, for_gap = threefry(key, node, 1 + round_ * _BLOCK + jnp.arange(_BLOCK)[:, None])
    share = to_uniform(for_step)
    motifs = 1 + jnp.minimum(to_exponential(jnp.minimum((1 - share) / (1 - own.indels), 1)) * own.spread, MAX_RANGE)
    size = jnp.where(share < own.indels, 1, motifs.astype(np.int32) * own.motif)
    steps, gaps = stored((jnp.where(for_step & 1, size, -size), to_exponential(to_uniform(for_gap))))
    shift, low, high = _unpack(packed)
    for step, gap in zip(steps, gaps, strict=True):
        ends = _apply((shift, low, high), 0), _apply((shift, low, high), own.width)
        low, high = jnp.where(left > 0, ends[0], low), jnp.where(left > 0, ends[1], high)
        shift, left = jnp.where(left > 0, shift + step, shift), left - gap
    packed = stored(_pack(jnp.clip(shift, -MAX_RANGE, MAX_RANGE), low, high))
    _, low, high = _unpack(packed)
    return packed, jnp.where(low < high, left, 0)


def _pack(shift: Array | int, low: Array | int, high: Array | int) -> Array:
    return jnp.int32((shift << 2 * _BITS) | (low << _BITS) | high)


def _unpack(packed: Array) -> tuple[Array, Array, Array]:
    return packed >> 2 * _BITS, packed >> _BITS & MAX_RANGE, packed & MAX_RANGE


def _apply(clipping: tuple[Array, Array, Array], length: Array | int) -> Array:
    shift, low, high = clipping
    return jnp.minimum(jnp.maximum(length + shift, low), high)
