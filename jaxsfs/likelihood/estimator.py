"""A data set's likelihood, each distinct locus by the exact solver or by a sampler."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.seeds import Seed, seed_words
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.effort import ERROR_PER_LOCUS, MOST_BANKS, least_banks, spend_until
from jaxsfs.likelihood.exact import exact_grid, exact_grid_seconds, exact_logliks, log_variable
from jaxsfs.likelihood.grid import Estimate, Grid
from jaxsfs.likelihood.shapes import COMPILE_SECONDS, Layout, lay_out, require_filterable, split_particles
from jaxsfs.models.parameters import Model

SAMPLERS = ("filter", "paper", "exact")
MAX_PARTICLES = 100_000_000
_PILOT_LOCI = 12
_PAIRS_PER_BANK = 60  # weighing a bank at this many (θ, g) costs as much as drawing it


class Precision(NamedTuple):
    """The options that ``loglik``, ``scan`` and ``fit`` share."""

    sampler: str | None
    particles: int | None
    error: float | None
    seed: Seed
    progress: bool

    def checked(self) -> "Precision":
        if self.sampler not in (None, *SAMPLERS):
            raise InputError(f"sampler must be one of {', '.join(SAMPLERS)}, not {self.sampler}")
        if self.particles is not None:
            require_count("particles", self.particles, 1, MAX_PARTICLES)
        if self.error is not None and not 1e-6 <= self.error < np.inf:
            raise InputError(f"error must be positive (at least 1e-06), not {self.error:g}")
        if self.particles is not None and self.error is not None:
            raise InputError("give either particles or error: each one decides the other")
        return self


class Estimator:
    """Identical loci are computed once and weighted by their number.

    ``passes`` is how many grids the caller expects to ask for; 0 promises a single point.
    """

    def __init__(self, spectra: Spectra, precision: Precision, passes: int) -> None:
        if not len(spectra):
            raise InputError("there are no loci")
        if not spectra.invariant_kept and not spectra.counts.any(axis=1).all():
            raise InputError("the data are marked as variable loci only, but some loci have no site")
        self.precision, self.passes = precision.checked(), passes
        self.rng = np.random.default_rng(seed_words(precision.seed))
        self.error = precision.error or ERROR_PER_LOCUS * len(spectra) ** 0.5
        scales = spectra.theta_scales
        first, self.inverse, self.weights = _distinct(spectra, scales)
        self.spectra, self.scales = spectra[first], scales[first]
        self.sampled = np.zeros(0, int)
        self._layout: Layout | None = None

    def route(self, grid: Grid) -> None:
        """Decide which loci to sample on this grid; the exact solver takes the others."""
        if self.precision.sampler is None:
            sampled = self._cheaper_to_sample(grid)
        else:
            sampled = np.full(len(self.spectra), self.precision.sampler != "exact")
        self.sampled = np.flatnonzero(sampled)
        if not sampled.any():
            return
        if self._layout is None or not self._layout.seconds[sampled].all():
            # Shapes cover every locus sampled so far, so a later grid seldom compiles again.
            covered = np.flatnonzero(sampled if self._layout is None else sampled | (self._layout.seconds > 0))
            shapes, *by_locus = lay_out(self.spectra[covered], self.precision.particles)
            labels, seconds = np.full(len(sampled), -1), np.zeros(len(sampled))
            labels[covered], seconds[covered] = by_locus
            self._layout = Layout(shapes, labels, seconds)
        if self.precision.sampler != "paper":
            require_filterable(self.spectra, self._layout)

    def at(self, model: Model) -> Estimate:
        """Estimate the likelihood at one point, to the target error."""
        grid = Grid.of(model)
        self.route(grid)
        estimate, solved = Estimate.zero(grid.shape, len(self.spectra)), self._solved()
        known = np.zeros(len(self.spectra))
        if len(solved):
            known[solved] = exact_logliks(self.spectra[solved], model, self.scales[solved])
        if not self.spectra.invariant_kept:
            known -= log_variable(self.spectra.n, model.theta * self.scales, model.growth)
        if len(self.sampled):
            estimate = self.sample(grid, self.error, spare=0.25, label="sampling")
        return estimate._replace(
            loglik=estimate.loglik + self.weights @ known, locus_loglik=estimate.locus_loglik + known
        )

    def solve(self, grid: Grid) -> NDArray:
        """The part of the total that needs no sampling."""
        totals, solved, (theta, growth) = (
            np.zeros((grid.theta.size, len(grid.beta))),
            self._solved(),
            grid.pairs,
        )
        if len(solved):
            totals += exact_grid(
                self.spectra[solved], self.scales[solved], self.weights[solved], theta, growth, grid.beta
            )
        if not self.spectra.invariant_kept:
            (n, scales), kind = np.unique([self.spectra.n, self.scales], axis=1, return_inverse=True)
            weights = np.bincount(kind.ravel(), self.weights)
            for part in np.array_split(np.arange(len(n)), min(len(n), 1 + len(n) * len(theta) // 10**6)):
                chances = log_variable(n[part, None].astype(int), scales[part, None] * theta, growth)
                totals -= (weights[part] @ chances)[:, None]
        return totals.reshape(grid.shape)

    def sample(
        self,
        grid: Grid,
        error: float | None,
        *,
        spare: float = 0.03,
        times: int = 1,
        label: str | None = None,
    ) -> Estimate:
        """The sampled loci's part, from particles drawn at the grid's middle.

        It starts from ``times`` the least effort, and stops there if there is no ``error`` to meet.
        """
        assert self._layout is not None
        loci = self.sampled
        if self.precision.particles is not None:
            return self._draw(grid, loci, split_particles(self.precision.particles)[0], label)
        seconds = self._layout.seconds[loci]
        banks = times * least_banks(seconds, spare)
        if error is None:
            return self._draw(grid, loci, banks, label)

        def draw(banks: NDArray) -> Estimate:
            return self._draw(grid, loci, banks, label)

        most = MOST_BANKS[self.precision.sampler or "filter"]
        return spend_until(error, draw, loci, banks, self.weights[loci], seconds, most)

    def pilot(self, grid: Grid) -> NDArray:
        """The log of the factor by which each point's weights are less even than the middle's, on a few loci."""
        loci = self.rng.permutation(self.sampled)[:_PILOT_LOCI]
        log_spread = self._draw(grid, loci, 1 if len(loci) > 1 else 2, None).log_spread
        return log_spread - log_spread[grid.middle]

    def label(self, text: str | None) -> str | None:
        """A progress bar's text, if bars are wanted."""
        return text if self.precision.progress else None

    def _draw(self, grid: Grid, loci: NDArray, banks: NDArray | int, label: str | None) -> Estimate:
        # Imported here because JAX takes longer to load than the exact solver takes on most small data sets.
        from jaxsfs.likelihood.batches import Sampling
        from jaxsfs.likelihood.montecarlo import sample_grid

        assert self._layout is not None
        sampling = Sampling(self.spectra, self.scales, self._layout, self.precision.sampler or "filter")
        counts = np.zeros(len(self.spectra), int)
        counts[loci] = banks
        return sample_grid(
            sampling, self.weights, counts, grid, self.rng, lone=not self.passes, label=self.label(label)
        )

    def _solved(self) -> NDArray:
        return np.setdiff1d(np.arange(len(self.spectra)), self.sampled, assume_unique=True)

    def _cheaper_to_sample(self, grid: Grid) -> NDArray:
        solving = exact_grid_seconds(self.spectra, self.scales, *grid.pairs, grid.beta)
        anchors = np.prod(grid.shape) ** 0.3  # about how many a grid of this size needs
        sampling = lay_out(self.spectra, None).seconds * (anchors + grid.theta.size / _PAIRS_PER_BANK)
        sampled = (sampling * self.weights < solving) & ((self.spectra.counts.sum(axis=1) > 1) | np.isinf(solving))
        start_up = COMPILE_SECONDS / max(self.passes, 1) if self._layout is None else 0
        return sampled & ((solving - sampling)[sampled].sum() > start_up)


def _distinct(spectra: Spectra, scales: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The first of each kind of locus, each locus's kind, and the number of each kind."""
    kinds: dict[tuple, int] = {}
    keys = zip(
        map(bytes, np.ascontiguousarray(spectra.counts)),
        spectra.n.tolist(),
        spectra.folded.tolist(),
        scales.tolist(),
        strict=True,
    )
    inverse = np.fromiter((kinds.setdefault(key, len(kinds)) for key in keys), int, len(spectra))
    _, first, weights = np.unique(inverse, return_index=True, return_counts=True)
    return first, inverse, weights.astype(float)
