"""The composite likelihood, which takes every site as unlinked, as a terrain.

Recombination leaves its estimates unbiased. Its intervals are widened by how much blocks of loci disagree.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit, xlogy

from jaxsfs.inference.results import DROP
from jaxsfs.inference.space import Space
from jaxsfs.inference.terrain import Terrain
from jaxsfs.likelihood.expected import Field
from jaxsfs.models.families import Values

LEAST_BLOCKS = 10
_MOST_BLOCKS = 100


def blocks_of(loci: int, size: int | None = None) -> NDArray:
    """Each locus's block. Neighbours stay together, as they may be linked."""
    return np.arange(loci) // size if size else np.arange(loci) * min(loci, _MOST_BLOCKS) // loci


class CompositeTerrain(Terrain):
    """``weights`` says how often each locus counts."""

    curvature_step = 1e-3

    def __init__(self, space: Space, start: NDArray, field: Field, weights: NDArray | None = None) -> None:
        super().__init__(space, start)
        self.field, self.weights = field, np.ones(len(field.kind)) if weights is None else weights
        self.counts, self.blocks = field.pooled(weights), blocks_of(len(field.kind))
        self.exposure = np.bincount(field.kind, self.weights * field.scales)[:, None]

    def loglik(self, point: NDArray) -> float:
        """Less a constant that keeps it small, so that differences keep their digits."""
        values = self.space.values(point)
        means = self.field.means(self.space.form, values)
        shares = xlogy(self.counts, means * self.exposure / np.maximum(self.counts, 1e-100)) + self.counts
        return float(shares.sum() + self.weights @ self.field.log_quiet(means, values)) - self.penalty(point)

    def penalty(self, point: NDArray) -> float:
        return self.space.form.family.penalty(self.space.values(point))

    def reweighted(self, weights: NDArray) -> "CompositeTerrain":
        return self._lend_frame(CompositeTerrain(self.space, self.peak, self.field, weights))

    def needed_drop(self, point: NDArray) -> float:
        return self.drop_needed_towards(self.space.values(point))

    def drop_needed_towards(self, values: Values) -> float:
        """A true likelihood's drop has a variance of twice itself. The excess over that scales the drop."""
        blocks = self.blocks[-1] + 1
        if blocks < LEAST_BLOCKS:
            return DROP
        peak, there = (self.field.logliks(self.space.form, v) for v in (self.space.values(self.peak), values))
        drops = np.bincount(self.blocks, peak - there)
        excess = blocks * drops.var(ddof=1) / (2 * max(drops.sum(), DROP / 2))
        return max(excess, 1) * stdtrit(blocks - 1, 0.975) ** 2 / 2

    def _measure(self, point: NDArray) -> tuple[float, NDArray]:
        return (here := self.loglik(point)), self.slope_of(self.loglik, point, 1e-7, here)
