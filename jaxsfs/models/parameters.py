"""The parameters of the one-population model."""

import math
from dataclasses import dataclass

from jaxsfs._runtime.errors import InputError

PARAMETERS = ("theta", "growth", "beta")
THETA_RANGE = (1e-9, 1e7)
MAX_GROWTH = 1e6
MAX_BETA = 1e6
MAX_POINTS = 10_000_000


@dataclass(frozen=True)
class Model:
    """A validated point (θ, g, β).

    Attributes
    ----------
    theta
        2 × ploidy × N₀ × mutations per locus per generation.
    growth
        g in N(t) = N₀ exp(-g t), with t in units of ploidy × N₀ generations.
    beta
        Aldous's tree balance; 0 is Kingman's.
    """

    theta: float
    growth: float = 0.0
    beta: float = 0.0

    def __post_init__(self) -> None:
        least, most = THETA_RANGE
        if not least <= self.theta <= most:
            raise InputError(f"theta must be positive (from {least:g} to {most:g}), not {self.theta:g}")
        if not 0 <= self.growth <= MAX_GROWTH:
            raise InputError(f"growth must be from 0 to {MAX_GROWTH:g}, not {self.growth:g}")
        if not -2 < self.beta <= MAX_BETA:
            raise InputError(f"beta must be above -2 and at most {MAX_BETA:g}, not {self.beta:g}")


def require_grid(axes: dict[str, tuple[float, float, int]]) -> None:
    """Refuse a grid, given as each parameter's least value, largest value and count, before it is built."""
    for end in (0, 1):
        Model(**{name: axis[end] for name, axis in axes.items()})
    points = math.prod(axis[2] for axis in axes.values())
    if points > MAX_POINTS:
        raise InputError(f"a grid of {points:,} points is past the limit of {MAX_POINTS:,}")
