"""Grids of parameters, and estimates on them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.parameters import Model
from jaxsfs.smc.particles import RUNS

Index = tuple[int, ...]


class Grid(NamedTuple):
    """Point (i, j, k) is ``theta[i, j]``, ``growth[j]``, ``beta[k]``. θ may thus follow a ridge along growth."""

    theta: NDArray
    growth: NDArray
    beta: NDArray

    @classmethod
    def of(cls, model: Model) -> "Grid":
        """The grid of one point."""
        return cls(
            np.full((1, 1), float(model.theta)),
            np.full(1, float(model.growth)),
            np.full(1, float(model.beta)),
        )

    @property
    def shape(self) -> Index:
        return (*self.theta.shape, len(self.beta))

    @property
    def middle(self) -> Index:
        return tuple(size // 2 for size in self.shape)

    @property
    def pairs(self) -> tuple[NDArray, NDArray]:
        """θ and growth at each (i, j), flattened."""
        return self.theta.ravel(), np.broadcast_to(self.growth, self.theta.shape).ravel()

    def model(self, index: Index, base: Model | None = None) -> Model:
        """The point, with any other parameters from ``base``."""
        i, j, k = index
        point = {"theta": float(self.theta[i, j]), "growth": float(self.growth[j]), "beta": float(self.beta[k])}
        return Model(**point) if base is None else replace(base, **point)  # type: ignore[arg-type]

    def take(self, i: slice | NDArray, j: slice | NDArray, k: slice | NDArray) -> "Grid":
        return Grid(self.theta[i][:, j], self.growth[j], self.beta[k])


class Estimate(NamedTuple):
    """A total over loci on a grid, and each locus's part in it at the grid's middle.

    Attributes
    ----------
    loglik, variance
        The total and its Monte Carlo variance.
    deviations
        [run, ...]: how much the total would differ if each run stood alone, to first order.
    log_spread
        The mean over loci of log(Σw² / (Σw)²), which rises as a few particles take all the weight.
    locus_loglik, locus_variance, locus_banks
        Shape (loci,).
    """

    loglik: NDArray
    variance: NDArray
    deviations: NDArray
    log_spread: NDArray
    locus_loglik: NDArray
    locus_variance: NDArray
    locus_banks: NDArray

    @classmethod
    def zero(cls, shape: Index, loci: int) -> "Estimate":
        on_grid, by_locus = np.zeros((3, *shape)), np.zeros((2, loci))
        deviations, banks = np.zeros((RUNS, *shape)), np.zeros(loci, np.int64)
        return cls(on_grid[0], on_grid[1], deviations, on_grid[2], by_locus[0], by_locus[1], banks)

    def pooled(self, other: "Estimate", share: float) -> "Estimate":
        """The mean with an independent estimate, which gets this ``share`` of the weight."""
        powers = (1, 2, 1, 1, 1, 2, 0)
        return Estimate._make(
            (1 - share) ** p * a + share**p * b if p else a + b for a, b, p in zip(self, other, powers, strict=True)
        )


def highest(values: NDArray) -> Index:
    """The index of the largest value."""
    return tuple(int(i) for i in np.unravel_index(values.argmax(), values.shape))
