"""Whether the fitted model reproduces the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from jaxsfs._runtime.seeds import Seed, seed_words
from jaxsfs.data.spectra import LEAST_BLOCKS, Spectra
from jaxsfs.data.unlinked import rows_of
from jaxsfs.inference.fitting.composite import CompositeObjective
from jaxsfs.inference.fitting.dependence import SiteDependence, blocks_of
from jaxsfs.inference.fitting.fitted import Fit
from jaxsfs.likelihood.expected import Field
from jaxsfs.stats.spectra import FEATURES, locus_features

_SHAPES = {
    "singletons": "singletons",
    "doubletons": "doubletons",
    "common": "sites at frequencies from 25 to 75%",
    "frequent": "derived alleles above 75%",
}
_SPREADS = ("frequency classes in use", "variation in diversity between loci", "invariant loci")
_SIMULATED_LOCI, _QUICKLY_SIMULATED_LOCI, _MOST_CELLS = 100_000, 2_048, 20_000_000
_RESAMPLED, _FEW_LOCI = 4_000, 1_000


class Aspect(NamedTuple):
    """By how many standard deviations the data exceed the model, and the two-sided p of that."""

    z: float
    p: float


@dataclass(frozen=True, eq=False)
class Goodness:
    """A check of a fit. It is conservative, since the model was fitted to the same data.

    Attributes
    ----------
    p_value
        For all ``aspects`` together, by Bonferroni's rule. Its Monte Carlo error is ``p_se``.
    observed, expected, spread
        At j - 1: S_j summed over loci, and its mean and standard deviation under the model.
    """

    p_value: float
    p_se: float
    aspects: Mapping[str, Aspect]
    observed: NDArray[np.float64]
    expected: NDArray[np.float64]
    spread: NDArray[np.float64]

    def rejects_spectrum(self, level: float) -> bool:
        """Whether the shape of the pooled spectrum is at fault, which another history might mend."""
        return any(
            self.aspects[name].p * len(self.aspects) < level for name in _SHAPES.values() if name in self.aspects
        )

    @property
    def verdict(self) -> str:
        faults = [
            f"{'an excess' if a.z > 0 else 'a lack'} of {name}"
            for name, a in self.aspects.items()
            if a.p * len(self.aspects) < 0.05
        ]
        if not faults:
            return f"The model reproduces the data (p = {self.p_value:.2g})."
        return f"The model does not fit (p = {self.p_value:.1g}). The data have {'; '.join(faults)}."


def check_fit(fit: Fit, *, seed: Seed = 0) -> Goodness:
    """Compare the pooled spectrum, and how loci differ, with data simulated from the estimates.

    After a composite fit, which says nothing of how loci differ, only the pooled spectrum is compared.
    """
    return _against_means(fit) if fit.origin.composite else _against_simulations(fit, seed, _SIMULATED_LOCI)


def quick_check(fit: Fit) -> Goodness:
    """The check that every fit gets. With enough loci for blocks, it needs no simulation."""
    if fit.origin.composite or len(rows_of(fit.origin.data)) >= LEAST_BLOCKS:
        return _against_means(fit)
    return _against_simulations(fit, fit.origin.precision.seed, _QUICKLY_SIMULATED_LOCI)


def dependence_of(fit: Fit) -> tuple[Field, SiteDependence]:
    """The fit's loci pooled, and how far their sites are linked."""
    if isinstance(objective := fit.objective, CompositeObjective):
        return objective.field, objective.dependence
    field = Field(rows_of(fit.origin.data)).follow(fit.model)
    return field, SiteDependence(fit.origin.data, field, fit.model)


def _against_simulations(fit: Fit, seed: Seed, simulated: int) -> Goodness:
    from jaxsfs.simulation.spectra import simulate_like

    spectra, rng = rows_of(fit.origin.data), np.random.default_rng(seed_words(seed))
    loci, scales = len(spectra), spectra.theta_scales
    copies = max(min(simulated, _MOST_CELLS // spectra.counts.shape[1]) // loci, 4)
    rounds = -(-copies * spectra.counts.size // _MOST_CELLS)
    design = spectra[np.tile(np.arange(loci), -(-copies // rounds))]
    features, sums, squares = [], 0.0, 0.0
    for _ in range(rounds):
        counts = simulate_like(design, fit.model, seed=int(rng.integers(2**32))).counts
        features.append(locus_features(counts, design.n).reshape(-1, loci, len(FEATURES)))
        counts = counts.reshape(-1, *spectra.counts.shape).astype(float)
        sums, squares = sums + counts.sum(axis=0), squares + (counts**2).sum(axis=0)
    table = np.concatenate([locus_features(spectra.counts, spectra.n)[None], *features])  # the data come first
    copies, sites = len(table) - 1, table[..., 0]

    # Each aspect is taken net of the number of sites, which would otherwise drown it.
    usual = scales * np.mean(sites[1:] / scales)
    shapes = table[..., [FEATURES.index(name) for name in (*_SHAPES, "classes")]]
    spreads = np.stack([np.abs(np.sqrt(sites) - np.sqrt(usual)), sites == 0], axis=-1)
    terms = np.concatenate([_net(shapes, [sites, np.sqrt(sites)]), _net(spreads, [sites])], axis=-1)
    names = [*_SHAPES.values(), *_SPREADS]
    excess, variance = (
        terms[0].sum(axis=0) - terms[1:].mean(axis=0).sum(axis=0),
        terms[1:].var(axis=0, ddof=1).sum(axis=0),
    )
    z = excess / np.sqrt(variance * (1 + 1 / copies) + 1e-9)
    p = 2 * special.ndtr(-np.abs(z))
    if loci <= _FEW_LOCI:  # too few for a normal law
        totals = np.zeros((_RESAMPLED, len(z)))
        for locus in range(loci):
            totals += terms[1 + rng.integers(copies, size=_RESAMPLED), locus] - terms[0, locus]
        p = 2 * (np.minimum((totals >= -1e-9).sum(axis=0), (totals <= 1e-9).sum(axis=0)) + 1) / (_RESAMPLED + 1)
        error = float(np.sqrt(2 * p.min() / _RESAMPLED))
    else:
        error = float(2 * np.exp(-np.max(z**2) / 2) / np.sqrt(2 * np.pi * (copies + 1)))
    aspects = {name: Aspect(float(z[i]), min(float(p[i]), 1)) for i, name in enumerate(names) if variance[i] > 1e-6}
    spread = np.sqrt(np.maximum(np.sum(squares - sums**2 / copies, axis=0), 0) / (copies - 1))
    return _summed_up(aspects, error, spectra, np.sum(sums, axis=0) / copies, spread)


def _net(terms: NDArray, causes: list[NDArray]) -> NDArray:
    """Less what the causes explain in the simulated loci."""
    design = np.stack([np.ones_like(causes[0]), *causes], axis=-1)
    slopes = np.linalg.lstsq(design[1:].reshape(-1, design.shape[-1]), terms[1:].reshape(-1, terms.shape[-1]))[0]
    return terms - design @ slopes


def _against_means(fit: Fit) -> Goodness:
    (field, dependence), (form, values) = dependence_of(fit), (fit.model.form, fit.model.values)
    spectra, means = field.spectra, field.means(form, values)
    factors = field.scales / np.exp(field.log_variable(field.scales * means.sum(axis=1)[field.kind], values))
    blocks = blocks_of(len(spectra))
    expected_by_block, observed_by_block = np.zeros((2, count := blocks[-1] + 1, means.shape[1]))
    np.add.at(observed_by_block, blocks, spectra.counts[:, : means.shape[1]])
    for kind, row in enumerate(means):
        expected_by_block += np.bincount(blocks, factors * (field.kind == kind))[:, None] * row
    expected = expected_by_block.sum(axis=0)
    spread = np.sqrt(expected)
    if count >= LEAST_BLOCKS:
        spread = np.maximum(spread, np.sqrt(count * (observed_by_block - expected_by_block).var(axis=0, ddof=1)))

    @cache
    def excesses(field: Field) -> tuple[NDArray, NDArray]:
        """[locus, aspect]: its sites of each shape less their expected share, and the variance if unlinked."""
        chosen, seen = [FEATURES.index(name) for name in _SHAPES], locus_features(field.spectra.counts, field.spectra.n)
        modelled = locus_features(field.means(form, values), field.kinds.n)[field.kind]
        shares = modelled[:, chosen] / modelled[:, :1]
        return seen[:, chosen] - shares * seen[:, :1], seen[:, :1] * shares * (1 - shares)

    aspects = {}
    for i, (name, excess, unlinked) in enumerate(
        zip(_SHAPES.values(), *(own.sum(0) for own in excesses(field)), strict=True)
    ):
        variance, freedom = dependence.spread(lambda field, _, i=i: excesses(field)[0][:, i])  # type: ignore[misc]
        if (variance := max(variance, unlinked)) > 1e-6:
            z = excess / variance**0.5
            aspects[name] = Aspect(float(z), float(2 * special.stdtr(freedom, -abs(z))))
    return _summed_up(aspects, 0.0, spectra, expected, spread)


def _summed_up(
    aspects: dict[str, Aspect], error: float, spectra: Spectra, expected: NDArray, spread: NDArray
) -> Goodness:
    least = min((aspect.p for aspect in aspects.values()), default=1.0)
    observed = spectra.counts.sum(axis=0, dtype=float)[: len(expected)]
    return Goodness(min(least * max(len(aspects), 1), 1), error * len(aspects), aspects, observed, expected, spread)
