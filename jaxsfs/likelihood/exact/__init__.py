"""Exact likelihoods of small loci, in NumPy alone so that nothing is compiled."""

from jaxsfs.likelihood.exact.rare import log_variable
from jaxsfs.likelihood.exact.solver import (
    exact_grid,
    exact_grid_seconds,
    exact_logliks,
    exact_seconds,
    require_solvable,
    solvable,
)

__all__ = [
    "exact_grid",
    "exact_grid_seconds",
    "exact_logliks",
    "exact_seconds",
    "log_variable",
    "require_solvable",
    "solvable",
]
