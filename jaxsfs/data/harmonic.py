"""Harmonic sums, to which the expected numbers of variable sites are proportional at constant size."""

import numpy as np
from numpy.typing import NDArray


def harmonic(n: NDArray | int, power: int = 1) -> NDArray:
    """Σ 1/j^power for j below n, which is 0 for n below 2."""
    return np.r_[0, 0, np.cumsum(np.arange(1.0, np.max(n, initial=2)) ** -power)][n]
