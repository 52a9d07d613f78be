"""A data set's likelihood, each distinct locus by the exact solver or by a sampler."""

from copy import copy
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.effort import ERROR_PER_LOCUS, MOST_SETS, first_sets, spend_until
from jaxsfs.likelihood.exact import exact_grid, exact_grid_seconds, exact_logliks, log_variable
from jaxsfs.likelihood.grid import Estimate, Grid
from jaxsfs.likelihood.precision import Precision
from jaxsfs.likelihood.shapes import COMPILE_SECONDS, Layout, lay_out, require_filterable, split_particles
from jaxsfs.models.parameters import Model
from jaxsfs.smc.particles import RUNS

if TYPE_CHECKING:
    from jaxsfs.likelihood.batches import Sampling
    from jaxsfs.likelihood.montecarlo import Pass

PASSES_IN_A_FIT = 3
_PILOT_LOCI = 12
_SETS_PER_PASS = 10  # for a locus on a grid, roughly


class Estimator:
    """Identical loci are computed once and weighted by their number.

    ``passes`` is how many grids the caller expects to ask for; 0 promises a single point. ``route`` comes before
    the other methods on each grid, and only it and ``at`` change the estimator.
    """

    base = Model(1.0)  # holds the parameters that grids lack
    only: NDArray | None = None
    portable = False  # whether every machine must leave the same loci to the solver, as shards must

    def __init__(self, spectra: Spectra, precision: Precision, passes: int) -> None:
        require_likelihood(spectra)
        self.precision, self.passes, self.rng = precision, passes, precision.generator()
        self.error = precision.error or ERROR_PER_LOCUS * len(spectra) ** 0.5
        scales = spectra.theta_scales
        first, self.inverse, self.weights = _distinct(spectra, scales)
        self.spectra, self.scales = spectra[first], scales[first]
        self.sampled, self.sets_expected = np.zeros(len(first), bool), max(_SETS_PER_PASS * passes, 1)
        self.layout = self._lay_out(self.sampled)

    def route(self, grid: Grid) -> None:
        """Decide which loci to sample on this grid; the exact solver takes the others."""
        if self.precision.sampler is None:
            self.sampled = self._cheaper_to_sample(grid)
        else:
            self.sampled = np.full(len(self.spectra), self.precision.sampler != "exact")
        # The shapes keep covering every locus sampled so far, so that a later grid seldom compiles again.
        self.layout = self._lay_out(self.sampled | (self.layout.labels >= 0))
        if self.precision.sampler != "paper":
            require_filterable(self.spectra, self.layout)

    def at(self, model: Model) -> Estimate:
        """Estimate the likelihood at one point, to the target error."""
        grid = Grid.of(model)
        self.route(grid)
        estimate, known, solved = Estimate.zero(grid.shape, len(self.spectra)), 0 * self.weights, ~self.sampled
        if solved.any():
            known[solved] = exact_logliks(self.spectra[solved], model, self.scales[solved])
        log_chances, variance = (0, 0.0) if self.spectra.invariant_kept else self._conditioning(model)
        known -= log_chances
        if self.sampled.any():
            pilot = self.sample(grid, self.rng, first_sets(self.layout.seconds * self.sampled), "sampling")
            estimate = self.refine(grid, self.rng, pilot, self.error, "refining")
        return estimate._replace(
            loglik=estimate.loglik + self.weights @ known,
            variance=estimate.variance + variance,
            locus_loglik=estimate.locus_loglik + known,
        )

    def solve(self, grid: Grid) -> tuple[NDArray, NDArray]:
        """The part of the total that needs no particles, and its Monte Carlo variance."""
        log_chances, variance = self.conditioning(grid)
        return self.solve_loci(grid) - log_chances, variance

    def solve_loci(self, grid: Grid) -> NDArray:
        solved = ~self.sampled & (True if self.only is None else self.only)
        if not solved.any():
            return np.zeros(grid.shape)
        loci = self.spectra[solved], self.scales[solved], self.weights[solved]
        return exact_grid(*loci, *grid.pairs, grid.beta, self.base.history).reshape(grid.shape)

    def conditioning(self, grid: Grid) -> tuple[NDArray, NDArray]:
        """The log chance that all loci are variable, if only those were kept, and its variance."""
        zeros = np.zeros(grid.shape)
        return (zeros, zeros) if self.spectra.invariant_kept else self._grid_conditioning(grid)

    def restricted(self, only: NDArray) -> "Estimator":
        """For some distinct loci, which get the particles that they would get among all."""
        other = copy(self)
        other.only = only
        return other

    def sample(self, grid: Grid, rng: Generator, sets: int, label: str | None) -> Estimate:
        """The sampled loci's part, from ``sets`` particle sets each at the grid's middle, or the user's particles."""
        if self.precision.particles is not None:
            sets = split_particles(self.precision.particles)[0]
        return self._draw(grid, rng, sets * self.sampled, label)

    def refine(
        self, grid: Grid, rng: Generator, pilot: Estimate, error: float, label: str | None, gain: float = 1
    ) -> Estimate:
        """Improve on what ``sample`` gave, by ``spend_until``, unless the user fixed the particles."""
        if self.precision.particles is not None:
            return pilot
        most = MOST_SETS[self.precision.sampler or "filter"]
        return spend_until(
            error,
            gain,
            pilot,
            lambda sets: self._draw(grid, rng, sets, label),
            self.weights,
            self.layout.seconds,
            most,
        )

    def unevenness(self, grid: Grid, rng: Generator) -> NDArray:
        """The log of the factor by which each point's weights are less even than the middle's, on a few loci."""
        sets = np.zeros(len(self.spectra), int)
        sets[rng.permutation(np.flatnonzero(self.sampled))[:_PILOT_LOCI]] = 1
        log_spread = self._draw(grid, rng, sets, None).log_spread
        return log_spread - log_spread[grid.middle]

    def particles_in(self, sets: NDArray) -> NDArray:
        """The particles that so many particle sets of each distinct locus hold."""
        return sets * RUNS * np.array([shape.particles for shape in self.layout.shapes] + [0])[self.layout.labels]

    def sampling(self) -> "Sampling":
        # Imported here because JAX takes longer to load than the exact solver takes on most small data sets.
        from jaxsfs.likelihood.batches import Sampling

        return Sampling(self.spectra, self.scales, self.layout, self.precision.sampler == "paper", self.only)

    def _conditioning(self, model: Model) -> tuple[NDArray, float]:
        """Each locus's log chance of being variable, and the Monte Carlo variance of their total."""
        return log_variable(self.spectra.n, model.theta * self.scales, model.growth), 0.0

    def _grid_conditioning(self, grid: Grid) -> tuple[NDArray, NDArray]:
        """That total and its variance at each point."""
        (n, scales), kind = np.unique([self.spectra.n, self.scales], axis=1, return_inverse=True)
        weights, (theta, growth), totals = np.bincount(kind.ravel(), self.weights), grid.pairs, 0.0
        for part in np.array_split(np.arange(len(n)), min(len(n), 1 + len(n) * len(theta) // 10**6)):
            totals += weights[part] @ log_variable(n[part, None].astype(int), scales[part, None] * theta, growth)
        return np.reshape(totals, (*grid.theta.shape, 1)), np.zeros(grid.shape)

    def _draw(self, grid: Grid, rng: Generator, sets: NDArray, label: str | None) -> Estimate:
        return self._pass(grid, sets).by_growth(rng, self.precision.label(label))

    def _pass(self, grid: Grid, sets: NDArray) -> "Pass":
        from jaxsfs.likelihood.montecarlo import Pass

        return Pass(self.sampling(), self.weights, sets, grid, not self.passes)

    def _lay_out(self, wanted: NDArray) -> Layout:
        paths = self.precision.sampler is None
        return lay_out(self.spectra, wanted, self.precision.particles, self.sets_expected, paths=paths)

    def _cheaper_to_sample(self, grid: Grid) -> NDArray:
        solving = exact_grid_seconds(self.spectra, self.scales, *grid.pairs, grid.beta)
        several = self.spectra.counts.sum(axis=1) > 1
        tiles = np.prod(grid.shape) ** 0.3  # about how many a grid of this size needs
        layout = self._lay_out(several)
        sampling = tiles * (layout.seconds + layout.weighing(grid.theta.size / tiles))
        start_up = 0 if self.layout.shapes else COMPILE_SECONDS / max(self.passes, 1)
        sampling = sampling / self._speed_up(solving[several].sum() - start_up)
        sampled = several & (sampling * self.weights < solving)  # a locus's error counts as often as it occurs
        return sampled & ((solving - sampling)[sampled].sum() > start_up)

    def _speed_up(self, most_saved: float) -> float:
        """Of sampling on the device in use, against the solver on the CPU. Asking loads JAX, so only if it matters."""
        if most_saved <= 0 or self.portable:
            return 1.0
        from jaxsfs._runtime.backend import speed_up

        return speed_up()


def require_likelihood(spectra: Spectra) -> None:
    """Refuse loci that have no full likelihood."""
    if not len(spectra):
        raise InputError("there are no loci")
    if spectra.thinned:
        raise InputError("the SNPs were thinned, so a locus has no full likelihood; use the unthinned data")
    if not spectra.invariant_kept and not spectra.counts.any(axis=1).all():
        raise InputError("the data are marked as variable loci only, but some loci have no site")


def _distinct(spectra: Spectra, scales: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The first of each kind of locus, each locus's kind, and the number of each kind."""
    kinds: dict[tuple, int] = {}
    rows = (row.tobytes() for row in spectra.counts)
    keys = zip(rows, spectra.n.tolist(), spectra.folded.tolist(), scales.tolist(), strict=True)
    inverse = np.fromiter((kinds.setdefault(key, len(kinds)) for key in keys), int, len(spectra))
    _, first, weights = np.unique(inverse, return_index=True, return_counts=True)
    return first, inverse, weights.astype(float)
