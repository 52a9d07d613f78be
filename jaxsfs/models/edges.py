"""The expected number of edges of each size in each epoch."""

from functools import lru_cache
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.arrays import Array, loop
from jaxsfs.models.splitting import split_law

LIFT = 2.0**300  # in a balanced tree of 1,024 leaves, the largest classes are as rare as the least float


def expected_edges(n: Array, laws: Array, start: float, xp: ModuleType = np) -> Array:
    """E[F[k, j]] × ``start``, at [k, j]; 0 outside epochs 2..n. With JAX, ``n`` may be traced.

    ``laws`` are from ``split_law``, for epochs 2, 3, ..., and the last serves the rest.
    """
    width = laws.shape[-1]
    sizes = np.arange(width)

    def split(edges: Array, k: Array) -> tuple[Array, Array]:
        top = max(n - k + 2, 0) if xp is np else width  # no block is this large
        splitting = edges * (sizes - 1) / xp.maximum(n - k, 1)
        born = 2 * splitting[:top] @ laws[xp.minimum(k, len(laws)) - 1][:top]
        edges = xp.where((k < n) & (sizes <= n - k), edges - splitting + born, 0)
        return edges, edges

    root = xp.where(sizes == n, start, 0).astype(laws.dtype)
    return xp.pad(loop(split, root, sizes[1:-1], xp), ((2, 0), (0, 0)))


@lru_cache(maxsize=24)
def lifted_edges(n: int, folded: bool, *betas: float) -> NDArray:
    """E[F[k, j]] × ``LIFT``, at [k - 2, j], with β for each epoch as in ``expected_edges``."""
    edges = expected_edges(n, np.array([split_law(beta, n) for beta in betas]), LIFT)[2:]
    return edges + edges[:, ::-1] * (2 * np.arange(n + 1) < n) if folded else edges
