"""Whether the fitted model reproduces the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from jaxsfs._runtime.seeds import Seed, seed_words
from jaxsfs.data.spectra import Spectra
from jaxsfs.data.unlinked import rows_of
from jaxsfs.inference.composite import LEAST_BLOCKS, CompositeTerrain, blocks_of
from jaxsfs.inference.fitted import Fit
from jaxsfs.likelihood.expected import Field
from jaxsfs.stats.spectra import FEATURES, locus_features

_SHAPES = {
    "singletons": "singletons",
    "doubletons": "doubletons",
    "common": "sites at frequencies from 25 to 75%",
    "frequent": "derived alleles above 75%",
}
_SPREADS = ("frequency classes in use", "variation in diversity between loci", "invariant loci")
_SIMULATED_LOCI, _MOST_CELLS = 100_000, 20_000_000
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
    spectra = rows_of(fit.origin.data)
    if isinstance(fit.terrain, CompositeTerrain):
        return _against_means(fit.terrain.field, fit)
    return _against_simulations(spectra, fit, np.random.default_rng(seed_words(seed)))


def _against_simulations(spectra: Spectra, fit: Fit, rng: np.random.Generator) -> Goodness:
    from jaxsfs.simulation.spectra import simulate_like

    loci, scales = len(spectra), spectra.theta_scales
    copies = max(min(_SIMULATED_LOCI, _MOST_CELLS // spectra.counts.shape[1]) // loci, 4)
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


def _against_means(field: Field, fit: Fit) -> Goodness:
    spectra, values = field.spectra, fit.model.values
    means = field.means(fit.model.form, values)
    factors = field.scales / np.exp(field.log_variable(field.scales * means.sum(axis=1)[field.kind], values))
    blocks = blocks_of(len(spectra))
    count, chosen = blocks[-1] + 1, [FEATURES.index(name) for name in _SHAPES]
    expected_by_block, observed_by_block = np.zeros((2, count, means.shape[1]))
    np.add.at(observed_by_block, blocks, spectra.counts[:, : means.shape[1]])
    for kind, row in enumerate(means):
        expected_by_block += np.bincount(blocks, factors * (field.kind == kind))[:, None] * row
    expected = expected_by_block.sum(axis=0)

    model_terms, data_terms = (
        locus_features(means, field.kinds.n)[field.kind],
        locus_features(spectra.counts, spectra.n),
    )
    shares = model_terms[:, chosen] / model_terms[:, :1]
    excess = np.array(
        [np.bincount(blocks, column) for column in (data_terms[:, chosen] - shares * data_terms[:, :1]).T]
    )
    variance, spread = data_terms[:, 0] @ (shares * (1 - shares)), np.sqrt(expected)
    if count >= LEAST_BLOCKS:
        variance = np.maximum(variance, count * excess.var(axis=1, ddof=1))
        spread = np.maximum(spread, np.sqrt(count * (observed_by_block - expected_by_block).var(axis=0, ddof=1)))
    z = excess.sum(axis=1) / np.sqrt(variance + 1e-9)
    p = 2 * special.stdtr(count - 1 if count >= LEAST_BLOCKS else 1e9, -np.abs(z))
    aspects = {name: Aspect(float(z[i]), float(p[i])) for i, name in enumerate(_SHAPES.values()) if variance[i] > 1e-6}
    return _summed_up(aspects, 0.0, spectra, expected, spread)


def _summed_up(
    aspects: dict[str, Aspect], error: float, spectra: Spectra, expected: NDArray, spread: NDArray
) -> Goodness:
    least = min((aspect.p for aspect in aspects.values()), default=1.0)
    observed = spectra.counts.sum(axis=0, dtype=float)[: len(expected)]
    return Goodness(min(least * max(len(aspects), 1), 1), error * len(aspects), aspects, observed, expected, spread)
