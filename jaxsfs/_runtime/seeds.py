"""Seeds to JAX keys."""

import jax

from jaxsfs._runtime.errors import require_count

Seed = int | jax.Array


def as_key(seed: Seed) -> jax.Array:
    """Accept an integer or a typed JAX key. Integers stay below 2**32, so the float mode cannot alter them."""
    if isinstance(seed, jax.Array) and jax.dtypes.issubdtype(seed.dtype, jax.dtypes.prng_key):
        return seed
    return jax.random.key(require_count("seed", seed, 0, 2**32 - 1))  # type: ignore[arg-type]
