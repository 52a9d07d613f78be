"""Random numbers addressed by where they are used, so that a later pass can draw the same ones again."""

import math
from enum import IntEnum
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsfs._runtime.draws import threefry, to_uniform

BLOCK = 9  # draws in one kernel


class Use(IntEnum):
    WAIT = 0
    PARENT = 1
    MOVE = 2
    TILT = 3
    PIECE = 4
    LEVEL = 5
    BRANCH = 6
    RETURN = 7
    READ = 8
    KEEP = 9
    DOUBLE = 10


class Stream(NamedTuple):
    """Uniforms for every lane, by index. An address holds a use, a step below 2**10 and a lane below 2**18."""

    key: Array
    address: Array

    @classmethod
    def of(cls, key: Array, use: Use, shape: tuple[int, ...], step: ArrayLike = 0) -> "Stream":
        lanes = lax.iota(np.uint32, math.prod(shape)).reshape(shape)
        return cls(key, lanes + (jnp.uint32(step) << 18) + np.uint32(use << 28))

    def pair(self, index: ArrayLike) -> tuple[Array, Array]:
        first, second = threefry(self.key, self.address, index)
        return to_uniform(first), to_uniform(second)

    def block(self, start: ArrayLike) -> list[Array]:
        """The uniforms at ``BLOCK`` indices from ``start``, which is a multiple of that.

        These are most of all draws, so each takes only 21 bits: a probability is right to 2.4e-7.
        """
        words = []
        for offset in range(0, BLOCK, 3):
            first, second = threefry(self.key, self.address, jnp.uint32(start) + np.uint32(offset))
            words += [first, second, (first << 21) | ((second & 0x7FF) << 10)]
        return [to_uniform(word, 21) for word in words]
