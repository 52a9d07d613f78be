"""The recursion over (partition, mutations placed), one mutation at a time from the leaves.

After step d a row holds the state whose singletons bring its mutations to d. So the longest axis of the
lattice is never stored, and every step reuses the same links.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jaxsfs.likelihood.exact.clock import Clock
from jaxsfs.likelihood.exact.panels import kernel_of
from jaxsfs.likelihood.exact.partitions import root_chances
from jaxsfs.likelihood.exact.states import Links, Rows

DENSE_PANELS = 30  # past this, one matrix a level is slower than panel by panel

_CHUNK = 16_384  # values updated at once, to stay in cache
_SAFE_LOG = -600.0
_NOTHING = -1e30  # the log of zero, but safe to subtract from itself


class Sweep:
    """A batch of loci on one clock, ready for any β.

    Parameters
    ----------
    counts, scales
        Shapes (loci, n) and (loci,). Unless the clock is steady, the scales are all equal.
    mu
        The model's μ at each of the clock's pairs.
    """

    def __init__(self, counts: NDArray, scales: NDArray, levels: list[Rows], mu: NDArray, clock: Clock) -> None:
        self.counts, self.levels, self.clock = counts, levels, clock
        # Inflows are per unit of μ, which saves a product in every update.
        self.mu = mu[:, None, None]
        self.merging = clock.rates / self.mu
        own_mu = scales[: None if clock.steady else 1, None, None, None] * self.mu
        decays = [clock.decay(rows.lineages, own_mu) for rows in levels]
        if clock.steady:
            self.holds = [(self.mu / decay)[rows.locus] for rows, decay in zip(levels, decays, strict=True)]
        else:
            self.kernels = [kernel_of(clock.weights, decay[0]) for decay in decays]

    @cached_property
    def matrices(self) -> list[NDArray]:
        return [kernel.matrix() * self.mu for kernel in self.kernels]

    def logliks(self, law: NDArray) -> NDArray:
        """The log-likelihoods under one splitting law, of shape (loci, pairs)."""
        mergers = [Links(rows.mergers.source, rows.mergers.weight * law.take(rows.splits)) for rows in self.levels]
        log_roots = _log(root_chances(self.counts.shape[1], law))[self.levels[-1].partition, None]
        # Every state is a probability, so underflow cannot have touched a result well above the least float.
        if self.clock.rates.shape[1] <= DENSE_PANELS:
            logliks = self._run(_Plain(self, mergers), log_roots)
            if logliks.min() > _SAFE_LOG:
                return logliks
        return self._run(_Scaled(self, mergers), log_roots)

    def _run(self, values: "_Plain | _Scaled", log_roots: NDArray) -> NDArray:
        sites, singletons, root = self.counts.sum(axis=1), self.counts[:, 1], self.levels[-1]
        locus = root.locus[root.box]
        finish = np.where(root.placed() == (sites - singletons)[locus], sites[locus], -1)
        finished = {step: np.flatnonzero(finish == step) for step in set(sites.tolist())}
        chunk, window = max(_CHUNK // self.merging.size, values.least_rows), int(singletons.max())
        logliks = np.full((len(sites), len(self.mu)), -np.inf)
        for step in range(sites.max() + 1):
            for i in range(step == 0, len(self.levels)):
                starts = self.levels[i].starts
                first = starts[max(step - window, 0)]
                # Downwards, so that a row reads the previous step of the rows with one mutation fewer.
                for stop in range(starts[step + 1], first, -chunk):
                    values.update(i, slice(max(stop - chunk, first), stop))
            if (rows := finished.get(step)) is not None:
                np.logaddexp.at(logliks, locus[rows], values.log_totals(rows) + log_roots[root.box[rows]])
        return logliks


class _Plain:
    """Each level's values as floats, of shape (rows + 1, pairs, panels × nodes). The last row stays 0."""

    least_rows = 64  # fewer would not repay reading a matrix

    def __init__(self, sweep: Sweep, mergers: list[Links]) -> None:
        self.sweep, self.mergers = sweep, mergers
        self.merging = sweep.merging.reshape(len(sweep.mu), -1)
        self.values = [np.zeros((len(rows.box) + 1, *self.merging.shape)) for rows in sweep.levels]
        start = sweep.holds[0] / sweep.mu if sweep.clock.steady else sweep.kernels[0].start()
        self.values[0][:-1] = start.reshape(-1, *self.merging.shape)

    def update(self, i: int, rows: slice) -> None:
        box = self.sweep.levels[i].box[rows]
        inflow = self._gather(i, self.sweep.levels[i].mutations, rows, box)
        if i:
            merged = self._gather(i - 1, self.mergers[i], rows, box)
            merged *= self.merging
            inflow += merged
        if self.sweep.clock.steady:
            np.multiply(inflow, self.sweep.holds[i].take(box, axis=0)[..., 0], out=self.values[i][rows])
        else:
            np.matmul(inflow.swapaxes(0, 1), self.sweep.matrices[i], out=self.values[i][rows].swapaxes(0, 1))

    def log_totals(self, rows: NDArray) -> NDArray:
        ending = (self.sweep.clock.rates * self.sweep.clock.weights).reshape(self.merging.shape)
        return _log(np.einsum("rct,ct->rc", self.values[-1][rows], ending))

    def _gather(self, i: int, links: Links, rows: slice, box: NDArray) -> NDArray:
        sources = self.values[i].take(links.source[:, rows], axis=0)
        return np.einsum("wr,wrct->rct", links.weight.take(box, axis=1), sources)


class _Scaled:
    """Values of shape (rows + 1, pairs, panels, nodes), in which each panel has a log scale of its own."""

    least_rows = 1

    def __init__(self, sweep: Sweep, mergers: list[Links]) -> None:
        self.sweep, self.mergers = sweep, mergers
        self.values = [np.zeros((len(rows.box) + 1, *sweep.merging.shape)) for rows in sweep.levels]
        self.scales = [np.full(values.shape[:-1], _NOTHING) for values in self.values]
        if sweep.clock.steady:
            self.values[0][:-1], self.scales[0][:-1] = sweep.holds[0] / sweep.mu, 0
        else:
            self.values[0][:-1], self.scales[0][:-1] = sweep.kernels[0].entry, sweep.kernels[0].passed[:, :-1]

    def update(self, i: int, rows: slice) -> None:
        box = self.sweep.levels[i].box[rows]
        values, scale = self._gather(i, self.sweep.levels[i].mutations, rows, box)
        if i:
            merged, merged_scale = self._gather(i - 1, self.mergers[i], rows, box)
            values, scale = _add(values, scale, merged * self.sweep.merging, merged_scale)
        if self.sweep.clock.steady:
            values *= self.sweep.holds[i][box]
        else:
            values, scale = self._integrate(i, values * self.sweep.mu, scale)
        size = np.einsum("rcpt->rcp", np.abs(values))
        self.values[i][rows] = values / np.maximum(size, 1e-300)[..., None]
        self.scales[i][rows] = scale + _log(size)

    def log_totals(self, rows: NDArray) -> NDArray:
        scales = self.scales[-1][rows]
        top = scales.max(axis=2, keepdims=True)
        ending = self.sweep.clock.rates * self.sweep.clock.weights
        totals = np.einsum("rcpt,cpt,rcp->rc", self.values[-1][rows], ending, np.exp(scales - top))
        return top[..., 0] + _log(totals)

    def _integrate(self, i: int, values: NDArray, scale: NDArray) -> tuple[NDArray, NDArray]:
        kernel = self.sweep.kernels[i]
        leaving = np.einsum("rcpt,cpt->rcp", values, kernel.exit)
        # Running sums over panels, in logs, so the two signs are summed apart.
        terms = _log(np.array([leaving, -leaving])) + scale - kernel.passed[:, 1:]
        sums = np.insert(np.logaddexp.accumulate(terms[..., :-1], axis=-1), 0, _NOTHING, axis=-1)
        gain, loss = sums + kernel.passed[:, :-1]
        top = np.maximum(gain, loss)
        entering = (np.exp(gain - top) - np.exp(loss - top))[..., None] * kernel.entry
        local = (values.transpose(1, 2, 0, 3) @ kernel.local.mT).transpose(2, 0, 1, 3)
        return _add(local, scale, entering, top)

    def _gather(self, i: int, links: Links, rows: slice, box: NDArray) -> tuple[NDArray, NDArray]:
        source = links.source[:, rows]
        scales = self.scales[i].take(source, axis=0) + _log(links.weight[:, box, None, None])
        top = scales.max(axis=0, initial=_NOTHING)
        return np.einsum("wrcp,wrcpt->rcpt", np.exp(scales - top), self.values[i].take(source, axis=0)), top


def _add(a: NDArray, a_scale: NDArray, b: NDArray, b_scale: NDArray) -> tuple[NDArray, NDArray]:
    top = np.maximum(a_scale, b_scale)
    return a * np.exp(a_scale - top)[..., None] + b * np.exp(b_scale - top)[..., None], top


def _log(x: NDArray) -> NDArray:
    return np.log(x, out=np.full(x.shape, _NOTHING), where=x > 0)
