"""``jit`` for kernels whose time goes into arithmetic on whole vectors."""

from collections.abc import Callable
from typing import Any

import jax


def wide_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Let a CPU use its widest vectors, and a minimum and maximum that need not pass NaN on. A GPU is unaffected."""
    cpu = {"xla_cpu_prefer_vector_width": 512, "xla_cpu_enable_fast_min_max": True}
    return jax.jit(function, compiler_options=cpu, **options)
