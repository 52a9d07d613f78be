"""``jit`` for kernels, with the options that suit a CPU. A GPU is unaffected."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

import jax
from jax import lax

from jaxsfs._runtime import backend

Options = dict[str, Any]

_CPU_OPTIONS: Options = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 1,  # still vectorised; unrolling costs compile time, and speed too
}
_UNWANTED_PASSES = (
    "cpu-parallel-task-assigner",  # hands halves of tiny kernels to other threads, which have jobs of their own
    "cse_barrier_expander",  # undoes ``stored`` before kernels are fused
    "small-while-loop-hoisting",  # cannot compile ``stored``
    "tree_reduction_rewriter",  # makes three kernels, one of them scalar, of each loop's test
)


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """``jit``, as a plain function, which reaches a cluster's workers by its name and so is compiled there once."""
    return _jit(function, _plain_options, options)


def wide_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """``compiled`` for arithmetic on whole vectors. It honours ``stored``, and a maximum need not pass NaN on."""
    return _jit(function, _wide_options, options)


@contextmanager
def full_precision() -> Iterator[None]:
    """Allow float64, and keep a GPU from rounding matrix products, which here also count and add up."""
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield


def stored[Arrays](arrays: Arrays) -> Arrays:
    """Compute these once. A CPU kernel has one output, so XLA would repeat the work in each that uses them."""
    return jax.tree.map(lax.optimization_barrier, arrays)


def _jit(function: Callable[..., Any], for_cpu: Callable[[], Options], options: Options) -> Callable[..., Any]:
    # Asking for the backend starts it, which an import must not.
    kernel = cache(lambda: jax.jit(function, compiler_options=backend.compiler_options(for_cpu), **options))

    @wraps(function)
    def plain(*args: Any, **keywords: Any) -> Any:
        # Only the outermost compilation takes options, so inside a caller's this is an ordinary function.
        traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((args, keywords)))
        return (function if traced else kernel())(*args, **keywords)

    plain.kernel = kernel  # type: ignore[attr-defined]
    return plain


def _plain_options() -> Options:
    return _CPU_OPTIONS


@cache
def _wide_options() -> Options:
    passes: Options = {"xla_cpu_enable_fast_min_max": True, "xla_disable_hlo_passes": ",".join(_UNWANTED_PASSES)}
    try:  # XLA does not promise these names, and without them the same results come far more slowly
        jax.jit(lambda n: lax.fori_loop(0, n, lambda i, x: stored(x + i) * i, n)).lower(1).compile(passes)
    except jax.errors.JaxRuntimeError:
        return _CPU_OPTIONS
    return _CPU_OPTIONS | passes
