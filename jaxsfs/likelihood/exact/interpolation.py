"""Polynomial interpolation in log μ, so that many values of μ cost no more than a few."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_NATS = 26.0  # of accuracy
_STRIP = 2.0  # log-likelihoods are analytic at least this far from the real axis of log μ
_CHUNK = 8_192


def nodes_for(x: NDArray) -> NDArray:
    """Chebyshev nodes over the range of ``x``, or its distinct values if those are no more."""
    distinct = np.unique(x)
    middle, half = (distinct[-1] + distinct[0]) / 2, (distinct[-1] - distinct[0]) / 2
    count = int(_NATS / np.arcsinh(_STRIP / max(half, 1e-300))) + 1
    if len(distinct) <= count:
        return distinct
    return middle - half * np.cos(np.pi * (np.arange(count) + 0.5) / count)


def bases(nodes: NDArray, x: NDArray) -> Iterator[tuple[slice, NDArray]]:
    """Yield slices of ``x``, each with the matrix that takes values at the nodes to values there."""
    log_gaps = np.log(np.abs(nodes[:, None] - nodes) + np.eye(len(nodes))).sum(axis=1)
    barycentric = (-1) ** np.arange(len(nodes)) * np.exp(log_gaps.min() - log_gaps)
    for start in range(0, len(x), _CHUNK):
        part = slice(start, start + _CHUNK)
        gaps = x[part, None] - nodes
        hits = gaps == 0
        terms = np.where(hits.any(axis=1, keepdims=True), hits, barycentric / (gaps + hits))
        yield part, terms / terms.sum(axis=1, keepdims=True)
