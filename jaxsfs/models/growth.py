"""Exponential change of size, as a coalescent intensity."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from jaxsfs.models.arrays import Array

_SERIES_BELOW = 1e-4


class Growth(NamedTuple):
    """N(t) = N₀ exp(-rate × t). Values and gradients stay accurate at rate 0."""

    rate: Array

    def log_rate(self, time: Array, xp: ModuleType = np) -> Array:
        """log Λ′(t): the log of the rate at which one pair of lineages coalesces."""
        return self.rate * time

    def intensity(self, time: Array, xp: ModuleType = np) -> Array:
        """Λ(t), the integral of that rate from the present."""
        x = self.rate * time
        small = abs(x) < _SERIES_BELOW
        safe = xp.where(small, 1, x)
        return time * xp.where(small, 1 + x * (1 / 2 + x / 6), xp.expm1(safe) / safe)

    def time_at(self, intensity: Array, xp: ModuleType = np) -> Array:
        """The inverse of ``intensity``."""
        x = self.rate * intensity
        small = abs(x) < _SERIES_BELOW
        safe = xp.where(small, 1, x)
        return intensity * xp.where(small, 1 - x * (1 / 2 - x / 3), xp.log1p(safe) / safe)
