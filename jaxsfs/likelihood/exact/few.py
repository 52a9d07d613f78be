"""Loci with few mutations, at many points or scales: one matrix product over placements serves them all."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import run_jobs
from jaxsfs.likelihood.exact.clock import Clock, clocks_of, count_panels
from jaxsfs.likelihood.exact.interpolation import bases, nodes_for
from jaxsfs.likelihood.exact.lattice import Lattices
from jaxsfs.likelihood.exact.panels import NODES
from jaxsfs.likelihood.exact.placements import count_placements, shape_factors, time_factors
from jaxsfs.likelihood.exact.points import Points
from jaxsfs.likelihood.exact.states import rows_of
from jaxsfs.likelihood.groups import groups_of
from jaxsfs.models.splitting import split_law

_MAX_SITES = 12  # the factors have no log scale for the powers of μ
_MAX_PLACEMENTS = 50_000
_MAX_FACTORS = 30_000_000  # floats in the table of time factors, or rows × placements of one locus
_SHAPE_LEVELS = 20  # one level holds about this many times fewer floats than rows × placements
_CHUNK = 500_000  # floats that one job works on


class FewLoci:
    """Loci whose ``few_seconds`` are finite."""

    def __init__(self, loci: Lattices, points: Points) -> None:
        self.loci, self.points = loci, points
        self.nodes = nodes_for(np.log(loci.scales))

    def seconds(self) -> NDArray:
        """Each locus's share of the CPU time."""
        return few_seconds(self.loci, self.points)

    def logliks(self) -> NDArray:
        """Each locus's log-likelihood at the only point."""
        logliks = np.empty(len(self.loci.sites))
        for batch, values in self._each_batch(lambda batch, values: (batch, values.ravel())):
            logliks[batch] = values
        return logliks

    def totals(self, weights: NDArray) -> NDArray:
        """The weighted sum of the log-likelihoods, of shape (pairs, betas)."""
        return np.sum(self._each_batch(lambda batch, values: np.tensordot(weights[batch], values, 1)), axis=0)

    def _each_batch(self, keep: Callable[[NDArray, NDArray], Any]) -> list:
        """Apply ``keep`` to each batch and its log-likelihoods by (locus, pair, β)."""
        times, log_unit = self._time_table()
        laws = np.array([split_law(beta, self.loci.n) for beta in self.points.beta])
        level = len(laws) * _shape_values(self.loci) / _SHAPE_LEVELS
        load = self.loci.load((level + len(laws) * len(log_unit)) / _CHUNK)

        def solve(batch: NDArray) -> Any:
            loci = self.loci.take(batch)
            levels = list(rows_of(loci.counts, loci.folded, np.ones(len(batch))))
            pieces = np.array_split(laws, min(int(level[batch].sum() / _CHUNK / 2) + 1, len(laws)))
            shapes = np.hstack([shape_factors(loci.counts, levels, some) for some in pieces])
            logs = np.log(shapes.reshape(-1, shapes.shape[2]) @ times[loci.sites[0]].T) + log_unit
            logs = logs.reshape(len(batch), len(laws), -1, len(self.nodes))
            basis = np.concatenate([basis for _, basis in bases(self.nodes, np.log(loci.scales))])
            return keep(batch, np.einsum("lbps,ls->lpb", logs, basis))

        alike = groups_of(self.loci.sites)
        return run_jobs(solve, [loci[part] for loci in alike for part in groups_of(load[loci].cumsum() // 1)])

    def _time_table(self) -> tuple[list[NDArray], NDArray]:
        """``time_factors`` for every pair at every scale node."""
        n, sites = self.loci.n, int(self.loci.sites.max())
        mu, growth = self.points.scaled(self.nodes)
        times = [np.empty((len(mu), count_placements(n, d))) for d in range(sites + 1)]
        log_unit = np.empty(len(mu))

        def fill(clock: Clock) -> None:
            factors, log_unit[clock.pairs] = time_factors(n, sites, mu[clock.pairs], clock)
            for table, some in zip(times, factors, strict=True):
                table[clock.pairs] = some

        def most(panels: int) -> float:
            return _CHUNK / (NODES * panels + 1) / (NODES * panels + count_placements(n + 1, sites))

        run_jobs(fill, list(clocks_of(n, sites, mu, growth, most)))
        return times, log_unit


def few_seconds(loci: Lattices, points: Points) -> NDArray:
    """Each locus's share of the CPU time by this route, fitted to timings; inf past its limits."""
    n, sites = loci.n, np.minimum(loci.sites, _MAX_SITES)
    mu, growth = points.scaled(nodes_for(np.log(loci.scales)))
    panels = count_panels(n, _MAX_SITES // 3, mu, growth)
    placements, so_far, shapes = _placements(n, sites), _placements(n + 1, sites), _shape_values(loci)
    # The loci with d mutations pay for extending the time factors from d - 1.
    extending = so_far * (2e-8 + 1e-7 * panels + 1.2e-8 * panels**2).sum() + n * 5e-4
    shared = extending / np.bincount(sites)[sites] + n * 2e-5 * panels.sum() / len(sites)
    own = loci.build_seconds() + len(points.beta) * (1.2e-10 * n * shapes + len(mu) * 5e-11 * (placements + 200))
    fits = (loci.sites <= _MAX_SITES) & (so_far <= min(_MAX_PLACEMENTS, _MAX_FACTORS / len(mu)))
    return np.where(fits & (shapes <= _MAX_FACTORS), shared + own, np.inf)


def _placements(n: int, sites: NDArray) -> NDArray:
    counts = np.array([count_placements(n, d) for d in range(_MAX_SITES + 1)], float)
    return counts[np.minimum(sites, _MAX_SITES)]


def _shape_values(loci: Lattices) -> NDArray:
    return loci.rows * _placements(loci.n, loci.sites)
