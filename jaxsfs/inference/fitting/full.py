"""The full likelihood as an objective, computed afresh at every point."""

from numpy.typing import NDArray

from jaxsfs.inference.diagnostics import error_warnings
from jaxsfs.inference.fitting.objective import Ends, Objective
from jaxsfs.inference.fitting.space import Space
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.grid import Estimate


class FullObjective(Objective):
    """Only the exact solver is smooth enough to be searched like this. Subclasses serve the samplers."""

    def __init__(self, space: Space, start: NDArray, estimator: Estimator, limits: NDArray | None = None) -> None:
        super().__init__(space, start, limits)
        self.estimator = estimator

    def at_peak(self, ends: Ends) -> tuple[float, float, list[str]]:
        final = self._estimate_at_peak(ends)
        se = final.variance.item() ** 0.5
        return final.loglik.item(), se, error_warnings(self.estimator, se, final.locus_variance)

    def _estimate_at_peak(self, ends: Ends) -> Estimate:
        """From fresh particles, since a search favours points where its own run high."""
        return self.estimator.at(self.space.model(self.peak))

    def _measure(self, point: NDArray) -> tuple[float, NDArray]:
        def height(moved: NDArray) -> float:
            model = self.space.model(moved)
            return self.estimator.at(model).loglik.item() - model.form.family.penalty(model.values)

        return (here := height(point)), self.slope_of(height, point, 1e-4, here)
