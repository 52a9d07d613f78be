"""Coordinates in which log-likelihoods are close to polynomials, and a step means as much along each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.history import Growth


def to_coordinate(name: str, value: Any) -> Any:
    """log θ, log(1 + g), or log((β + 2)/(β + 4)), which is smooth at both β = -2 and β = ∞."""
    if name == "theta":
        return np.log(value)
    return np.log1p(value) if name == "growth" else -np.log1p(2 / (np.asarray(value) + 2))


def from_coordinate(name: str, coordinate: Any) -> Any:
    """The inverse of ``to_coordinate``."""
    if name == "theta":
        return np.exp(coordinate)
    return np.expm1(coordinate) if name == "growth" else 2 / np.expm1(-np.asarray(coordinate)) - 2


def typical_durations(n: int, growth: NDArray) -> NDArray:
    """[growth, epoch - 2]: the durations if every epoch took its mean intensity. Exact means at g = 0."""
    ends = Growth(growth[:, None]).time_at(2 / np.arange(1, n + 1) - 2 / n)
    return ends[:, :-1] - ends[:, 1:]


def log_shortening(n: int, growth: NDArray) -> NDArray:
    """About log(total branch length at constant size / that with growth): the ridge of θ against growth."""
    lengths = typical_durations(n, np.append(growth, 0)) @ np.arange(2, n + 1)
    return np.log(lengths[-1] / lengths[:-1])
