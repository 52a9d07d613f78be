"""The composite likelihood, which takes every site as unlinked, as an objective.

Recombination leaves its estimates unbiased. Its intervals are widened by how much blocks of loci disagree.
"""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from jaxsfs.data.unlinked import Data
from jaxsfs.inference.fitting.dependence import SiteDependence, Spread, Terms
from jaxsfs.inference.fitting.objective import Ends, Objective
from jaxsfs.inference.fitting.space import Space
from jaxsfs.inference.results import DROP
from jaxsfs.likelihood.expected import Field
from jaxsfs.models.parameters import Model

_SLIGHT_GROWTH = 0.05


def drops_between(higher: Model, lower: Model, discount: float = 0.0) -> Terms:
    """Each locus's composite log-likelihood under one model less that under another, with a ``discount`` on the part
    that is due to the total number of sites."""

    def logliks(field: Field, model: Model, factor: float) -> NDArray:
        values = model.values | {"theta": model.theta * factor}
        whole = field.logliks(model.form, values)
        if not discount:
            return whole
        expected = field.scales * field.means(model.form, values).sum(axis=1)[field.kind]
        return whole - discount * (field.sites * np.log(expected.sum()) - expected)

    return lambda field, factor: logliks(field, higher, factor) - logliks(field, lower, factor)


class Leaning(NamedTuple):
    """A score test of growth, and how far linkage inflates the variance of the spectrum's shape."""

    z: float
    inflation: Spread


def towards_growth(field: Field, dependence: SiteDependence, beta: float) -> Leaning:
    """How far the spectrum leans from constant size to growth."""

    @cache
    def leanings(field: Field) -> tuple[NDArray, NDArray]:
        models = (Model(1, growth, beta) for growth in (0, _SLIGHT_GROWTH))
        means = [field.means(model.form, model.values) for model in models]
        constant, growing = (own / own.sum(axis=1, keepdims=True) for own in means)
        scores = np.log((growing + 1e-300) / (constant + 1e-300))
        scores -= (constant * scores).sum(axis=1, keepdims=True)
        counts = field.spectra.counts[:, : scores.shape[1]]
        return np.einsum("ij,ij->i", counts, scores[field.kind]), (constant * scores**2).sum(axis=1)[field.kind]

    unlinked = max(float(field.sites @ leanings(field)[1]), 1e-12)
    variance, freedom = dependence.spread(lambda field, _: leanings(field)[0])
    variance = max(variance, unlinked)
    return Leaning(leanings(field)[0].sum() / variance**0.5, Spread(variance / unlinked, freedom))


def inflation_of_total(field: Field, dependence: SiteDependence) -> Spread:
    """How far linkage and uneven rates inflate the variance of the number of sites."""
    variance, freedom = dependence.spread(lambda own, _: own.sites - own.scales * own.sites.sum() / own.scales.sum())
    return Spread(max(variance / max(field.sites.sum(), 1), 1), freedom)


class CompositeObjective(Objective):
    """``weights`` says how often each locus counts."""

    curvature_step = 1e-3

    def __init__(self, space: Space, start: NDArray, data: Data, field: Field, weights: NDArray | None = None) -> None:
        super().__init__(space, start)
        self.data, self.field, self.weights = data, field, np.ones(len(field.kind)) if weights is None else weights
        self.counts, self.discount, self.least_inflation = field.pooled(weights), 0.0, 1.0
        self.exposure = np.bincount(field.kind, self.weights * field.scales)[:, None]

    def loglik(self, point: NDArray) -> float:
        """Less a constant that keeps it small, so that differences keep their digits."""
        values = self.space.values(point)
        means = self.field.means(self.space.form, values)
        shares = xlogy(self.counts, means * self.exposure / np.maximum(self.counts, 1e-100)) + self.counts
        whole = float(shares.sum() + self.weights @ self.field.log_quiet(means, values)) - self.penalty(point)
        sites, expected = self.counts.sum(), np.sum(means * self.exposure)
        return whole - self.discount * float(xlogy(sites, expected / max(sites, 1e-100)) + sites - expected)

    def balance(self) -> None:
        """Weigh the total number of sites against the spectrum's shape by how far linkage inflates each.

        The total is inflated far more. That leaves the peak where it is, since θ can match the total. But one factor
        could not widen an interval for both, least of all where a bound keeps the history from following θ.
        """
        beta = self.space.values(self.peak)["beta"]
        self.least_inflation = towards_growth(self.field, self.dependence, beta).inflation.variance
        if "theta" in self.space.axes and not self.space.chosen[0] and self.field.spectra.invariant_kept:
            self.discount = max(1 - self.least_inflation / inflation_of_total(self.field, self.dependence).variance, 0)
            self.forget()
            self._frame = None

    def penalty(self, point: NDArray) -> float:
        return self.space.form.family.penalty(self.space.values(point))

    def at_peak(self, ends: Ends) -> tuple[float, float, list[str]]:
        return float(self.field.logliks(self.space.form, self.space.values(self.peak)).sum()), 0.0, []

    def reweighted(self, weights: NDArray) -> "CompositeObjective":
        return self._lend_frame(CompositeObjective(self.space, self.peak, self.data, self.field, weights))

    @cached_property
    def dependence(self) -> SiteDependence:
        return SiteDependence(self.data, self.field, self.space.model(self.peak))

    def needed_drop(self, point: NDArray) -> float:
        return DROP * self.inflation(self.space.model(point), self.discount)

    def inflation(self, other: Model, discount: float = 0.0) -> float:
        """The factor on a drop from the peak towards another model, for it to mean what a true likelihood's does.

        A true likelihood's drop has a variance of twice itself. The factor is the excess over that, with Student's.
        """
        terms = cache(drops_between(self.space.model(self.peak), other, discount))
        spread, drop = self.dependence.spread(terms), abs(terms(self.field, 1.0).sum())
        return Spread(max(spread.variance / (2 * max(drop, DROP / 2)), self.least_inflation), spread.freedom).widening

    def _measure(self, point: NDArray) -> tuple[float, NDArray]:
        return (here := self.loglik(point)), self.slope_of(self.loglik, point, 1e-7, here)
