"""A lineage's walk among demes for any length of time: exp(Qt), by repeated squaring. Lanes are the last axis."""

from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs.simulation.rows import largest, row, with_row
from jaxsfs.simulation.trees.lineages import category

_TICK = 1 / 16  # migrations, in a time so short that these terms of the series are exact to rounding
_TERMS = 4
_DOUBLINGS = 64


class Walk(NamedTuple):
    """``generator`` is Q times a tick, and ``powers`` has the laws after 1, 2, 4, ... ticks.

    More ticks than ``settled`` change nothing. ``fastest`` is the greatest rate of leaving a deme.
    """

    fastest: Array
    generator: Array
    powers: Array
    settled: Array

    @classmethod
    def of(cls, migration: Array, longest: Array) -> "Walk":
        """For times up to ``longest``."""
        same, leaving = jnp.eye(len(migration), dtype=np.float32)[..., None], migration.sum(1)
        fastest = jnp.maximum(leaving.max(0), 1e-30)
        generator, needed = stored((migration - same * leaving) * (_TICK / fastest)), longest * fastest / _TICK

        def climb(state: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
            doubling, powers, moves, settled = state
            away = stored(_product(moves, moves) * (1 - same))
            doubled = away + same * (1 - away.sum(1, keepdims=True))  # or rounding would double each time
            # Each chance is compared with itself, as a slow route's is tiny for long but keeps doubling.
            still = (jnp.abs(away - moves * (1 - same)) <= 1e-6 * away).all((0, 1)) | (_power(doubling + 1) > needed)
            settled = jnp.where(still, jnp.minimum(settled, _power(doubling + 1) * (1 - 2.0**-24)), settled)
            return doubling + 1, with_row(powers, doubling, moves), doubled, settled

        first = _series(jnp.broadcast_to(same, migration.shape), generator, 1.0)
        start = (
            jnp.int32(0),
            jnp.zeros((_DOUBLINGS, *migration.shape), np.float32),
            first,
            jnp.full_like(fastest, np.inf),
        )
        _, powers, _, settled = lax.while_loop(lambda s: (s[0] < _DOUBLINGS) & jnp.any(s[3] == np.inf), climb, start)
        return cls(fastest, generator, powers, jnp.minimum(settled, 2.0 ** (_DOUBLINGS - 1)))

    def wander(self, demes: Array, time: Array, shares: Array) -> Array:
        """Where lineages, of shape (lineages, lanes), are after so much ``time``."""
        ticks = stored(jnp.minimum(time * self.fastest / _TICK, self.settled))
        here = demes[:, None] == jnp.arange(len(self.generator))[:, None]

        def take_power(doubling: Array, laws: Array) -> Array:
            whole = jnp.floor(ticks * _power(-doubling))
            odd, moves = stored((whole - 2 * jnp.floor(whole / 2), row(self.powers, doubling)))
            return stored(jnp.where(odd[:, None] > 0, _product(laws, moves), laws))

        laws = _series(here.astype(np.float32), self.generator, (ticks - jnp.floor(ticks))[:, None])
        doublings = largest(lax.bitcast_convert_type(ticks, np.int32) >> 23) - 126
        laws = lax.fori_loop(
            np.int32(0), (doublings + 1) // 2, lambda i, laws: take_power(2 * i + 1, take_power(2 * i, laws)), laws
        )
        return stored(category(laws.swapaxes(0, 1), shares))


def _series(laws: Array, generator: Array, ticks: Array | float) -> Array:
    total = laws = stored(laws)
    for order in range(_TERMS, 0, -1):
        total = stored(laws + _product(total, generator) * (ticks / order))
    return total


def _power(exponent: Array) -> Array:
    """Of two, exactly."""
    return lax.bitcast_convert_type((exponent + 127) << 23, np.float32)


def _product(left: Array, right: Array) -> Array:
    return reduce(jnp.add, (left[:, k, None] * right[k] for k in range(len(right))))
