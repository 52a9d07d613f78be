"""Likelihood-ratio tests and AIC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed
from jaxsfs.data.spectra import Spectra
from jaxsfs.data.unlinked import rows_of
from jaxsfs.inference.fitting.composite import CompositeObjective
from jaxsfs.inference.fitting.fitted import Fit, Rival
from jaxsfs.inference.fitting.maximum import fit_in
from jaxsfs.inference.results import DROP
from jaxsfs.likelihood.general import GeneralEstimator
from jaxsfs.likelihood.pool import Pool
from jaxsfs.models.parameters import require_known

_ERROR = 0.1  # of a difference in log-likelihood near a test's threshold
_MOST_ROUNDS = 8


@dataclass(frozen=True)
class Comparison:
    """Each fit against the one with the least AIC.

    Attributes
    ----------
    best
        That fit's position.
    delta_aic, se
        Each fit's AIC less the best's, and its Monte Carlo standard error.
    weights
        Akaike's weights, which add up to 1.
    """

    best: int
    delta_aic: list[float]
    se: list[float]
    weights: list[float]

    def rivals(self, fits: Mapping[str, Fit]) -> dict[str, Rival]:
        """A row for each of the compared fits, which are given by name and in their order."""
        rows = zip(fits.items(), self.delta_aic, self.se, self.weights, strict=True)
        return {name: Rival(fit.estimates, *row) for (name, fit), *row in rows}


@dataclass(frozen=True)
class RatioTest:
    """A likelihood-ratio test.

    Attributes
    ----------
    statistic, se
        Twice the loss in log-likelihood under the ``null``, and its Monte Carlo standard error.
    df, on_boundary
        How many parameters were fixed, and how many of those at a limit of their range.
    null
        The fit with those values, which has no intervals.
    """

    statistic: float
    se: float
    df: int
    on_boundary: int
    p_value: float
    null: Fit


def compare(fits: Sequence[Fit], *, seed: Seed = 0) -> Comparison:
    """Rank any fits of the same data by AIC. They share particles, so most of the Monte Carlo error cancels.

    Composite likelihoods are first divided by how far linkage inflates their differences, as in quasi-AIC.
    """
    if len(fits) < 2:
        raise InputError("give at least two fits to compare")
    first = fits[0].origin
    for other in (result.origin for result in fits[1:]):
        if other.composite != first.composite or not _same(rows_of(first.data), rows_of(other.data)):
            raise InputError("fits can be compared only on the same data, with the same likelihood")
    logliks, variances = _shared_logliks(fits, seed)
    if isinstance(objective := (highest := fits[int(logliks.argmax())]).objective, CompositeObjective):
        # Linked sites overstate every gain. Of the factors between these models, the largest is the safe one.
        logliks = logliks / max((objective.inflation(own.model) for own in fits if own is not highest), default=1)
    criteria = 2 * np.array([len(result.estimates) for result in fits]) - 2 * logliks
    best, odds = int(criteria.argmin()), np.exp((criteria.min() - criteria) / 2)
    errors = 2 * np.sqrt(variances[best])
    return Comparison(best, (criteria - criteria.min()).tolist(), errors.tolist(), (odds / odds.sum()).tolist())


def ratio_test(fit: Fit, *, seed: Seed = 0, **null: float) -> RatioTest:
    """Test values of some estimated parameters, as in ``ratio_test(fit, beta=0)``.

    A value at the limit of its range, such as growth 0, has a mixture of χ² laws for its reference. That fails where
    the null leaves another parameter without meaning, as a bottleneck of size 1 does its times.
    """
    space = fit.origin.space
    require_known(space.form, null)
    if not null or not set(null) <= set(fit.estimates):
        raise InputError(f"a test needs values for some of the estimated parameters: {', '.join(fit.estimates)}")
    restricted = fit_in(fit.origin._replace(space=space.fixing(null)), intervals=False)
    on_boundary = sum(value in space.bounds[space.axes[name]] for name, value in null.items())
    penalty = space.form.family.penalty(fit.model.values) - space.form.family.penalty(restricted.model.values)
    if isinstance(objective := fit.objective, CompositeObjective):
        excess = objective.inflation(restricted.model)
        lower = objective.field.logliks(space.form, restricted.model.values).sum()
        loss, variance = (fit.loglik - lower - penalty) / excess, 0.0  # as in the intervals
    else:
        logliks, variances = _shared_logliks([fit, restricted], seed)
        loss, variance = logliks[0] - logliks[1] - penalty, variances[0, 1]
    statistic, inside = max(2 * float(loss), 0), np.arange(on_boundary + 1)
    tails = special.chdtrc(np.maximum(len(null) - on_boundary + inside, 1e-300), statistic)
    p_value = float(special.comb(on_boundary, inside) @ tails / 2**on_boundary) if statistic > 0 else 1.0
    return RatioTest(statistic, 2 * float(variance) ** 0.5, len(null), on_boundary, p_value, restricted)


def _same(a: Spectra, b: Spectra) -> bool:
    fields = ("counts", "n", "folded", "theta_scales", "omitted", "invariant_kept", "thinned")
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for name in fields)


def _shared_logliks(fits: Sequence[Fit], seed: Seed) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihoods up to a constant, and the variance of each pair's difference."""
    logliks, errors = np.array([(result.loglik, result.se) for result in fits]).T
    variances, gaps = (errors[:, None] ** 2 + errors**2) * (1 - np.eye(len(fits))), np.abs(logliks[:, None] - logliks)
    # Far from any threshold, a difference needs only its leading digits.
    if (np.sqrt(variances) <= _ERROR * np.maximum(gaps / (2 * DROP), 1)).all():
        return logliks, variances
    data, _, _, _, precision = fits[0].origin
    assert isinstance(data, Spectra)
    precision = replace(precision, sampler="filter", seed=seed)
    pool = Pool(GeneralEstimator(data, precision, 1, fits[0].model))
    for _ in range(_MOST_ROUNDS):
        for result in fits:
            pool.add(result.model)
        readings = [pool.read(result.model.form, result.model.values) for result in fits]
        logliks = np.array([reading.loglik for reading in readings])
        variances = np.array([[a.variance_from(b, trust_runs=True) for a in readings] for b in readings])
        allowed = _ERROR * np.maximum(np.abs(logliks[:, None] - logliks), 1)
        if (np.sqrt(variances) <= allowed).all() or pool.is_full:
            break
    return logliks, variances
