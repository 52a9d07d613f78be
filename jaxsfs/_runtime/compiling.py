"""``jit`` for kernels whose time goes into arithmetic on whole vectors."""

from collections.abc import Callable
from typing import Any

import jax


def wide_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Let a CPU use its widest vectors; XLA stops at 256 bits by default. Other devices ignore this."""
    return jax.jit(function, compiler_options={"xla_cpu_prefer_vector_width": 512}, **options)
