"""Seeds to JAX keys, without importing JAX until a key is wanted."""

from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import require_count

if TYPE_CHECKING:
    import jax

type Seed = int | jax.Array


def seed_words(seed: Any) -> NDArray[np.uint32]:
    """The two words of the key for an integer or a typed JAX key."""
    if not isinstance(seed, Number):
        import jax

        if isinstance(seed, jax.Array) and jax.dtypes.issubdtype(seed.dtype, jax.dtypes.prng_key):
            return np.asarray(jax.random.key_data(seed)).ravel()[-2:]
    return np.array([0, require_count("seed", seed, 0, 2**32 - 1)], np.uint32)


def key_of(words: Any) -> "jax.Array":
    """The typed key with these two words, which may be traced."""
    import jax

    return jax.random.wrap_key_data(words, impl="threefry2x32")


def as_key(seed: Seed) -> "jax.Array":
    """Accept an integer below 2**32 or a typed JAX key."""
    return key_of(seed_words(seed))
