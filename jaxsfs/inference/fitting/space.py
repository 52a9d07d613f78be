"""The parameters that a fit may move, their bounds, and the coordinates it moves them in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.likelihood.grid import Grid
from jaxsfs.models import kinds
from jaxsfs.models.families import Exponential, Rates, Values
from jaxsfs.models.kinds import Parameter
from jaxsfs.models.parameters import Form, Model, require_known
from jaxsfs.models.shortening import log_shortening
from jaxsfs.models.standard import mean_durations

ALL_FIXED = "every parameter is fixed, so there is nothing to fit; name the free ones"
_DEFAULT_TO_ZERO = ("growth", "beta")
_NEARLY = 0.05  # of a coordinate
_REMEMBERED_VALUES = 100_000


@dataclass(frozen=True, eq=False)
class Space:
    """Arrays, and points, have a row for each of the form's parameters.

    A time that must follow another has the gap between them for its coordinate, unless the user bounded it.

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
        the long, curved ridge of θ against the history into a straight one along an axis.
    """

    form: Form
    bounds: NDArray
    chosen: NDArray
    starts: Mapping[str, float]
    ridge_n: int | None

    @classmethod
    def of(
        cls,
        form: Form,
        values: Mapping[str, float | None],
        free: Sequence[str] | None,
        bounds: Mapping[str, tuple[float, float]],
        n: int,
    ) -> "Space":
        """Validate what the user asked of ``fit``. Among the ``free`` names, "history" stands for all of its own."""
        history = [parameter.name for parameter in form.family.parameters]
        asked = [name for name, value in values.items() if value is None] if free is None else free
        names = [name for word in asked for name in (history if word == "history" else [word])]
        require_known(form, (*names, *bounds))
        if not names:
            raise InputError(ALL_FIXED)
        if isinstance(form.family, Rates) and {"theta", *history} <= set(names):
            raise InputError("only the epochs' rates over theta matter, so fix theta or one rate")
        given = {name: form.parameters[name].kind.require(name, v) for name, v in values.items() if v is not None}
        rows = []
        for name, kind, _ in form.parameters.values():
            if name in bounds:
                least, most = (kind.require(name, end) for end in bounds[name])
                if name not in names or least >= most:
                    raise InputError(f"bounds on {name} must rise, and {name} must be free: {least:g} to {most:g}")
                rows.append((least, most))
            elif name in (*names, *given, *_DEFAULT_TO_ZERO):
                rows.append(kind.bounds if name in names else (given.get(name, 0.0),) * 2)
            else:
                raise InputError(f"{name} needs a value unless it is free")
        straighten = "theta" in names and "theta" not in bounds and bool(set(history) & set(names))
        starts = {name: given[name] for name in names if name in given}
        chosen = np.array([name in bounds for name in form.parameters])
        return cls(form, np.array(rows, float), chosen, starts, n if straighten else None)

    @cached_property
    def parameters(self) -> list[Parameter]:
        return list(self.form.parameters.values())

    @property
    def free(self) -> NDArray:
        return self.bounds[:, 0] < self.bounds[:, 1]

    @cached_property
    def axes(self) -> dict[str, int]:
        """The free parameters' rows."""
        return {self.parameters[axis].name: int(axis) for axis in np.flatnonzero(self.free)}

    @cached_property
    def limits(self) -> NDArray:
        """The bounds as coordinates."""
        pairs = zip(self.parameters, np.minimum(self.bounds, self._ceilings[:, None]), strict=True)
        return np.array([parameter.kind.forward(ends) for parameter, ends in pairs])

    @cached_property
    def arbitrary(self) -> NDArray:
        """[parameter, side]: whether a default bound stops well short of the limit, as 0 for growth does not."""
        with np.errstate(divide="ignore"):
            natural = np.array(
                [parameter.kind.forward(np.array(parameter.kind.natural, float)) for parameter in self.parameters]
            )
        return np.abs(natural - self.limits) > _NEARLY

    def fixing(self, values: Values) -> "Space":
        """The same space with more parameters fixed."""
        bounds = self.bounds.copy()
        for name, value in values.items():
            bounds[self.axes[name]] = self.form.parameters[name].kind.require(name, value)
        starts = {name: value for name, value in self.starts.items() if name not in values}
        return replace(self, bounds=bounds, starts=starts, ridge_n=None if "theta" in values else self.ridge_n)

    def values(self, point: NDArray) -> dict[str, float]:
        return dict(self._remembered(point.tobytes()))

    def __getstate__(self) -> dict:
        """A cluster's worker remembers its own points."""
        return {name: value for name, value in vars(self).items() if name != "_remembered"}

    @cached_property
    def _remembered(self) -> Callable[[bytes], dict[str, float]]:
        """Searches for one end after another keep returning to the points that they have seen."""

        @lru_cache(maxsize=_REMEMBERED_VALUES // len(self.bounds))
        def values_at(point: bytes) -> dict[str, float]:
            values = self._unridged(np.frombuffer(point))
            values["theta"] = float(np.clip(values["theta"] * np.exp(self._ridge(values)), *kinds.THETA.allowed))
            return values

        return values_at

    def model(self, point: NDArray) -> Model:
        return self.form.model(self.values(point))

    def point(self, values: Values, otherwise: NDArray | None = None) -> NDArray:
        """The nearest point with these values. Parameters without one keep their coordinate in ``otherwise``."""
        point = self.limits[:, 0].copy() if otherwise is None else otherwise.copy()
        for axis in (*range(1, len(point)), 0):
            name, kind, after = self.parameters[axis]
            if name in values and self.free[axis]:
                so_far = self._unridged(point)
                value = values[name] - (so_far[after] if after and not self.chosen[axis] else 0)
                ridge = self._ridge(so_far) if name == "theta" else 0
                point[axis] = np.clip(kind.forward(value) - ridge, *self.limits[axis])
        return point

    def grid(self, axes: Sequence[NDArray]) -> Grid:
        """θ, growth and β at every combination of the coordinates, if the form has no more."""
        theta, growth, beta = (self._value(axis, coordinates) for axis, coordinates in enumerate(axes))
        ridge = np.zeros(len(growth)) if self.ridge_n is None else log_shortening(self.ridge_n, growth)
        return Grid(np.clip(theta[:, None] * np.exp(ridge), *kinds.THETA.allowed), growth, beta)

    def on_limits(self, point: NDArray) -> NDArray:
        """[parameter, side]: whether a free one is at that limit."""
        return (np.abs(point[:, None] - self.limits) < 1e-6) & self.free[:, None]

    @cached_property
    def _ceilings(self) -> NDArray:
        """No time may pass a later one that is fixed or bounded."""
        ceilings, rows = np.full(len(self.bounds), np.inf), list(self.form.parameters)
        for axis in reversed(range(len(rows))):
            if self.chosen[axis] or not self.free[axis]:
                if ceilings[axis] < self.bounds[axis, 0]:
                    raise InputError(f"{rows[axis]} is at least {self.bounds[axis, 0]:g}, which is past a later time")
                ceilings[axis] = min(ceilings[axis], self.bounds[axis, 1])
            if after := self.parameters[axis].after:
                ceilings[rows.index(after)] = ceilings[axis]
        return ceilings

    def _unridged(self, point: NDArray) -> dict[str, float]:
        values: dict[str, float] = {}
        for axis, ((name, _, after), (least, most)) in enumerate(zip(self.parameters, self.bounds, strict=True)):
            value = least if least == most else self._value(axis, point[axis])
            if after and least < most:
                value = max(value, values[after]) if self.chosen[axis] else value + values[after]
            values[name] = float(min(value, self._ceilings[axis]))
        return values

    def _value(self, axis: int, coordinates: NDArray) -> NDArray:
        """Exactly the bound at a limit, whatever the rounding."""
        (low, high), (least, most) = self.limits[axis], self.bounds[axis]
        inside = self.parameters[axis].kind.backward(np.minimum(np.maximum(coordinates, low), high))
        return np.where(coordinates <= low + 1e-12, least, np.where(coordinates >= high - 1e-12, most, inside))

    def _ridge(self, values: Values) -> float:
        if (n := self.ridge_n) is None:
            return 0.0
        if self.form.family == Exponential():
            return float(log_shortening(n, np.array([values["growth"]]))[0])
        length = mean_durations(self.form.family, values, n) @ np.arange(2, n + 1)
        return float(np.log(np.sum(2 / np.arange(1, n)) / length))
