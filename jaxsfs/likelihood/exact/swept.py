"""Loci of any number of mutations, swept at each point: their batches, cost, size limit and solution."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.workers import core_count, run_jobs
from jaxsfs.likelihood.exact.clock import clocks_of, count_panels
from jaxsfs.likelihood.exact.lattice import Lattices
from jaxsfs.likelihood.exact.panels import NODES
from jaxsfs.likelihood.exact.pieces import panel_ends, piece_clock
from jaxsfs.likelihood.exact.points import Points
from jaxsfs.likelihood.exact.states import Rows, rows_of
from jaxsfs.likelihood.exact.sweep import DENSE_PANELS, Sweep
from jaxsfs.likelihood.groups import groups_of
from jaxsfs.models.histories import History
from jaxsfs.models.splitting import split_law

MAX_BYTES = 8e8
MAX_SECONDS = 120.0  # for one locus at one point

_BATCH_ROWS = 50_000
_SWEEP_VALUES = 1_000_000  # pairs share a sweep until it holds this many floats
_THREADED_SECONDS = 0.5
_DENSITIES = (1, 2, 4, 8, 16)
_SETTLED = 1e-4  # the finer result is then thousands of times closer


class SweptLoci:
    """Loci in batches, each of which shares its rows between all the points."""

    def __init__(self, loci: Lattices, points: Points) -> None:
        self.loci, self.points = loci, points
        self.batch = self._label_batches()
        self.costs, self.bytes = self._estimate()

    def seconds(self) -> NDArray:
        """Each locus's share of the CPU time; inf past the size limit."""
        return self.costs

    def logliks(self) -> NDArray:
        """Each locus's log-likelihood at the only point."""
        logliks = np.empty(len(self.batch))

        def store(batch: NDArray) -> None:
            for _, _, values in self._solve(batch):
                logliks[batch] = values[:, 0]

        self._each_batch(store)
        return logliks

    def totals(self, weights: NDArray) -> NDArray:
        """The weighted sum of the log-likelihoods, of shape (pairs, betas)."""

        def total(batch: NDArray) -> NDArray:
            totals = np.empty((len(self.points.mu), len(self.points.beta)))
            for pairs, b, values in self._solve(batch):
                totals[pairs, b] = weights[batch] @ values
            return totals

        return np.sum(self._each_batch(total), axis=0)

    def _each_batch(self, work: Callable[[NDArray], NDArray | None]) -> list:
        batches = groups_of(self.batch)
        if self.costs.sum() < _THREADED_SECONDS:
            return [work(batch) for batch in batches]
        # The limit on memory holds for all threads together.
        alone = np.bincount(self.batch, self.bytes) > MAX_BYTES / core_count()
        results = run_jobs(work, [batches[i] for i in np.flatnonzero(~alone)])
        return results + [work(batches[i]) for i in np.flatnonzero(alone)]

    def _solve(self, batch: NDArray) -> Iterator[tuple[NDArray, int, NDArray]]:
        """Yield pairs, the index of a β, and the log-likelihoods there by (locus, pair)."""
        loci, (mu, growth, betas, history) = self.loci.take(batch), self.points
        levels = list(rows_of(loci.counts, loci.folded, loci.scales))
        laws = [split_law(beta, loci.n) for beta in betas]
        rows = sum(len(level.box) for level in levels)
        if history is not None:
            for pair in range(len(mu)):
                for b, values in enumerate(self._converged(loci, levels, laws, history, pair)):
                    yield np.array([pair]), b, values
            return

        def most(panels: int) -> float:
            return _SWEEP_VALUES / float(self._values(rows, panels))

        for clock in clocks_of(loci.n, int(loci.sites.max()), mu * loci.scales[0], growth, most):
            sweep = Sweep(loci.counts, loci.scales, levels, mu[clock.pairs], clock)
            for b, law in enumerate(laws):
                yield clock.pairs, b, sweep.logliks(law)

    def _converged(
        self, loci: Lattices, levels: list[Rows], laws: list[NDArray], history: History, pair: int
    ) -> NDArray:
        """No rule for the panels suits every history, so they are doubled until the result stands still."""
        mu, coarser = self.points.mu[[pair]], np.array(np.inf)
        for density in _DENSITIES:
            clock = piece_clock(history, loci.n, int(loci.sites.max()), mu[0] * loci.scales[0], pair, density)
            sweep = Sweep(loci.counts, loci.scales, levels, mu, clock)
            logliks = np.array([sweep.logliks(law) for law in laws])
            if np.abs(logliks - coarser).max() < _SETTLED and logliks.min() > -1e20:
                return logliks
            coarser = logliks
        raise InputError("the exact solver does not converge for this history and these loci; use the filter sampler")

    def _values(self, rows: NDArray | int, panels: NDArray | int) -> NDArray:
        """The floats that a sweep holds for one pair: its states, and its kernels."""
        nodes = NODES * panels
        return rows * (nodes + panels + 3) + self.loci.n * nodes * NODES * np.minimum(panels + 1, DENSE_PANELS)

    def _label_batches(self) -> NDArray:
        """Number the batches from 0. A locus that fills one goes alone."""
        loci, changing = self.loci, self.points.growth.any() or self.points.history is not None
        load = loci.load(loci.rows * (5 + loci.sites / 20 if changing else 1) / _BATCH_ROWS)
        # A batch runs as long as its longest locus. If size changes, all its loci share one clock.
        length = np.log2(np.maximum(loci.sites, 1) if changing else loci.sites // 32 + 1).astype(int)
        singletons = np.log2(loci.counts[:, 1] + 2).astype(int)
        kinds = np.stack([singletons, length, load == 1, loci.scales * changing])
        order = np.lexsort(kinds)
        opens = np.diff(kinds[:, order]).any(axis=0) | (np.diff(np.cumsum(load[order]) // 1) > 0)
        batch = np.empty(len(order), int)
        batch[order] = np.cumsum(np.r_[0, opens | (load[order][1:] == 1)])
        return batch

    def _estimate(self) -> tuple[NDArray, NDArray]:
        """CPU seconds, fitted to timings on one core, and bytes."""
        loci, batch, (mu, growth, betas, history) = self.loci, self.batch, self.points
        steps, window = np.zeros((2, batch.max() + 1), int)
        np.maximum.at(steps, batch, loci.sites)
        np.maximum.at(window, batch, loci.counts[:, 1] + 1)
        steps, updates = steps[batch], loci.rows * window[batch]

        # Loci of similar scale have about the same panels, which keeps this quick for many loci and pairs.
        kinds, kind = np.unique(steps + 1j * np.round(2 * np.log(loci.scales)), return_inverse=True)
        sites, own_mu = kinds.real[:, None], mu * np.exp(kinds.imag[:, None] / 2)
        if history is None:
            panels = count_panels(loci.n, sites, own_mu, growth)
        else:
            panels = np.vectorize(lambda *point: 3 * len(panel_ends(history, loci.n, *point)))(sites, own_mu)
        scaled = np.where((panels > DENSE_PANELS) | (sites > 500), 3, 1)
        per_update = scaled * np.where(panels, 1.5e-7 * panels, 1.4e-8 if len(mu) > 1 else 2e-8)
        per_sweep = loci.n * steps * 1e-5 * scaled.max(axis=1)[kind]

        values = np.bincount(batch, loci.rows)[batch] * (NODES * panels + 1).sum(axis=1)[kind]
        clocks = 1 + np.count_nonzero(np.diff(np.sort(panels)), axis=1)[kind] + values // _SWEEP_VALUES
        shared = loci.n * (2e-4 + 3e-5 * panels.sum(axis=1)[kind])
        shared += len(betas) * np.minimum(clocks, len(mu)) * per_sweep
        own = loci.build_seconds() + len(betas) * updates * per_update.sum(axis=1)[kind]

        size = 8 * self._values(loci.rows, panels.max(axis=1)[kind]) + loci.rows * (3 * loci.n + 30)
        fits = (size <= MAX_BYTES) & (loci.keys * (steps + 2) < 2.0**63)
        fits &= updates * per_update.max(axis=1)[kind] + per_sweep <= MAX_SECONDS
        return np.where(fits, shared / np.bincount(batch)[batch] + own, np.inf), size
