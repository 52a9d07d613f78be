"""Expected spectra, and the Poisson random field: the likelihood if every site had its own genealogy."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, xlogy

from jaxsfs.data.spectra import Spectra
from jaxsfs.models.edges import LIFT, lifted_edges
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form, Model
from jaxsfs.models.standard import mean_durations, typical_clocks

_EDGE_ENTRIES = 30_000_000  # kept between points, as a search changes β far less often than the rest


class Field:
    """Loci pooled by their kind: sample size and folding.

    Thinned loci are conditional on their numbers of sites, so that only the sites' classes count.

    Attributes
    ----------
    kinds, kind
        One locus of each kind, and each locus's kind.
    length_spread
        For each kind, the squared coefficient of variation of a locus's total branch length.
    """

    def __init__(self, spectra: Spectra) -> None:
        _, first, self.kind = np.unique(2 * spectra.n + spectra.folded, return_index=True, return_inverse=True)
        self.spectra, self.kinds, self.scales = spectra, spectra[first], spectra.theta_scales
        self.possible = self.kinds.as_observed(np.arange(1, self.kinds.n.max()) < self.kinds.n[:, None], slice(None))
        self.sites, self.length_spread = spectra.counts.sum(axis=1), np.zeros(len(first))
        self.scales = self.sites if spectra.thinned else self.scales
        self._edges = lru_cache(max(_EDGE_ENTRIES // int(self.kinds.n @ self.kinds.n), 2))(self._edges_at)

    @classmethod
    def of(cls, spectra: Spectra, model: Model) -> "Field":
        """With loci that vary in length as they do under this model, where that matters."""
        field = cls(spectra)
        if not spectra.invariant_kept:
            field.match_lengths(model.form, model.values)
        return field

    def means(self, form: Form, values: Values) -> NDArray:
        """[kind, j - 1]: the expected S_j of a locus with the model's θ, as it would be recorded.

        For thinned loci it is the chance that a site is in that class.
        """
        means, flip = np.zeros(self.possible.shape), values.get("misorientation", 0)
        for row, n, edges in zip(means, self.kinds.n.tolist(), self.edges(form, values), strict=True):
            durations = mean_durations(form.family, values, n)
            lengths = (durations * _thinning(form, values, n) if self.spectra.thinned else durations) @ edges
            row[: n - 1] = values["theta"] / 2 * (lengths + flip * (lengths[::-1] - lengths))
        means = self.kinds.as_observed(means, slice(None)) + 1e-200 * self.possible
        return means / means.sum(axis=1, keepdims=True) if self.spectra.thinned else means

    def edges(self, form: Form, values: Values) -> list[NDArray]:
        """For each kind, [k - 2, j - 1]: the expected edges."""
        return self._edges(tuple(map(tuple, form.betas(values).tolist())))

    def pooled(self, weights: NDArray | None = None) -> NDArray:
        """[kind, j - 1]: the counts, summed with these weights on the loci."""
        weights = np.ones(len(self.kind)) if weights is None else weights
        counts = self.spectra.counts[:, : self.possible.shape[1]]
        return np.array([weights[self.kind == kind] @ counts[self.kind == kind] for kind in range(len(self.kinds))])

    def log_quiet(self, means: NDArray, values: Values) -> NDArray:
        """[locus]: the terms that depend only on its expected number of sites.

        If only variable loci were kept, that number is negative binomial, since the chance of none depends on it.
        """
        if self.spectra.thinned:
            return gammaln(self.sites + 1.0) - xlogy(self.sites, self.sites)
        expected = self.scales * means.sum(axis=1)[self.kind]
        if self.spectra.invariant_kept:
            return -expected
        shape = self._shapes(values)
        rising = gammaln(self.sites + shape) - gammaln(shape) - self.sites * np.log(shape)
        return rising - (self.sites + shape) * np.log1p(expected / shape) - self.log_variable(expected, values)

    def log_variable(self, expected: NDArray, values: Values) -> NDArray | float:
        if self.spectra.invariant_kept or self.spectra.thinned:
            return 0.0
        shape = self._shapes(values)
        return np.log(-np.expm1(-shape * np.log1p(expected / shape)))

    def match_lengths(self, form: Form, values: Values) -> None:
        """Let loci vary in length as single genealogies do under this model."""
        for kind, n in enumerate(self.kinds.n.tolist()):
            heights = form.family.heights(values, typical_clocks(n))[:, 2:]
            lengths = heights[:, 0] + heights.sum(axis=1)
            self.length_spread[kind] = lengths.var() / lengths.mean() ** 2

    def _shapes(self, values: Values) -> NDArray:
        return 1 / ((1 + self.length_spread[self.kind]) * (1 + 1 / values.get("theta_shape", 1e4)) - 1)

    def logliks(self, form: Form, values: Values) -> NDArray:
        """[locus]: the whole log-likelihood."""
        means = self.means(form, values)
        logliks, counts = self.log_quiet(means, values), self.spectra.counts[:, : means.shape[1]]
        loci, classes = np.nonzero(counts)
        sites = counts[loci, classes]
        terms = xlogy(sites, self.scales[loci] * means[self.kind[loci], classes]) - gammaln(sites + 1.0)
        return logliks + np.bincount(loci, terms, len(logliks))

    def _edges_at(self, betas: tuple[tuple[float, ...], ...]) -> list[NDArray]:
        return [
            np.mean([lifted_edges(n, False, *regimes)[:, 1:n] for regimes in betas], axis=0) / LIFT
            for n in self.kinds.n.tolist()
        ]


def _thinning(form: Form, values: Values, n: int) -> NDArray:
    """The factor on each epoch's mean duration if one site stands for a genealogy, however many it had.

    A genealogy of length L has a site with chance 1 - exp(-θL/2), and each of its branches an equal claim to it.
    """
    durations = -np.diff(form.family.heights(values, typical_clocks(n))[:, 2:], append=0)
    lengths = durations @ np.arange(2, n + 1) + 1e-200
    weights = -np.expm1(-values["theta"] * lengths / 2) / lengths
    return weights @ durations / (weights.sum() * durations.mean(axis=0) + 1e-200)
