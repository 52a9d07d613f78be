"""Whether loci differ in their rates of mutation, where a model has no parameter for that."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.expected import Field
from jaxsfs.models import kinds
from jaxsfs.models.parameters import Model


class RateSpread(NamedTuple):
    """Whether equal rates are rejected at the 5% level, and the gamma shape that matches the variance of the counts."""

    significant: bool
    shape: float


def rate_spread(spectra: Spectra, model: Model) -> RateSpread:
    """From how far the numbers of sites vary beyond what mutation on single genealogies explains."""
    field, form, values = Field(spectra), model.form, model.values
    if (loci := len(field.sites)) < 2 or field.spectra.thinned:
        return RateSpread(False, np.inf)
    field.match_lengths(form, values)
    expected = field.scales * field.means(form, values).sum(axis=1)[field.kind]
    variable = np.exp(field.log_variable(expected, values))
    mean, pairs = expected / variable, expected**2 * (1 + field.length_spread[field.kind]) / variable  # S and S(S - 1)
    excess = (field.sites - mean) ** 2 / (pairs + mean - mean**2) - 1
    significant = excess.mean() > stdtrit(loci - 1, 0.95) * excess.std(ddof=1) / loci**0.5
    variance = np.sum(field.sites * (field.sites - 1.0)) / pairs.sum() - 1
    return RateSpread(bool(significant), float(np.clip(1 / max(variance, 1e-9), *kinds.SHAPE.bounds)))
