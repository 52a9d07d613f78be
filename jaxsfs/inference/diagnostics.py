"""Reasons to doubt a result, in words."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import Spectra
from jaxsfs.data.unlinked import Data
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.models.parameters import Form

_LEAST_ESS = 10


def fills_every_class(spectra: Spectra) -> bool:
    """Of a lone locus. One tree has edges of every size only if it is a comb, or nearly so."""
    if len(spectra) != 1:
        return False
    n = spectra.n[0]
    return n >= 10 and spectra.counts[0, : n // 2 if spectra.folded[0] else None].min() >= 10


def data_warnings(spectra: Spectra) -> list[str]:
    """What in the data contradicts the model."""
    warnings = []
    if fills_every_class(spectra):
        warnings.append(
            "Every frequency class has sites, as in a whole genome's spectrum, but this likelihood is that of one"
            " genealogy. If the sites are unlinked, pass --unlinked (read_unlinked in Python)."
        )
    if spectra.four_gamete_failures:
        warnings.append(
            f"{len(spectra.four_gamete_failures):,} of {len(spectra):,} loci fail the four-gamete test. The model "
            "gives each locus one tree, so recombination or repeated mutation there biases the results, beta most."
        )
    return warnings


def composite_warnings(data: Data) -> list[str]:
    """Whether nothing could show how far the sites are linked."""
    if isinstance(data, Spectra):
        return []
    return [
        "The intervals take the sites as independent, so linkage makes them too narrow. Given the sequences"
        " themselves, a fit allows for that."
    ]


def require_oriented(spectra: Spectra, form: Form) -> None:
    if "misorientation" in form.extras and spectra.folded.all():
        raise InputError("folded spectra are blind to misorientation; leave it out")


def error_warnings(estimator: Estimator, se: float, locus_variance: NDArray | None = None) -> list[str]:
    """Whether the Monte Carlo error is larger than asked for, or itself uncertain."""
    warnings = []
    if estimator.precision.particles is None and se > 1.1 * estimator.error:
        warnings.append(
            f"The standard error is {se:.2g}: the most particles allowed did not reach {estimator.error:.2g}."
        )
    poor = 0 if locus_variance is None else np.count_nonzero(locus_variance[estimator.inverse] > 1 / _LEAST_ESS)
    if poor:
        advice = "the filter" if estimator.precision.sampler == "paper" else "more particles"
        warnings.append(
            f"At {poor:,} of {len(estimator.inverse):,} loci the effective sample size is below {_LEAST_ESS}, so "
            f"the log-likelihood may be too low by much more than its standard error. Use {advice}."
        )
    return warnings
