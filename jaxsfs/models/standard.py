"""The standard coalescent's clock, which every history turns into time."""

from functools import lru_cache
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.arrays import Array
from jaxsfs.models.families import Family, Values

_TYPICAL_DRAWS = 256
_CELLS, _LAST_READING = 2_048, 45.0


def clock_of(waits: Array, n: Array, xp: ModuleType = np) -> Array:
    """[..., epoch]: the reading at which each epoch ends, from unit exponential ``waits``; 0 past epoch n."""
    epochs = np.arange(waits.shape[-1])
    advances = xp.where((epochs >= 2) & (epochs <= n), waits / np.maximum(epochs * (epochs - 1) // 2, 1), 0)
    return xp.cumsum(advances[..., ::-1], axis=-1)[..., ::-1]


@lru_cache(maxsize=64)
def typical_waits(width: int) -> NDArray:
    """[draw, epoch]: a fixed sample of unit exponentials, in which each epoch's are evenly spread quantiles."""
    shares = np.tile((np.arange(_TYPICAL_DRAWS)[:, None] + 0.5) / _TYPICAL_DRAWS, width)
    return -np.log(np.random.default_rng(0).permuted(shares, axis=0))


@lru_cache(maxsize=64)
def typical_clocks(n: int) -> NDArray:
    """[draw, epoch]: the readings of that sample."""
    return clock_of(typical_waits(n + 1), n)


def mean_durations(family: Family, values: Values, n: int, xp: ModuleType = np) -> Array:
    """E[T_k] at k - 2, by quadrature."""
    readings, chances = _lineage_chances(n)
    if xp is not np:  # JAX remembers an array by its identity, with the precision of the float mode that first used it
        readings, chances = xp.asarray(readings.copy()), chances.copy()
    durations = xp.diff(family.time_at(values, readings, xp)) @ chances
    slowing = family.slowing(values, n + 1, xp)
    return durations if slowing is None else durations * slowing[2:]


@lru_cache(maxsize=128)
def _lineage_chances(n: int) -> tuple[NDArray, NDArray]:
    """Readings from 0, and [cell, k - 2]: the mean chance of k lineages between each reading and the next."""
    from scipy.integrate import solve_ivp

    k = np.arange(2.0, n + 1)
    pairs, unit = k * (k - 1) / 2, 4 / n**2
    readings = unit * np.expm1(np.linspace(0, np.log1p(_LAST_READING / unit), _CELLS + 1))

    def slope(_: float, chances: NDArray) -> NDArray:
        return np.diff(pairs * chances, append=0)

    bands = {"lband": 0, "uband": min(n - 2, 1)}
    solved = solve_ivp(slope, readings[[0, -1]], 1.0 * (k == n), "LSODA", readings, rtol=1e-10, atol=1e-14, **bands)
    # The time spent with k lineages follows from what has left that state, so a constant size is exact.
    spent = -np.diff(np.cumsum(solved.y[::-1], axis=0)[::-1], axis=1) / pairs[:, None]
    return readings, np.maximum(spent / np.diff(readings), 0).T
