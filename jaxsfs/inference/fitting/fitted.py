"""What ``fit`` returns, and what can be read from it afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.unlinked import Data
from jaxsfs.inference.fitting.intervals import range_of
from jaxsfs.inference.fitting.objective import Objective, Quantity, along
from jaxsfs.inference.fitting.space import Space
from jaxsfs.inference.results import DROP
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models.histories import mean_size, relative_sizes
from jaxsfs.models.parameters import Model

if TYPE_CHECKING:
    from jaxsfs.inference.checks.goodness import Goodness

_PROFILE_LEVELS = (0.05, 0.2, 0.55, 1.0, 1.5)  # of an interval's drop


class Rival(NamedTuple):
    """A history that a fit compared, with its row of a ``Comparison``."""

    estimates: Mapping[str, float]
    delta_aic: float
    se: float
    weight: float


class Origin(NamedTuple):
    """All that a fit was asked."""

    data: Data
    space: Space
    composite: bool
    method: str
    precision: Precision


@dataclass(frozen=True, eq=False)
class Fit:
    """Maximum-likelihood estimates.

    Attributes
    ----------
    model
        The optimum, fixed parameters included.
    estimates
        The free parameters' values.
    estimate_se
        Their Monte Carlo standard errors: how far another seed would move them.
    intervals
        Their 95% profile-likelihood intervals, widened by the Monte Carlo error. An end that the data do not
        bound is the parameter's own limit, such as 0, -2 or infinity.
    loglik, se
        The log-likelihood at the optimum, from fresh particles, and its Monte Carlo standard error.
    at_bound
        The parameters whose estimate lies on a bound of the search.
    unidentified
        The parameters whose interval the data leave open.
    warnings
        Those two facts in words, and other reasons to doubt the result.
    likelihood
        "full" or "composite".
    notes
        Why that one was chosen, if the data decided it.
    aic
        Akaike's criterion, whose standard error is 2 ``se``; ``compare`` gives differences far more precisely. It is
        None for a composite likelihood of linked sites, where it would favour complex models.
    history
        The name of the history: "constant", "growth", "decline", "step", "steps", "bottleneck", "boom" and so on.
    check
        A quick check of the fit. If it rejects the model, its verdict is the first warning.
    compared
        By name, the histories that were tried because the data rejected growth.
    """

    model: Model
    estimates: Mapping[str, float]
    estimate_se: Mapping[str, float]
    intervals: Mapping[str, tuple[float, float]]
    loglik: float
    se: float
    at_bound: Sequence[str] = ()
    unidentified: Sequence[str] = ()
    warnings: Sequence[str] = ()
    likelihood: str = "full"
    notes: Sequence[str] = ()
    aic: float | None = None
    history: str = "growth"
    check: "Goodness | None" = None
    compared: Mapping[str, Rival] = field(default_factory=dict)

    def interval(self, quantity: Quantity) -> tuple[float, float]:
        """The 95% profile-likelihood interval of a smooth function of the parameters, which it gets by name."""
        return range_of(self.objective, quantity)

    def profile(self, name: str) -> tuple[NDArray, NDArray]:
        """Some values of a parameter, and the profile log-likelihood there less its maximum.

        The heights are scaled so that the interval ends at -1.92, also where it had to be widened.
        """
        if name not in self.estimates:
            raise InputError(f"{name} was not estimated; the free parameters are {', '.join(self.estimates)}")
        objective, points = self.objective, {self.estimates[name]: 0.0}
        for side in (0, 1):
            quantity = along(objective.space, name, side)
            whole = objective.end(quantity).drop
            for level in _PROFILE_LEVELS:
                point = objective.end(quantity, drop=level * whole).point
                height = (objective.height(point) - objective.height(objective.peak)) * DROP / whole
                points.setdefault(objective.space.values(point)[name], min(height, 0))
        return np.array(sorted(points)), np.array([points[value] for value in sorted(points)])

    def size_band(self, times: ArrayLike) -> tuple[NDArray, NDArray, NDArray]:
        """θ(t), in proportion to N(t), and its pointwise 95% limits, at times in mutations per lineage: θ × t / 2.

        In these units neither axis depends on N₀, which the data often say little about.
        """
        family, times = self.model.form.family, np.atleast_1d(np.asarray(times, float))

        def sizes(values: Mapping[str, float], times: Any) -> NDArray:
            return values["theta"] * relative_sizes(family, values, 2 * times / values["theta"])

        for time in times[:: max(len(times) // 8, 1)]:
            # The mean over a stretch is continuous in the time of a jump, which a search needs.
            stretch = time * np.array([0.8, 1.25])
            self.interval(lambda v, ends=stretch: v["theta"] * mean_size(family, v, 2 * ends / v["theta"]))  # type: ignore[misc]
        curves = [
            sizes(self.objective.space.values(point), times) for point in (self.objective.peak, *self.objective.inside)
        ]
        return sizes(self.model.values, times), np.min(curves, axis=0), np.max(curves, axis=0)

    @property
    def origin(self) -> Origin:
        return self._exploration()[0]

    @property
    def objective(self) -> Objective:
        return self._exploration()[1]

    def explored(self, origin: Origin, objective: Objective) -> "Fit":
        """Attach what later questions need. It is no field, so copies and ``asdict`` stay small."""
        object.__setattr__(self, "_explored", (origin, objective))
        return self

    def amended(self, **changes: Any) -> "Fit":
        return replace(self, **changes).explored(*self._exploration())

    def _exploration(self) -> tuple[Origin, Objective]:
        if "_explored" not in vars(self):
            raise InputError("a copy of a fit keeps its numbers but not its surface; ask the original, or fit again")
        return vars(self)["_explored"]

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}
