"""The expected number of edges of each size in each epoch."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.splitting import split_law

LIFT = 2.0**300  # in a balanced tree of 1,024 leaves, the largest classes are as rare as the least float


@lru_cache(maxsize=24)
def lifted_edges(n: int, folded: bool, *betas: float) -> NDArray:
    """E[F[k, j]] × ``LIFT``, at [k - 2, j]. ``betas`` are for epochs 2, 3, ..., and the last serves the rest."""
    sizes = np.arange(n + 1)
    laws = [2 * split_law(beta, n) for beta in betas]
    edges = np.zeros((n, n + 1))
    edges[0, n] = LIFT
    for k in range(1, n):
        daughters = laws[min(k, len(laws)) - 1]
        top = n - k + 2  # no block is this large
        splitting = edges[k - 1, :top] * ((sizes[:top] - 1) / (n - k))
        edges[k, : top - 1] = (edges[k - 1, :top] - splitting + splitting @ daughters[:top, :top])[:-1]
    return edges[1:] + edges[1:, ::-1] * (2 * sizes < n) if folded else edges[1:]
