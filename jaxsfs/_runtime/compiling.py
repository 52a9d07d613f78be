"""``jit`` for kernels whose time goes into arithmetic on whole vectors."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

import jax
from jax import lax

Arrays = TypeVar("Arrays")

_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_enable_fast_min_max": True,  # a minimum or maximum need not pass NaN on
}
_UNWANTED_PASSES = (
    "cpu-parallel-task-assigner",  # hands halves of tiny kernels to other threads, which have jobs of their own
    "cse_barrier_expander",  # undoes ``stored`` before kernels are fused
    "small-while-loop-hoisting",  # cannot compile ``stored``
    "tree_reduction_rewriter",  # makes three kernels, one of them scalar, of each loop's test
)


def wide_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Let a CPU use its widest vectors, and honour ``stored``. A GPU is unaffected."""
    # Asking for the backend starts it, which an import must not. A plain function also reaches a cluster by its name.
    compiled = cache(lambda: jax.jit(function, compiler_options=_compiler_options(), **options))
    return wraps(function)(lambda *args, **keywords: compiled()(*args, **keywords))


@cache
def _compiler_options() -> dict[str, Any] | None:
    if jax.default_backend() != "cpu":
        return None
    options: dict[str, Any] = {**_CPU_OPTIONS, "xla_disable_hlo_passes": ",".join(_UNWANTED_PASSES)}
    try:  # XLA does not promise these names, and without them the same results only come more slowly
        jax.jit(lambda n: lax.fori_loop(0, n, lambda i, x: stored(x + i) * i, n)).lower(1).compile(options)
    except jax.errors.JaxRuntimeError:
        return _CPU_OPTIONS
    return options


def stored(arrays: Arrays) -> Arrays:
    """Compute these once. A CPU kernel has one output, so XLA would repeat the work in each that uses them."""
    return jax.tree.map(lax.optimization_barrier, arrays)
