"""Branch lengths summed in pieces, of which a reservoir keeps one, in proportion to its length, for the mutation."""

from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import to_exponential
from jaxsfs.simulation.rows import largest
from jaxsfs.simulation.snps.streams import BLOCK, Stream, Use
from jaxsfs.simulation.wright_fisher import MOST_GENERATIONS

# A step's pieces are its generations, its time at the last level, then its blocks of levels.
LAST_LEVEL = MOST_GENERATIONS
_FIRST_BLOCK = LAST_LEVEL + 1
_PIECES = 1 << 14
MOST_EXTRA = 4  # the largest sample, to this power and times a length, is still a float32


class Branches(NamedTuple):
    """Their total length in generations, and the piece that holds the mutation.

    Pairs are kept as complex numbers here because XLA gives a CPU kernel one output. ``place`` is the piece's number
    with a detail: for a block the coalescent time left at its start, and for a last level the lineage count.
    """

    length: Array
    place: Array

    def add(self, key: Array, step: Array, piece: ArrayLike, length: Array, detail: Array) -> "Branches":
        """Take in the branches that bring the total to ``length``."""
        share = Stream.of(key, Use.PIECE, length.shape, step).pair(piece)[0]
        number = jnp.broadcast_to(jnp.float32(step * _PIECES + piece), length.shape)
        taken = share * length < length - self.length
        return Branches(length, lax.select(taken, lax.complex(number, detail), self.place))

    def chosen(self) -> tuple[Array, Array]:
        """The mutation's step and piece."""
        return jnp.divmod(self.place.real.astype(np.int32), _PIECES)

    def level(self, key: Array, entering: Array, floor: Array, extra: Array) -> Array:
        """The lineages at the mutation's time, given what ``coalesce`` was passed in that step."""
        step, piece = self.chosen()
        start = (piece - _FIRST_BLOCK) * BLOCK
        stream = Stream.of(key, Use.WAIT, step.shape, step)
        lengths, _, _ = _pass_block(stream, start, entering, floor, extra, self.place.imag)
        point = Stream.of(key, Use.LEVEL, step.shape).pair(0)[0] * lengths[-1]
        passed = sum((length < point).astype(np.int32) for length in lengths)
        return jnp.where(piece == LAST_LEVEL, self.place.imag, entering - (start + passed))


def coalesce(
    key: Array, step: Array, entering: Array, floor: Array, extra: Array, time: Array, scale: Array, branches: Branches
) -> tuple[Array, Array, Branches]:
    """Kingman's chain for ``time`` coalescent units, or until ``floor`` lineages are left.

    Returns the lineages and the time left, and the branches, to which a unit of length adds ``scale`` times the
    chance that ``extra`` or more of the mergers so far were into a given lineage.
    """
    stream = Stream.of(key, Use.WAIT, entering.shape, step)
    scale /= jnp.maximum(_falling(entering - 1, extra), 1)

    # A pair of the time left or, once that is spent, minus the lineages left; and the length.
    def goes_on(state: tuple[Array, Array, Array]) -> Array:
        return largest((state[1].real > 0) & (entering - floor > state[0])) > 0

    def add_block(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        start, pair, place = state
        time, before = pair.real, pair.imag
        lengths, mergers, left = _pass_block(stream, start, entering, floor, extra, jnp.maximum(time, 0))
        stopped = jnp.where(time > 0, start + mergers - entering, time)
        pair = lax.complex(jnp.where(left > 0, left, stopped), before + scale * lengths[-1])
        pair = stored(pair)  # keeps the block in one kernel, apart from the reservoir's
        place = (
            Branches(before, place)
            .add(key, step, _FIRST_BLOCK + lax.div(start, np.int32(BLOCK)), pair.imag, time)
            .place
        )
        return start + BLOCK, pair, place

    first = lax.complex(jnp.where(time > 0, time, -entering), branches.length)
    _, pair, place = lax.while_loop(goes_on, add_block, (jnp.int32(0), first, branches.place))
    leaving = jnp.where(pair.real > 0, jnp.minimum(entering, floor), -pair.real)
    return leaving, jnp.maximum(pair.real, 0), Branches(pair.imag, place)


def _pass_block(
    stream: Stream, start: Array, entering: Array, floor: Array, extra: Array, time: Array
) -> tuple[list[Array], Array, Array]:
    """Pass through a block of levels, ``start`` below ``entering``, for at most ``time``.

    Returns the branch length up to the end of each level, the mergers, and the time left.
    """
    level = entering - start
    length = mergers = jnp.zeros_like(time)
    lengths = []
    for passed, share in enumerate(stream.block(start), 1):
        wait = jnp.where(level > floor, to_exponential(share) / (level * (0.5 * level - 0.5)), 0)
        spent = lax.min(time, wait)
        length += level * spent * _falling(jnp.float32(start + passed - 1), extra)
        time, level = time - spent, level - 1
        mergers = jnp.where(time > 0, passed, mergers)
        lengths.append(length)
    return lengths, mergers, time


def _falling(top: Array, factors: Array) -> Array:
    """top × (top - 1) × ..., to so many ``factors``."""
    return reduce(lax.mul, (jnp.where(factors > i, top - i, 1) for i in range(MOST_EXTRA)))
