"""Loci of one sample size on the lattice of partitions: their batches, cost, size limit and solution."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import core_count, run_jobs
from jaxsfs.likelihood.exact.clock import clocks_of, count_panels
from jaxsfs.likelihood.exact.groups import groups_of
from jaxsfs.likelihood.exact.panels import NODES
from jaxsfs.likelihood.exact.partitions import count_rows, levels_of
from jaxsfs.likelihood.exact.points import Points
from jaxsfs.likelihood.exact.states import key_span, rows_of
from jaxsfs.likelihood.exact.sweep import DENSE_PANELS, Sweep
from jaxsfs.models.splitting import split_law

MAX_BYTES = 9e8
MAX_SECONDS = 120.0  # for one locus at one point

_BATCH_ROWS = 50_000
_BATCH_SPLITS = 2_000_000  # loci × splits pruned at once
_SWEEP_VALUES = 1_000_000  # pairs share a sweep until it holds this many floats
_THREADED_SECONDS = 0.5


class LatticeLoci:
    """Loci of one sample size and folding, with ``counts[i, j]`` mutations of class j."""

    def __init__(self, counts: NDArray, folded: bool, scales: NDArray, points: Points) -> None:
        self.counts, self.folded, self.scales, self.points = counts, folded, scales, points
        self.n, self.sites = counts.shape[1], counts.sum(axis=1)
        levels = levels_of(self.n, folded)
        self.splits = sum(np.count_nonzero(level.chance) for level in levels)
        self.rows = count_rows(counts, folded)
        self.keys = key_span(counts) * max(len(level.edges) for level in levels)
        self.batch = self._label_batches()
        self.costs, self.bytes = self._estimate()

    def seconds(self) -> NDArray:
        """Each locus's share of the CPU time; inf past the size limit."""
        return self.costs

    def logliks(self) -> NDArray:
        """Each locus's log-likelihood at the only point."""
        logliks = np.empty(len(self.counts))

        def store(loci: NDArray) -> None:
            for _, _, values in self._solve(loci):
                logliks[loci] = values[:, 0]

        self._each_batch(store)
        return logliks

    def totals(self, weights: NDArray) -> NDArray:
        """The weighted sum of the log-likelihoods, of shape (pairs, betas)."""

        def total(loci: NDArray) -> NDArray:
            totals = np.empty((len(self.points.mu), len(self.points.beta)))
            for pairs, b, values in self._solve(loci):
                totals[pairs, b] = weights[loci] @ values
            return totals

        return np.sum(self._each_batch(total), axis=0)

    def _each_batch(self, work: Callable[[NDArray], NDArray | None]) -> list:
        batches = groups_of(self.batch)
        if self.costs.sum() < _THREADED_SECONDS:
            return [work(loci) for loci in batches]
        # The size limit holds for all threads together.
        alone = np.bincount(self.batch, self.bytes) > MAX_BYTES / core_count()
        shared = [loci for loci in batches if not alone[self.batch[loci[0]]]]
        return run_jobs(work, shared) + [work(loci) for loci in batches if alone[self.batch[loci[0]]]]

    def _solve(self, loci: NDArray) -> Iterator[tuple[NDArray, int, NDArray]]:
        """Yield pairs, the index of a β, and the log-likelihoods there by (locus, pair)."""
        counts, scales, (mu, growth, betas) = self.counts[loci], self.scales[loci], self.points
        levels = list(rows_of(counts, self.folded, scales))
        laws = [split_law(beta, self.n) for beta in betas]
        rows = sum(len(level.box) for level in levels)
        sites = int(self.sites[loci].max())
        for clock in clocks_of(
            self.n, sites, mu * scales[0], growth, lambda p: _SWEEP_VALUES / self._values(rows, p)
        ):
            sweep = Sweep(counts, scales, levels, mu[clock.pairs], clock)
            for b, law in enumerate(laws):
                yield clock.pairs, b, sweep.logliks(law)

    def _values(self, rows: NDArray | int, panels: NDArray | int) -> NDArray:
        """The floats that a sweep holds for one pair: its states, and its kernels."""
        nodes = NODES * panels
        return rows * (nodes + panels + 3) + self.n * nodes * NODES * np.minimum(panels + 1, DENSE_PANELS)

    def _label_batches(self) -> NDArray:
        """Number the batches. A locus that fills one goes alone; the others' keys then fit 63 bits."""
        changing = self.points.growth.any()
        most_rows = _BATCH_ROWS / (5 if changing else 1)
        load = np.maximum(np.maximum(self.rows / most_rows, self.keys / 2.0**44), self.splits / _BATCH_SPLITS)
        load = np.clip(load, 1 / 4096, 1)
        # A batch runs as long as its longest locus. If size changes, all its loci share one clock.
        length = np.log2(self.sites if changing else self.sites // 32 + 1).astype(int)
        kinds = np.stack(
            [np.log2(self.counts[:, 1] + 2).astype(int), length, load == 1, self.scales * changing]
        )
        order = np.lexsort(kinds)
        opens = np.diff(kinds[:, order]).any(axis=0) | (np.diff(np.cumsum(load[order]) // 1) > 0)
        batch = np.empty(len(order), int)
        batch[order] = np.cumsum(np.r_[0, opens | (load[order][1:] == 1)])
        return batch

    def _estimate(self) -> tuple[NDArray, NDArray]:
        """CPU seconds, fitted to timings on one core, and bytes."""
        n, rows, (mu, growth, betas) = self.n, self.rows, self.points
        steps, window = np.zeros((2, self.batch.max() + 1), int)
        np.maximum.at(steps, self.batch, self.sites)
        np.maximum.at(window, self.batch, self.counts[:, 1] + 1)
        steps, window, sharing = steps[self.batch], window[self.batch], np.bincount(self.batch)[self.batch]
        # Loci of similar scale have about the same panels, which keeps this quick for many loci and pairs.
        kinds, kind = np.unique(steps + 1j * np.round(2 * np.log(self.scales)), return_inverse=True)
        panels = count_panels(n, kinds.real[:, None], mu * np.exp(kinds.imag[:, None] / 2), growth)
        slow = np.where((panels > DENSE_PANELS) | (kinds.real[:, None] > 500), 4, 1)
        update = slow * np.where(panels, 1.5e-7 * panels, 1e-8 if len(mu) > 1 else 2e-8)
        setup = n * 3e-5 * panels.sum(axis=1)[kind]
        values = np.bincount(self.batch, rows)[self.batch] * (NODES * panels + 1).sum(axis=1)[kind]
        clocks = 1 + np.count_nonzero(np.diff(np.sort(panels)), axis=1)[kind] + values // _SWEEP_VALUES
        stepping = n * steps * 1e-5 * slow.max(axis=1)[kind]
        shared = n * 3e-4 + setup + len(betas) * np.minimum(clocks, len(mu)) * stepping
        own = 5e-8 * self.splits + rows * (4e-7 + len(betas) * window * update.sum(axis=1)[kind])
        size = 8 * self._values(rows, panels.max(axis=1)[kind]) + rows * (3 * n + 40)
        fits = (size <= MAX_BYTES) & (self.keys * (steps + 2) < 2.0**63)
        fits &= rows * window * update.max(axis=1)[kind] + stepping <= MAX_SECONDS
        return np.where(fits, shared / sharing + own, np.inf), size
