"""The likelihood of models with more than θ, growth and β, and of data with omitted classes."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.exact import exact_grid_seconds, exact_logliks, require_solvable, solvable
from jaxsfs.likelihood.grid import Estimate, Grid
from jaxsfs.likelihood.precision import Precision
from jaxsfs.likelihood.shapes import COMPILE_SECONDS, Layout, lay_out
from jaxsfs.models.parameters import Form, Model
from jaxsfs.smc.particles import RUNS

if TYPE_CHECKING:
    from jaxsfs.likelihood.variability import Variability


def is_plain(spectra: Spectra, form: Form) -> bool:
    """Whether the faster calculations that are particular to θ, growth and β apply."""
    return form.is_plain and not spectra.omitted


def estimator_for(spectra: Spectra, model: Model, precision: Precision, passes: int) -> Estimator:
    """For models of the same form. Grids change its θ, growth and β alone."""
    if is_plain(spectra, model.form):
        return Estimator(spectra, precision, passes)
    return GeneralEstimator(spectra, precision, passes, model)


class GeneralEstimator(Estimator):
    """Samples whole genealogies, unless the exact solver has the model and is quicker for all loci."""

    def __init__(self, spectra: Spectra, precision: Precision, passes: int, base: Model) -> None:
        self.base, self.exact = base, solvable(spectra, base)
        if precision.sampler == "exact":
            require_solvable(spectra, base)
        if precision.sampler == "paper" and (spectra.omitted or {"theta_shape", "misorientation"} & set(base.values)):
            raise InputError(
                "the paper's sampler has no omitted classes, theta_shape or misorientation; use the filter"
            )
        super().__init__(spectra, precision, passes)

    def sample_all(self) -> None:
        """Leave no locus to the exact solver."""
        if self.precision.sampler == "exact":
            raise InputError("this calculation needs particles, so it cannot use the exact solver; use the filter")
        self.exact = False
        self.route(Grid.of(self.base))

    def at(self, model: Model) -> Estimate:
        self.base = model
        return super().at(model)

    def _conditioning(self, model: Model, prior: "Variability | None" = None) -> tuple[NDArray, float]:
        if not self.sampled.any():
            blank = replace(self.spectra, counts=0 * self.spectra.counts)
            return np.log(-np.expm1(exact_logliks(blank, model, self.scales))), 0.0
        logs = (prior or self.variability(model)).at(model)
        return logs[0], float(np.var(logs[1:] @ self.weights, ddof=1) / RUNS)

    def _grid_conditioning(self, grid: Grid) -> tuple[NDArray, NDArray]:
        totals, variances = np.empty((2, *grid.shape))
        for k, beta in enumerate(grid.beta):
            if k and not self.spectra.omitted:  # then shapes do not matter
                totals[..., k], variances[..., k] = totals[..., 0], variances[..., 0]
                continue
            prior = self.variability(self.base.replace(beta=beta)) if self.sampled.any() else None
            for i, j in np.ndindex(grid.theta.shape):
                logs, variances[i, j, k] = self._conditioning(grid.model((i, j, k), self.base), prior)
                totals[i, j, k] = self.weights @ logs
        return totals, variances

    def variability(self, model: Model) -> "Variability":
        from jaxsfs.likelihood.variability import Variability

        return Variability(self.spectra, self.scales, self.weights, model, self.rng)

    def _draw(self, grid: Grid, rng: Generator, banks: NDArray, label: str | None) -> Estimate:
        return self._pass(grid, banks).by_genealogies(self.base, rng, self.precision.label(label))

    def _lay_out(self, wanted: NDArray) -> Layout:
        return lay_out(self.spectra, wanted, self.precision.particles, self.banks_expected)

    def _cheaper_to_sample(self, grid: Grid) -> NDArray:
        everything = np.ones(len(self.spectra), bool)
        if not self.exact:
            return everything
        solving = exact_grid_seconds(self.spectra, self.scales, *grid.pairs, grid.beta, self.base.history).sum()
        sampling = 2 * self._lay_out(everything).seconds @ self.weights * np.prod(grid.shape) ** 0.5
        most_saved = solving - 2 * COMPILE_SECONDS
        return everything & (most_saved > sampling / self._speed_up(most_saved))
