"""Loci that the genome-wide model does not explain.

A classifier learns the likelihood ratio of distorted genealogies to the model's. Its score is then ranked among fresh
simulated loci, so the p-values hold however well it learned.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from jaxsfs._runtime.draws import subkey
from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed, as_key, seed_words
from jaxsfs._runtime.workers import with_progress
from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.checks.uneven_rates import rate_spread
from jaxsfs.inference.diagnostics import data_warnings
from jaxsfs.inference.linkage import choose_likelihood
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models.arrays import Array
from jaxsfs.models.families import Family, Values
from jaxsfs.models.parameters import Form, Model
from jaxsfs.simulation.spectra import Source, replicate, source_of
from jaxsfs.stats.spectra import shape_features, tajimas_d

_BATCH = 50_000
_NULLS_PER_LOCUS, _MOST_NULLS, _MOST_CELLS = 40, 4_000_000, 400_000_000
_LOPSIDED = [-1.9, -1.7, -1.3, 3.0]


@dataclass(frozen=True, eq=False)
class Outliers:
    """Arrays have a value for each locus.

    Attributes
    ----------
    score
        About the log of the likelihood ratio of a sweep or a deep split to the model.
    p, p_se
        The share of the ``simulated`` loci that score as high, and its Monte Carlo standard error.
    q
        Benjamini and Hochberg's adjusted p: the least false discovery rate at which the locus is an outlier.
    theta_shape
        That of the simulated loci, or None for equal rates of mutation.
    """

    names: Sequence[str]
    score: NDArray[np.float64]
    p: NDArray[np.float64]
    p_se: NDArray[np.float64]
    q: NDArray[np.float64]
    tajimas_d: NDArray[np.float64]
    simulated: int
    warnings: Sequence[str] = ()
    theta_shape: float | None = None

    def found(self, fdr: float = 0.05) -> NDArray[np.intp]:
        """The positions of the outliers at this false discovery rate, the most extreme first."""
        order = np.argsort(-self.score, kind="stable")
        return order[self.q[order] <= fdr]


@dataclass(frozen=True)
class _Distorted(Family):
    """Above some share of its height a tree is squeezed, as by a sweep, but its ``escaped`` deepest epochs are not."""

    base: Family

    def heights(self, values: Values, clock: Array, xp: ModuleType = np) -> Array:
        heights = self.base.heights(values, clock, xp)
        onset, escaped = values["_onset"] * heights[2], heights[2 + values["_escaped"]]
        lower = xp.minimum(heights, escaped)
        squeezed = xp.minimum(lower, onset) + values["_squeeze"] * xp.maximum(lower - onset, 0)
        return squeezed + values["_stretch"] * (heights - lower)


def outliers(
    spectra: Spectra, model: Model, *, equal_rates: bool = False, seed: Seed = 0, progress: bool = False
) -> Outliers:
    """Score each locus against ``model``, usually a fit's, with p-values and false discovery rates.

    Slow loci look swept unless the model has a ``theta_shape``. A composite fit has none, so for its kind of data one
    is taken from the loci if they reject equal rates. ``equal_rates`` turns that off.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier  # importing it sets environment variables

    if not isinstance(spectra, Spectra) or not len(spectra):
        raise InputError("an outlier scan needs loci, not one spectrum of unlinked sites")
    if model.theta_shape is None and not equal_rates:
        composite, _ = choose_likelihood(spectra, "auto", Precision(None, None, None, seed, progress))
        if composite and (rates := rate_spread(spectra, model)).significant:
            model = replace(model, theta_shape=rates.shape)
    key, rng, scales = as_key(seed), np.random.default_rng(seed_words(seed)), spectra.theta_scales
    size = min(_BATCH, _MOST_CELLS // 40 // spectra.counts.shape[1])
    wanted = min(max(_NULLS_PER_LOCUS * len(spectra), 2 * size), _MOST_NULLS, _MOST_CELLS // spectra.counts.shape[1])

    def describe(loci: Spectra, scales: NDArray) -> NDArray:
        design = [loci.counts.sum(axis=1), loci.n, loci.folded]
        return np.column_stack([shape_features(loci.counts, loci.n, scales), *design])

    def simulate(source: Source, index: int) -> NDArray:
        loci = rng.integers(len(spectra), size=size)
        return describe(replicate(spectra[loci], source, subkey(key, index), scales[loci]), scales[loci])

    null = source_of(model.form, model.form.betas(model.values), lambda _: model.values)
    examples = np.vstack([simulate(null, 0), simulate(_alternatives(model, rng), 1)])
    classifier = HistGradientBoostingClassifier(
        learning_rate=0.15, max_iter=80, max_leaf_nodes=16, min_samples_leaf=60, l2_regularization=5, random_state=0
    ).fit(examples, np.arange(2 * size) >= size)
    score = classifier.decision_function(describe(spectra, scales))
    batches, higher = -(-wanted // size), np.zeros(len(spectra))
    for index in with_progress(range(batches), batches, "simulating" if progress else None):
        higher += size - np.searchsorted(np.sort(classifier.decision_function(simulate(null, 2 + index))), score)
    draws = batches * size
    p = (higher + 1) / (draws + 1)
    errors, q = np.sqrt(p * (1 - p) / draws), false_discovery_control(p)
    return Outliers(
        spectra.names, score, p, errors, q, tajimas_d(spectra), draws, data_warnings(spectra), model.theta_shape
    )


def _alternatives(model: Model, rng: np.random.Generator) -> Source:
    def values_for(loci: int) -> Values:
        ranges = {"_onset": (0.003, 1), "_squeeze": (0.003, 0.3), "_stretch": (0.6, 3)}
        drawn = {name: np.exp(rng.uniform(np.log(low), np.log(high), loci)) for name, (low, high) in ranges.items()}
        return {**model.values, **drawn, "_escaped": rng.choice([0, 0, 1, 1, 2, 3], loci)}

    betas = np.array([*_LOPSIDED, model.beta, model.beta])[:, None]
    return source_of(Form(_Distorted(model.form.family)), betas, values_for)
