"""The number of lineages through time, given that no mutation falls on the tree.

Let b_k(t) be the chance of no mutation from k lineages at time t. It can span thousands of nats, but the
ratio r_k = b_k / b_(k-1) is smooth and follows a linear equation. Given no mutation, k lineages merge at the
rate C(k, 2) Λ′ / r_k, which exceeds the usual one by e_k:

    -r_k′ = C(k, 2) Λ′ - (C(k, 2) Λ′ + μ + e_(k-1)) r_k.
"""

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import run_jobs
from jaxsfs.likelihood.exact.clock import Clock, clocks_of, count_panels
from jaxsfs.likelihood.exact.panels import NODES, kernel_of

_CHUNK = 2_000_000  # rates held at once by one job


def solve_lineages(n: int, mu: NDArray, growth: NDArray, *, epochs: bool) -> NDArray:
    """Return -log P(no mutation) in column 0 and, with ``epochs``, E[T_k | no mutation] in column k - 1."""

    def solve(clock: Clock) -> NDArray:
        return (_steady if clock.steady else _changing)(n, mu[clock.pairs], clock, epochs)

    clocks = list(clocks_of(1, 0, mu, growth, lambda panels: _CHUNK / (n + NODES) / (NODES * panels or 1)))
    solved = np.empty((len(mu), n if epochs else 1))
    for clock, values in zip(clocks, run_jobs(solve, clocks), strict=True):
        solved[clock.pairs] = values
    return solved


def lineage_seconds(n: int, mu: NDArray, growth: NDArray) -> float:
    """The CPU time of ``solve_lineages`` with epochs."""
    panels = count_panels(1, 0, mu, growth)
    return n * (1.5e-4 * np.count_nonzero(np.unique(panels)) + 1.5e-5 * panels.sum() + 3e-8 * len(mu))


def _steady(n: int, mu: NDArray, clock: Clock, epochs: bool) -> NDArray:
    k = np.arange(2, n + 1)
    surprise = np.log1p(2 * mu[:, None] / (k - 1)).sum(axis=1, keepdims=True)
    return np.hstack([surprise, 1 / (k * (k - 1) / 2 + mu[:, None] * k)]) if epochs else surprise


def _changing(n: int, mu: NDArray, clock: Clock, epochs: bool) -> NDArray:
    solved = np.zeros((len(mu), n if epochs else 1))
    mu = mu[:, None, None]
    loss, merging = 2 * mu * np.ones(clock.rates.shape), []  # e_1 = μ, as b_1 = 1
    for k in range(2, n + 1):
        usual = k * (k - 1) / 2 * clock.rates
        kernel = kernel_of(clock.weights, usual + loss)
        # r and 1 - r are solved apart, since either can be tiny.
        sources = np.stack([usual, loss]) * clock.weights
        kept, lost = (sources * kernel.start()).sum(axis=(2, 3))
        solved[:, 0] += np.log1p(lost / kept)
        kept, lost = kernel.transposed(sources)
        excess = usual * lost / kept
        loss = mu + excess
        merging.append(usual + excess)
    if epochs:
        inflow = None
        for k in range(n, 1, -1):
            kernel = kernel_of(clock.weights, merging[k - 2])
            chance = kernel.start() if inflow is None else kernel.forward(inflow)
            solved[:, k - 1] = (chance * clock.weights).sum(axis=(1, 2))
            inflow = chance * merging[k - 2]
    return solved
