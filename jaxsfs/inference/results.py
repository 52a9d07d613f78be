"""What ``loglik`` and ``scan`` return."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.parameters import Model

DROP = 1.920729  # from the peak to a 95% interval's end: half the 95% point of χ² with one degree of freedom


@dataclass(frozen=True, eq=False)
class Loglik:
    """The log-likelihood of a data set at one point.

    Attributes
    ----------
    loglik, se
        The total over loci and its Monte Carlo standard error.
    locus_loglik, locus_se
        The same for each locus, in input order. Identical loci share one estimate.
    locus_ess
        Each locus's effective sample size; infinite where the value is exact.
    locus_particles
        The particles behind each estimate; 0 where the value is exact.
    warnings
        Reasons to doubt the result.
    likelihood
        "full" or "composite".
    """

    model: Model
    loglik: float
    se: float
    locus_loglik: NDArray[np.float64]
    locus_se: NDArray[np.float64]
    locus_ess: NDArray[np.float64]
    locus_particles: NDArray[np.int64]
    warnings: Sequence[str] = ()
    likelihood: str = "full"


@dataclass(frozen=True, eq=False)
class Scan:
    """The log-likelihood on a grid.

    Attributes
    ----------
    theta, growth, beta
        The grid's axes.
    loglik, se
        Shape (theta, growth, beta): the total over loci and its Monte Carlo standard error.
    best
        The highest point, with ``best_loglik`` and ``best_se``.
    warnings
        Reasons to doubt the result, such as a best point on the grid's edge.
    likelihood, notes
        As in ``Fit``.
    """

    theta: NDArray[np.float64]
    growth: NDArray[np.float64]
    beta: NDArray[np.float64]
    loglik: NDArray[np.float64]
    se: NDArray[np.float64]
    best: Model
    best_loglik: float
    best_se: float
    warnings: Sequence[str] = ()
    likelihood: str = "full"
    notes: Sequence[str] = ()
