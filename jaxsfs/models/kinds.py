"""The kinds of parameter: what values they may take, and the coordinates in which they are searched."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from jaxsfs._runtime.errors import InputError

_EVEN_SHAPE = 10.0


class Kind(NamedTuple):
    """Pairs are (least, most).

    Attributes
    ----------
    allowed, wording
        The values that a model accepts, and that range in words.
    bounds
        Where a fit searches unless told otherwise.
    natural
        What an interval reports on reaching ``bounds``.
    usual
        Where a search for a first guess starts.
    forward, backward
        To and from a coordinate in which log-likelihoods are close to polynomials, and a step of 1 is large.
    """

    allowed: tuple[float, float]
    wording: str
    bounds: tuple[float, float]
    natural: tuple[float, float]
    usual: tuple[float, float]
    forward: Callable[[Any], Any]
    backward: Callable[[Any], Any]

    def require(self, name: str, value: Any) -> float:
        """The value as a float, if it is allowed."""
        if not (isinstance(value, Real) or (hasattr(value, "dtype") and not np.ndim(value))):
            raise InputError(f"{name} must be a number, not {str(value)[:40]!r}")
        if not self.allowed[0] <= value <= self.allowed[1]:
            raise InputError(f"{name} must be {self.wording}, not {value:g}")
        return float(value)


class Parameter(NamedTuple):
    """``after`` names the parameter that this one may not be less than."""

    name: str
    kind: Kind
    after: str | None = None


def _positive(allowed: tuple[float, float], bounds: tuple[float, float], usual: tuple[float, float]) -> Kind:
    span = f"from {allowed[0]:g} to {allowed[1]:g}"
    return Kind(allowed, f"positive ({span})" if allowed[0] else span, bounds, (0, math.inf), usual, _log, np.exp)


def _from_zero(most: float, bound: float, natural: float, usual: float, unit: float) -> Kind:
    ways = partial(_log_units, unit), partial(_from_log_units, unit)
    return Kind((0, most), f"from 0 to {most:g}", (0, bound), (0, natural), (0, usual), *ways)


def _log_units(unit: float, value: Any) -> Any:
    return np.log1p(np.divide(value, unit))


def _from_log_units(unit: float, coordinate: Any) -> Any:
    return unit * np.expm1(coordinate)


def _log(value: Any) -> Any:
    return np.log(np.maximum(value, 1e-12))  # a time may be 0


def _log_balance(beta: Any) -> Any:
    """log((β + 2)/(β + 4)), which is smooth at both -2 and infinity."""
    return -np.log1p(2 / (np.asarray(beta) + 2))


def _from_log_balance(coordinate: Any) -> Any:
    return 2 / np.expm1(-np.asarray(coordinate)) - 2


def _log_evenness(shape: Any) -> Any:
    """Like the log of a small shape, and like the variance, 1/shape, near equal rates, where the log has no slope."""
    return -np.log1p(_EVEN_SHAPE / np.asarray(shape))


def _from_log_evenness(coordinate: Any) -> Any:
    return _EVEN_SHAPE / np.expm1(-np.asarray(coordinate))


THETA = _positive((1e-9, 1e7), (1e-6, 1e7), (1, 1))
GROWTH = _from_zero(1e6, 1e4, math.inf, 30, 1)
BETA = Kind(
    (math.nextafter(-2, 0), 1e6),
    "above -2 and at most 1e+06",
    (-1.99, 1e3),
    (-2, math.inf),
    (-1, 2),
    _log_balance,
    _from_log_balance,
)
SIZE = _positive((1e-8, 1e8), (1e-4, 1e4), (0.02, 10))
TIME = _positive((0, 1e8), (1e-4, 100), (0.01, 1.5))
RATE = _positive((1e-8, 1e12), (1e-3, 1e8), (1, 1))
SHAPE = _positive((0.15, 1e4), (0.15, 1e3), (0.5, 20))._replace(forward=_log_evenness, backward=_from_log_evenness)
MISORIENTATION = _from_zero(0.5, 0.5, 0.5, 0.1, 0.02)
SPREAD = _from_zero(5, 3, math.inf, 1, 1)
POSITIVE = _positive((1e-12, 1e12), (1e-6, 1e6), (0.1, 10))
SIGNED = Kind((-1e6, 1e6), "from -1e+06 to 1e+06", (-1e4, 1e4), (-math.inf, math.inf), (-5, 30), np.arcsinh, np.sinh)
