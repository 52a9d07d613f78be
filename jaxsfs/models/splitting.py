"""Aldous's β-splitting law of tree shapes.

A block of m leaves splits into x and m - x with probability f(x) f(m - x) / Z(m), for x = 1..m - 1, where
f(x) = Γ(x + β + 1) / x!. The functions take NumPy or JAX values of β and return the same kind.
"""

from types import ModuleType
from typing import Any

import numpy as np

from jaxsfs.models.arrays import Array


def log_split_factors(beta: Any, size: int, xp: ModuleType = np) -> tuple[Array, Array]:
    """Return log f and log Z for blocks of 0..``size`` leaves; entries that no split uses are 0.

    f is rescaled by a constant and a geometric factor, which cancel in the law and keep large β accurate.
    """
    leaves = xp.arange(size + 1)
    steps = xp.log((xp.maximum(leaves, 2) + beta) / (xp.maximum(leaves, 2) * (3 + beta) / 3))
    log_f = xp.cumsum(xp.where(leaves >= 2, steps, 0))
    pairs = _log_pairs(log_f, xp)
    top = xp.where(leaves >= 2, pairs.max(axis=1), 0)
    total = xp.exp(pairs - top[:, None]).sum(axis=1)
    return log_f, top + xp.log(xp.where(leaves >= 2, total, 1))


def split_law(beta: Any, size: int, xp: ModuleType = np) -> Array:
    """Return ``law[m, x]``, shape (size + 1, size + 1): the chance that m splits into x and m - x, in order."""
    return xp.exp(log_split_law(beta, size, xp))


def log_split_law(beta: Any, size: int, xp: ModuleType = np) -> Array:
    """The log of ``split_law``, which stays finite where a lopsided split is too rare for a float."""
    log_f, log_z = log_split_factors(beta, size, xp)
    return _log_pairs(log_f, xp) - log_z[:, None]


def _log_pairs(log_f: Array, xp: ModuleType) -> Array:
    left = xp.arange(len(log_f))
    right = left[:, None] - left
    return xp.where((left > 0) & (right > 0), log_f + log_f[xp.maximum(right, 0)], -xp.inf)
