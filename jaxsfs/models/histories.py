"""Size histories as users write them. Sizes are relative to N₀, and times in units of ploidy × N₀ generations.

A value of None is left for ``fit`` to estimate.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs.models import families, kinds
from jaxsfs.models.families import Family, Values
from jaxsfs.models.kinds import Parameter

MAX_CHANGES = 100
MAX_SKYLINE_STEPS = 24
MAX_EPOCHS = 1_024
MAX_PLOIDY = 64
RESERVED = ("theta", "growth", "beta", "theta_shape", "misorientation", "beta_spread", "history")
_SKYLINE_CLOCK = (0.02, 1.5)  # from where 100 lineages are left to where the last two usually meet

Value = float | None


class History:
    """A family of histories, and its parameters' ``values`` by name."""

    def __init__(self, family: Family, values: Values) -> None:
        self.family = family
        self.values: dict[str, Any] = {
            name: None if values[name] is None else kind.require(name, values[name])
            for name, kind, _ in family.parameters
        }
        latest: dict[str | None, str | None] = {None: None}  # for each parameter, the last known one up to it
        for name, _, after in family.parameters:
            before, value = latest[after], self.values[name]
            if before is not None and value is not None and value < self.values[before]:
                raise InputError(f"{name} is {value:g}, but must not be less than {before}, {self.values[before]:g}")
            latest[name] = before if value is None else name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History) and (self.family, self.values) == (other.family, other.values)

    def __hash__(self) -> int:
        return hash((self.family, *self.values.items()))

    def __repr__(self) -> str:
        return f"History({', '.join(f'{name}={value}' for name, value in self.values.items())})"


class Bottleneck(History):
    """N/N₀ is ``size`` from ``start`` to ``end``, and 1 elsewhere. Give a ``duration`` to fix that instead."""

    def __init__(self, size: Value = None, start: Value = None, end: Value = None, *, duration: Value = None) -> None:
        if end is not None and duration is not None:
            raise InputError("give a bottleneck's end or its duration, not both")
        values = {"size": size, "start": start, "end": end, "duration": duration}
        super().__init__(families.Dip(duration is not None), {f"bottleneck_{k}": v for k, v in values.items()})


class Piecewise(History):
    """Pieces of constant or exponentially changing size. Piece 0 starts today, at size 1.

    Parameters
    ----------
    times
        When pieces 1, 2, ... start, going back: ``time_1``, ``time_2``, ...
    sizes
        Their sizes then: ``size_1``, ... If left out, the size is continuous.
    growths
        g in each piece from 0, as for ``growth``: ``growth_0``, ... All but the last may be negative.
    """

    def __init__(
        self, times: Sequence[Value], sizes: Sequence[Value] | None = None, growths: Sequence[Value] | None = None
    ) -> None:
        changes = require_count("the number of times", len(times), 0, MAX_CHANGES)
        if sizes is None and growths is None:
            raise InputError("a piecewise history needs sizes, growths or both")
        if sizes is not None and len(sizes) != changes:
            raise InputError(f"give one size for each of the {changes} times, not {len(sizes)}")
        if growths is not None and len(growths) != changes + 1:
            raise InputError(f"{changes} times make {changes + 1} pieces, which need as many growths")
        family = families.Steps(changes, sizes is not None, growths is not None)
        given = [value for part in (times, sizes, growths) if part is not None for value in part]
        super().__init__(family, _named(family, given))


class Skyline(History):
    """So many ``steps`` of constant size, placed where coalescences are; ``size_1``, ... are all estimated.

    A fit takes ``smoothing`` × Σ (log ratio of neighbouring sizes)² off the log-likelihood.
    """

    def __init__(self, steps: int = 6, smoothing: float = 1.0) -> None:
        steps = require_count("a skyline's steps", steps, 2, MAX_SKYLINE_STEPS)
        knots = np.geomspace(*_SKYLINE_CLOCK, 2 * steps - 1)[1::2]
        family = families.Staircase(tuple(knots.tolist()), kinds.GROWTH.require("smoothing", smoothing))
        super().__init__(family, _named(family, [None] * (steps - 1)))


class EpochRates(History):
    """Independent exponential epochs: ``rates`` are ``rate_2``, ``rate_3``, ... for 2, 3, ... lineages.

    Later epochs keep the last one's ratio to the standard k(k - 1)/2. Only rates over θ matter, so fix one of them.
    """

    def __init__(self, rates: Sequence[Value] | NDArray) -> None:
        family = families.Rates(1 + require_count("the number of rates", len(rates), 1, MAX_EPOCHS - 1))
        super().__init__(family, _named(family, rates))


class Intensity(History):
    """Any history, from ``function(t, **parameters)``: Λ(t) = ∫ N₀/N from 0 to t, written with ``jax.numpy``.

    It must be continuous, and rise from 0 without bound. Parameters are positive, unless given a value that is not.
    """

    def __init__(self, function: Callable[..., Any], /, **values: Value) -> None:
        arguments = list(inspect.signature(function).parameters.values())[1:]
        values = {a.name: None for a in arguments if a.default is a.empty and a.kind is not a.VAR_KEYWORD} | values
        if taken := [name for name in values if name in RESERVED or name.startswith("beta_")]:
            raise InputError(f"the model already has a parameter {taken[0]}; give the intensity's another name")
        own = (Parameter(name, kinds.POSITIVE if v is None or v > 0 else kinds.SIGNED) for name, v in values.items())
        family = families.Written(function, tuple(own))
        super().__init__(family, values)
        _require_intensity(family, {name: 1.0 if value is None else value for name, value in self.values.items()})


def relative_sizes(family: Family, values: Values, times: ArrayLike) -> NDArray:
    """N/N₀ at these times."""
    return family.size_at(values, _clock_at(family, values, times) * (1 + 1e-9))


def mean_size(family: Family, values: Values, ends: NDArray) -> float:
    """The harmonic mean of N/N₀ between two times."""
    return float(np.ptp(ends) / max(np.ptp(_clock_at(family, values, ends)), 1e-30))


def _clock_at(family: Family, values: Values, times: ArrayLike) -> NDArray:
    if family.slowing(values, 3) is not None:
        raise InputError("free epoch rates are not a history of size")
    times = np.asarray(times, float)[..., None]
    low, step = np.full(times.shape, -40.0), 2.0  # the log of the clock
    for _ in range(9):
        low += step * np.sum(family.time_at(values, np.exp(low + step * np.arange(1, 32))) <= times, -1, keepdims=True)
        step /= 32
    return np.exp(low[..., 0])


def _named(family: Family, values: Sequence[Value] | NDArray) -> dict[str, Value]:
    return {parameter.name: value for parameter, value in zip(family.parameters, values, strict=True)}


def _require_intensity(family: families.Written, values: Values) -> None:
    import jax

    with jax.enable_x64(True):
        times = jax.numpy.asarray(np.r_[0, np.geomspace(1e-6, 1e9, 60)])
        try:
            curve = np.asarray(jax.jit(family.intensity)(values, times))
        except (TypeError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"write the intensity with jax.numpy, for an array of times: {cause}") from error
    finite = curve[np.isfinite(curve)]
    if curve.shape != times.shape or not abs(curve[0]) < 1e-9 or np.any(np.diff(finite) < 0) or curve[-1] < 40:
        raise InputError("an intensity must be 0 at time 0, and rise without bound so that all lineages coalesce")
