"""From banks of particles to log-likelihoods on a grid, with their errors."""

from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import Memo
from jaxsfs.likelihood.bank import Bank, GridSums
from jaxsfs.likelihood.batches import Batch, Sampling
from jaxsfs.likelihood.grid import RUNS, Estimate, Grid
from jaxsfs.likelihood.kernels import grid_sums
from jaxsfs.models.splitting import log_split_factors

_PAIRS, _BETAS = 64, 32  # points in one call, fixed so that a new grid compiles nothing


class Sums(NamedTuple):
    """Over a locus's banks: each run's estimates, their squares, and the particles' squared weights."""

    log_scale: NDArray
    runs: NDArray
    run_squares: NDArray
    weight_squares: NDArray

    @classmethod
    def of(cls, log_scale: NDArray, runs: NDArray, weight_squares: NDArray) -> "Sums":
        return cls(log_scale, runs, (runs**2).sum(axis=0), weight_squares)

    def plus(self, other: "Sums") -> "Sums":
        log_scale = np.maximum(self.log_scale, other.log_scale)
        a, b = np.exp(self.log_scale - log_scale), np.exp(other.log_scale - log_scale)
        return Sums(
            log_scale,
            a * self.runs + b * other.runs,
            a**2 * self.run_squares + b**2 * other.run_squares,
            a**2 * self.weight_squares + b**2 * other.weight_squares,
        )


def add_up(bank_sums: Iterator[tuple[int, Sums]], weights: NDArray, banks: NDArray, grid: Grid) -> Estimate:
    """Estimate Σ ``weights`` × log-likelihood from ``banks`` banks a locus. Loci with none are left out."""
    estimate, middle = Estimate.zero(grid.shape, len(banks)), grid.middle
    loglik, variance, deviations, log_spread, *_ = estimate
    for locus, parts in groupby(bank_sums, key=lambda part: part[0]):
        sums, runs = reduce(Sums.plus, (part for _, part in parts)), RUNS * banks[locus]
        whole = sums.runs.sum(axis=0)
        relative = np.maximum(runs * sums.run_squares / whole**2 - 1, 0) / (runs - 1)
        # The log of an unbiased estimate is low by half its variance, which would add up over loci.
        value = sums.log_scale + np.log(whole / runs) + relative / 2
        # Student's variance, so that two standard errors cover about 95% with few runs too.
        relative *= (runs - 1) / (runs - 3)
        loglik += weights[locus] * value
        variance += weights[locus] ** 2 * relative
        deviations += weights[locus] * (RUNS * sums.runs / whole - 1)
        log_spread += np.log(sums.weight_squares / whole**2) / np.count_nonzero(banks)
        estimate.locus_loglik[locus], estimate.locus_variance[locus] = value[middle], relative[middle]
    return estimate._replace(locus_banks=banks)


def growth_sums(
    sampling: Sampling, banks: NDArray, grid: Grid, rng: np.random.Generator, lone: bool, label: str | None
) -> Iterator[tuple[int, Sums]]:
    """Each bank's locus and sums, drawn at the grid's middle. ``lone`` promises that every grid is one point."""
    anchor = grid.model(grid.middle)
    thetas, growths = (
        np.insert(chunks(values, 1 if lone else _PAIRS), 0, first, axis=1)
        for values, first in zip(grid.pairs, (anchor.theta, anchor.growth), strict=True)
    )
    used = np.minimum(grid.theta.size - _PAIRS * np.arange(len(thetas)), _PAIRS).astype(np.int32)

    @Memo
    def beta_tables(width: int) -> list[tuple[NDArray, NDArray]]:
        factors = np.array([log_split_factors(beta, width - 1) for beta in grid.beta])
        log_f, log_z = (factors - log_split_factors(anchor.beta, width - 1)).transpose(1, 2, 0)
        parts = chunks(np.arange(len(grid.beta)), 1 if lone else _BETAS)
        return [(log_f[:, part], log_z[:, part]) for part in parts]

    def weigh(batch: Batch, bank: Bank) -> GridSums:
        scales, tables = sampling.scales[batch.loci, None], beta_tables[batch.shape.width]
        blocks = [
            [grid_sums(batch.words, bank, scales * theta / 2, batch.n, growth, pairs, *table) for table in tables]
            for theta, growth, pairs in zip(thetas, growths, used, strict=True)
        ]
        fields = (np.block([[np.asarray(block[i]) for block in row] for row in blocks]) for i in range(3))
        points = (..., slice(grid.theta.size), slice(len(grid.beta)))
        return GridSums._make(field[points].reshape(*field.shape[:-2], *grid.shape) for field in fields)

    for batch, sums in sampling.draw(banks, anchor, rng, weigh, label):
        for lane in range(batch.used):
            yield batch.loci[lane], Sums.of(*(np.asarray(field[lane]) for field in sums))


def chunks(values: NDArray, size: int) -> NDArray:
    """Rows of ``size`` values, the last filled up with repeats."""
    return np.resize(values, (-(-len(values) // size), size))
