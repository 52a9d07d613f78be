"""Float64 inside a function, whatever the caller's float mode.

JAX lowers and batches a program in the mode of its outermost transformation, which would break or round the samplers'
float64. Exporting lowers a function at once, in its own mode, and the caller's program then embeds the result.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax import Array

from jaxsfs._runtime.compiling import full_precision


def in_float64(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it on pytrees of arrays. The results have the caller's precision, and no gradient."""
    arguments = jax.lax.stop_gradient(arguments)
    if jax.enable_x64.value:
        with full_precision():
            return function(*arguments)

    def widened(*arguments: Any) -> Any:
        wide = jax.tree.map(lambda array: array.astype(float) if array.dtype.kind == "f" else array, arguments)
        return jax.tree.map(_narrowed, function(*wide))

    @jax.custom_batching.custom_vmap
    def call(*arguments: Any) -> Any:
        shapes = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype), arguments)
        with full_precision():
            exported = jax.export.export(jax.jit(widened))(*shapes)
        return exported.call(*arguments)

    @call.def_vmap
    def batched(_: int, mapped: Any, *arguments: Any) -> tuple[Any, Any]:
        axes = jax.tree.map(lambda is_mapped: 0 if is_mapped else None, tuple(mapped))
        results = in_float64(jax.vmap(function, axes), *arguments)
        return results, jax.tree.map(lambda _: True, results)

    return call(*arguments)


def _narrowed(array: Array) -> Array:
    return array.astype(f"{array.dtype.kind}4") if array.dtype.itemsize > 4 else array
