"""The arguments that the core's functions share."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsfs._runtime.errors import InputError
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form, require_known

Given = Mapping[str, ArrayLike] | None


def merged(form: Form, defaults: Values, given: Given) -> dict[str, Array]:
    """Every parameter as a scalar of the float mode's type."""
    require_known(form, given or {})
    values = {name: jnp.asarray(value, float) for name, value in {**defaults, **(given or {})}.items()}
    for name, value in values.items():
        if value.ndim:
            raise InputError(f"{name} must be one number, not an array of shape {value.shape}; use jax.vmap for many")
    return values


def words_of(key: Array) -> Array:
    """Two random words from a key of any kind, which our own generator takes as its key."""
    if not isinstance(key, jax.Array):
        raise InputError(f"the first argument is a key, such as jax.random.key(0), not {str(key)[:40]}")
    return jax.random.bits(key, (2,), jnp.uint32)
