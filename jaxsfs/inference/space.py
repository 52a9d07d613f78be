"""The parameters that a fit may move, their bounds, and the coordinates it moves them in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.likelihood.grid import Grid
from jaxsfs.models.coordinates import from_coordinate, log_shortening, to_coordinate
from jaxsfs.models.parameters import PARAMETERS, THETA_RANGE, Model

DEFAULT_BOUNDS = {"theta": (1e-6, 1e7), "growth": (0.0, 1e4), "beta": (-1.99, 1e3)}


@dataclass(frozen=True, eq=False)
class Space:
    """Arrays have a row for each of ``PARAMETERS``.

    Attributes
    ----------
    bounds
        The least and largest value; equal where the parameter is fixed.
    chosen
        Whether the user set the bounds.
    starts
        The user's starting values.
    ridge_n
        If not None, θ's coordinate follows the expected number of sites in a sample of this size. That turns
        the long, curved ridge of θ against growth into a straight one along an axis.
    """

    bounds: NDArray
    chosen: NDArray
    starts: Mapping[str, float]
    ridge_n: int | None

    @classmethod
    def of(
        cls,
        free: Sequence[str] | None,
        values: Mapping[str, float],
        bounds: Mapping[str, tuple[float, float]],
        n: int,
    ) -> "Space":
        """Validate what the user asked of ``fit``."""
        names = [name for name in PARAMETERS if name not in values] if free is None else free
        names = [names] if isinstance(names, str) else list(names)
        for name in (*names, *bounds):
            if name not in PARAMETERS:
                raise InputError(f"{name} is not a parameter; they are {', '.join(PARAMETERS)}")
        if not names:
            raise InputError("every parameter is fixed, so there is nothing to fit; name the free ones")
        if "theta" not in (*names, *values):
            raise InputError("theta needs a value unless it is free")
        model = Model(**{"theta": 1.0, **values})
        rows = [(getattr(model, name),) * 2 for name in PARAMETERS]
        for name, (least, most) in bounds.items():
            for end in (least, most):
                Model(**{"theta": 1.0, name: end})
            if name not in names or least >= most:
                raise InputError(f"bounds on {name} must rise, and {name} must be free: {least:g} to {most:g}")
        for name in names:
            rows[PARAMETERS.index(name)] = bounds.get(name, DEFAULT_BOUNDS[name])
        straighten = {"theta", "growth"} <= set(names) and "theta" not in bounds
        starts = {name: values[name] for name in names if name in values}
        chosen = np.array([name in bounds for name in PARAMETERS])
        return cls(np.array(rows, float), chosen, starts, n if straighten else None)

    @property
    def free(self) -> NDArray:
        return self.bounds[:, 0] < self.bounds[:, 1]

    @property
    def limits(self) -> NDArray:
        """The bounds as coordinates."""
        return np.array([to_coordinate(name, ends) for name, ends in zip(PARAMETERS, self.bounds, strict=True)])

    def grid(self, axes: Sequence[NDArray]) -> Grid:
        """The parameters at every combination of the coordinates."""
        growth, beta = self._values(1, axes[1]), self._values(2, axes[2])
        theta = self._values(0, axes[0])[:, None] * np.exp(self._ridge(growth))
        return Grid(np.clip(theta, *THETA_RANGE), growth, beta)

    def model(self, point: NDArray) -> Model:
        return self.grid(list(point[:, None])).model((0, 0, 0))

    def started(self, point: NDArray) -> NDArray:
        """The point with the user's starting values put in."""
        moved = point.copy()
        for axis, name in reversed(list(enumerate(PARAMETERS))):
            if name in self.starts:
                ridge = self._ridge(self._values(1, moved[1:2]))[0] if name == "theta" else 0
                moved[axis] = np.clip(to_coordinate(name, self.starts[name]) - ridge, *self.limits[axis])
        return moved

    def _values(self, axis: int, coordinates: NDArray) -> NDArray:
        """Exactly the bound at a limit, whatever the rounding."""
        (low, high), (least, most) = self.limits[axis], self.bounds[axis]
        inside = from_coordinate(PARAMETERS[axis], np.clip(coordinates, low, high))
        return np.select([coordinates <= low + 1e-12, coordinates >= high - 1e-12], [least, most], inside)

    def _ridge(self, growth: NDArray) -> NDArray:
        return np.zeros(len(growth)) if self.ridge_n is None else log_shortening(self.ridge_n, growth)
