"""Draws of the gamma factor on a locus's θ, one for each run, from about its posterior."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, log_softmax

from jaxsfs.likelihood.classes import Classes
from jaxsfs.likelihood.grid import RUNS
from jaxsfs.models.parameters import Model
from jaxsfs.models.standard import typical_clocks

_CELLS = 1_024
_FLATTENING = 0.8  # the guess at the posterior is rough, so draws reach further


def prior_durations(model: Model, n: int) -> NDArray:
    """[draw, epoch - 2]: the epochs' lengths in some trees from the prior."""
    heights = model.form.family.heights(model.values, typical_clocks(n))
    return -np.diff(heights[:, 2:], append=0)


def draw_factors(
    words: NDArray, shape: float, mu: NDArray, classes: Classes, durations: NDArray
) -> tuple[NDArray, NDArray]:
    """[lane, run]: the factors, and the logs of their prior over their density as drawn."""
    edges = np.linspace(-12 - 7 / shape, 4 + np.log1p(1 / shape), _CELLS + 1)
    middles, step = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]

    def log_prior(x: NDArray) -> NDArray:
        return shape * (x - np.exp(x) + np.log(shape)) - gammaln(shape)

    logs, log_weights = np.empty((2, len(words), RUNS))
    for lane, own_words in enumerate(words):
        means = mu[lane] * durations @ classes.exposure[lane, 2 : 2 + durations.shape[1]]
        sites, spread = classes.sites[lane].sum(), means.mean() ** 2 / means.var()
        log_fit = sites * middles - (sites + spread) * np.log1p(np.exp(middles) * means.mean() / spread)
        log_chances = log_softmax(_FLATTENING * (log_prior(middles) + log_fit))
        rng = np.random.default_rng(own_words)
        cells = rng.choice(_CELLS, RUNS, p=np.exp(log_chances))
        logs[lane] = edges[cells] + step * rng.random(RUNS)
        log_weights[lane] = log_prior(logs[lane]) + np.log(step) - log_chances[cells]
    return np.exp(logs), log_weights
