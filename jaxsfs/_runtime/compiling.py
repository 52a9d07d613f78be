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
    # The first would undo ``stored`` before kernels are fused. The second hands halves of tiny kernels to other
    # threads, which are busy with jobs of their own.
    "xla_disable_hlo_passes": "cse_barrier_expander,cpu-parallel-task-assigner",
}


def wide_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Let a CPU use its widest vectors, and honour ``stored``. A GPU is unaffected."""

    @cache
    def compiled() -> Any:  # asking for the backend starts it, which an import must not
        cpu = _CPU_OPTIONS if jax.default_backend() == "cpu" else None
        return jax.jit(function, compiler_options=cpu, **options)

    return wraps(function)(lambda *args, **keywords: compiled()(*args, **keywords))


def stored(arrays: Arrays) -> Arrays:
    """Compute these once. A CPU kernel has one output, so XLA would repeat the work in each that uses them."""
    return jax.tree.map(lax.optimization_barrier, arrays)
