"""Reasons to doubt a result, in words."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.estimator import Estimator

_LEAST_ESS = 10


def data_doubts(spectra: Spectra) -> list[str]:
    """What in the data contradicts the model."""
    if not spectra.four_gamete_failures:
        return []
    return [
        f"{len(spectra.four_gamete_failures):,} of {len(spectra):,} loci fail the four-gamete test. The model "
        "gives each locus one tree, so recombination or repeated mutation there biases the results, beta most."
    ]


def error_doubts(estimator: Estimator, se: float, locus_variance: NDArray | None = None) -> list[str]:
    """Whether the Monte Carlo error is larger than asked for, or itself uncertain."""
    doubts = []
    if estimator.precision.particles is None and se > 1.1 * estimator.error:
        doubts.append(
            f"The standard error is {se:.2g}: the most particles allowed did not reach {estimator.error:.2g}."
        )
    poor = 0 if locus_variance is None else np.count_nonzero(locus_variance[estimator.inverse] > 1 / _LEAST_ESS)
    if poor:
        advice = "the filter" if estimator.precision.sampler == "paper" else "more particles"
        doubts.append(
            f"At {poor:,} of {len(estimator.inverse):,} loci the effective sample size is below {_LEAST_ESS}, so "
            f"the log-likelihood may be too low by much more than its standard error. Use {advice}."
        )
    return doubts
