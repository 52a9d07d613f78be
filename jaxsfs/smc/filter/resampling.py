"""Systematic resampling with inclusion probabilities that are exact integers over 2**16."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs.smc.sums import pick, running_total, total

_BITS = 16
_UNIT = 2**_BITS
_NEWTON_STEPS = 3
LEAST_MASS = 1e-30
_FLAT_SHARE = 0.15
_FLAT_NATS = 6.0


def masses(log_scores: Array) -> Array:
    """How much to favour each item, at most 1. Only an item that scores -inf gets none.

    A much flatter score sets a floor, so that trees which the scores misjudge by many nats still survive.
    """
    live = jnp.isfinite(log_scores)
    gaps = jnp.where(live, log_scores, -np.inf)
    gaps -= gaps.max()
    sharp, flat = jnp.exp(gaps), 1 / (1 + (gaps / _FLAT_NATS) ** 2)
    # A floor, not a mixture: bending the masses of good items too would add noise at every level.
    floored = jnp.maximum(sharp / total(sharp), flat * (_FLAT_SHARE / total(flat)))
    return jnp.where(live, jnp.maximum(floored, LEAST_MASS), 0)


def thin(mass: Array, count: int, draw: Array) -> tuple[Array, Array]:
    """Keep at most ``count`` distinct items, by Fearnhead and Clifford's (2003) rule.

    Returns their indices and the log of their weights' factor, which is -inf in unused places. ``mass`` is at
    most 1; items of zero mass are never kept, and all others can be. ``draw`` is uniform on (0, 1).
    """
    room = _room(mass, count)

    def refine(_: Array, scale: Array) -> Array:
        # Newton's steps on a concave sum approach from below, so stopping early never overfills.
        whole = mass * scale >= 1
        rest = total(jnp.where(whole, 0, mass))
        return jnp.maximum(scale, (room - total(whole.astype(mass.dtype))) / jnp.maximum(rest, LEAST_MASS))

    scale = lax.fori_loop(0, _NEWTON_STEPS, refine, jnp.float32(0))
    return _with_factors(*_select(jnp.minimum(mass * scale, 1), count, draw))


def resample(mass: Array, count: int, draw: Array) -> tuple[Array, Array]:
    """As ``thin``, but heavy items are repeated so that all places are used."""
    index, used, quanta = _select(mass * (_room(mass, count) / total(mass)), count, draw)
    return _with_factors(lax.cummax(index), used, quanta)


def _room(mass: Array, count: int) -> float:
    """The expected copies to share out, less what rounding up can add."""
    return count * (1 - 1e-4) - mass.size / _UNIT


def _select(copies: Array, count: int, draw: Array) -> tuple[Array, Array, Array]:
    """Each item that covers a point writes itself at the first such place."""
    quanta = stored(jnp.ceil(copies * _UNIT))
    ends = stored(running_total(quanta, np.int32) + (_UNIT - 1 - (draw * _UNIT).astype(np.int32)))
    first, last = (ends - quanta.astype(np.int32)) >> _BITS, ends >> _BITS
    places, items = stored(jnp.where(last > first, first, count)), jnp.arange(len(ends), dtype=np.int32)
    index = jnp.zeros(count, np.int32).at[places].set(items, mode="drop", wrap_negative_indices=False)
    return index, jnp.arange(count, dtype=np.int32) < last[-1], quanta


def _with_factors(index: Array, used: Array, quanta: Array) -> tuple[Array, Array]:
    return index, jnp.where(used, -jnp.log(stored(pick(quanta, index)) / _UNIT), -jnp.inf)
