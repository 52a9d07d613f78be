"""From banks of particles to log-likelihoods on a grid, with their errors.

A batch adds up its own loci on the device. Only its first and last, whose banks may go on in the batches beside it,
are left to the host.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from operator import itemgetter
from types import ModuleType
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import compiled
from jaxsfs._runtime.workers import Memo
from jaxsfs.likelihood import kernels
from jaxsfs.likelihood.batches import Batch, Sampling
from jaxsfs.likelihood.grid import Estimate, Grid
from jaxsfs.models.arrays import Array
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Model
from jaxsfs.models.splitting import log_split_factors
from jaxsfs.smc.genealogies import Drawn
from jaxsfs.smc.particles import RUNS, Bank
from jaxsfs.smc.weights import Sums

# Points in one call, fixed so that a new grid compiles nothing.
_PAIRS, _BETAS, _POINTS = 64, 32, 16


class _Reduced(NamedTuple):
    """A batch's ``loci``: the sums of the two ``ends``, and the results of ``_totals`` for those between."""

    loci: NDArray
    ends: Sums
    totals: NDArray | float
    at_middle: NDArray


class Pass(NamedTuple):
    """An estimate of Σ ``weights`` × log-likelihood from ``banks`` banks a locus, drawn at the middle of the ``grid``.

    Loci with no bank are left out. ``lone`` promises that every grid is one point.
    """

    sampling: Sampling
    weights: NDArray
    banks: NDArray
    grid: Grid
    lone: bool

    def by_growth(self, rng: Generator, label: str | None) -> Estimate:
        grid, pairs, betas = self.grid, 1 if self.lone else _PAIRS, 1 if self.lone else _BETAS
        anchor, beta_chunks = grid.model(grid.middle), _chunks(np.arange(len(grid.beta)), betas)
        thetas, growths = (
            np.insert(_chunks(values, pairs), 0, first, axis=1)
            for values, first in zip(grid.pairs, (anchor.theta, anchor.growth), strict=True)
        )
        used = np.minimum(grid.theta.size - pairs * np.arange(len(thetas)), pairs).astype(np.int32)
        places = np.arange(len(thetas) * pairs * beta_chunks.size).reshape(len(thetas), -1, pairs, betas)
        places = places.swapaxes(1, 2).reshape(-1, beta_chunks.size)[: grid.theta.size, : len(grid.beta)].ravel()

        @Memo
        def beta_tables(width: int) -> list[tuple[NDArray, NDArray]]:
            factors = np.array([log_split_factors(beta, width - 1) for beta in grid.beta])
            log_f, log_z = (factors - log_split_factors(anchor.beta, width - 1)).transpose(1, 2, 0)
            return [(log_f[:, part], log_z[:, part]) for part in beta_chunks]

        def weigh(batch: Batch, bank: Bank) -> _Reduced:
            scales = self.sampling.scales[batch.loci, None]
            chunks = (
                kernels.growth_sums(batch.words, bank, scales * theta / 2, batch.n, growth, count, *table)
                for theta, growth, count in zip(thetas, growths, used, strict=True)
                for table in beta_tables[batch.shape.width]
            )
            return self._reduce(batch, chunks, places)

        return self._add_up(self.sampling.growth_banks(self.banks, anchor, rng, weigh, label))

    def by_genealogies(self, base: Model, rng: Generator, label: str | None) -> Estimate:
        """For ``base`` with the grid's θ, growth and β."""
        grid, size = self.grid, 1 if self.lone else _POINTS
        values: Values = {
            **base.values,
            "theta": grid.theta[..., None],
            "growth": grid.growth[:, None],
            "beta": grid.beta,
        }
        columns = [_chunks(np.broadcast_to(values[name], grid.shape).ravel(), size) for name in base.values]
        points = [dict(zip(base.values, chunk, strict=True)) for chunk in zip(*columns, strict=True)]

        def weigh(batch: Batch, drawn: Drawn) -> _Reduced:
            chunks = (kernels.genealogy_sums(base.form, own, drawn) for own in points)
            return self._reduce(batch, chunks, np.arange(np.prod(grid.shape)))

        return self._add_up(self.sampling.genealogies(self.banks, grid.model(grid.middle, base), rng, weigh, label))

    @property
    def _middle(self) -> int:
        return int(np.ravel_multi_index(self.grid.middle, self.grid.shape))

    def _reduce(self, batch: Batch, chunks: Iterator[Sums], places: NDArray) -> _Reduced:
        """``chunks`` are [lane, point]. Laid end to end, they have the grid's points at ``places``."""

        def joined(parts: list[Array], axis: int) -> NDArray:
            return np.concatenate(parts, axis).take(places, axis)

        lanes = len(batch.loci)
        if lanes == 1:
            ends = jax.tree.map(lambda *parts: joined(list(parts), 1), *map(jax.device_get, chunks))
            return _Reduced(batch.loci, ends, 0.0, np.zeros((2, 0)))
        firsts = np.diff(batch.loci[: batch.used], prepend=-1) != 0
        loci, numbers = batch.loci[: batch.used][firsts], np.full(lanes, lanes, np.int32)
        numbers[: batch.used] = np.cumsum(firsts) - 1
        inner = np.zeros((2, lanes))
        inner[:, 1 : len(loci) - 1] = self.weights[loci[1:-1]], RUNS * self.banks[loci[1:-1]]
        middle, given = places[self._middle], jax.device_put((numbers, *inner, np.array([0, len(loci) - 1])))
        reduced = [_reduce_lanes(sums, *given, middle % sums.log_scale.shape[1]) for sums in chunks]
        ends, totals, at_middle = zip(*jax.device_get(reduced), strict=True)
        ends = jax.tree.map(lambda *parts: joined(list(parts), 1), *ends)
        return _Reduced(loci, ends, joined(list(totals), 0), at_middle[middle // len(totals[0])][:, 1 : len(loci) - 1])

    def _add_up(self, batches: Iterator[tuple[Batch, _Reduced]]) -> Estimate:
        totals, by_locus = np.zeros((np.prod(self.grid.shape), 3 + RUNS)), np.zeros((2, len(self.banks)))

        def ends() -> Iterator[tuple[int, Sums]]:
            for _, (loci, sums, inner, at_middle) in batches:
                totals[:] += inner
                by_locus[:, loci[1:-1]] = at_middle
                for side in range(min(len(loci), 2)):
                    yield loci[-side], Sums(*(field[side, None] for field in sums))

        for locus, parts in groupby(ends(), itemgetter(0)):
            sums = reduce(Sums.plus, map(itemgetter(1), parts))
            own, by_locus[:, [locus]] = _totals(sums, self.weights[[locus]], RUNS * self.banks[[locus]], self._middle)
            totals += own
        loglik, variance, log_spread, *deviations = totals.T.reshape(-1, *self.grid.shape)
        log_spread = log_spread / max(np.count_nonzero(self.banks), 1)
        return Estimate(loglik, variance, np.array(deviations), log_spread, *by_locus, self.banks)


def _totals(sums: Sums, weights: Array, runs: Array, middle: Array, xp: ModuleType = np) -> tuple[Array, Array]:
    """From [locus, point]: the terms of an ``Estimate`` at each point, and each locus's part at the ``middle`` one."""
    (value, variance), whole, weights = sums.estimate(runs[:, None], xp), sums.runs.sum(axis=-1), weights[:, None]
    terms = xp.stack([weights * value, weights**2 * variance, xp.log(sums.weight_squares / whole**2)], axis=-1)
    terms = xp.concatenate([terms, weights[..., None] * (RUNS * sums.runs / whole[..., None] - 1)], axis=-1)
    return xp.where(runs[:, None, None] > 0, terms, 0).sum(axis=0), xp.stack([value[:, middle], variance[:, middle]])


@compiled
def _reduce_lanes(
    sums: Sums, numbers: Array, weights: Array, runs: Array, ends: Array, middle: Array
) -> tuple[Sums, Array, Array]:
    sums = sums.by_locus(numbers, len(numbers))
    return jax.tree.map(itemgetter(ends), sums), *_totals(sums, weights, runs, middle, jnp)


def _chunks(values: NDArray, size: int) -> NDArray:
    """Rows of ``size`` values, the last filled up with repeats."""
    return np.resize(values, (-(-len(values) // size), size))
