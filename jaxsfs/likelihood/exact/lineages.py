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


def solve_lineages(sizes: NDArray, mu: NDArray, growth: NDArray, *, epochs: bool) -> NDArray:
    """Return [pair, sample size, column] for rising sample ``sizes``, which share nearly all the work.

    Column 0 is -log P(no mutation). With ``epochs``, column k - 1 is E[T_k | no mutation], or 1 past the size.
    """

    def solve(clock: Clock) -> None:
        solved[clock.pairs] = (_steady if clock.steady else _changing)(sizes, mu[clock.pairs], clock, epochs)

    held = sizes[-1] + NODES + 4 * len(sizes)
    solved = np.empty((len(mu), len(sizes), sizes[-1] if epochs else 1))
    run_jobs(solve, list(clocks_of(1, 0, mu, growth, lambda panels: _CHUNK / held / (NODES * panels or 1))))
    return solved


def lineage_seconds(sizes: NDArray, mu: NDArray, growth: NDArray) -> float:
    """The CPU time of ``solve_lineages`` with epochs."""
    panels = count_panels(1, 0, mu, growth)
    shared = 1.5e-4 * np.count_nonzero(np.unique(panels)) + 1.5e-5 * panels.sum()
    return sizes[-1] * shared + sizes.sum() * (3e-7 * panels.sum() + 3e-8 * len(mu))


def _steady(sizes: NDArray, mu: NDArray, clock: Clock, epochs: bool) -> NDArray:
    k = np.arange(2, sizes[-1] + 1)
    surprise = np.log1p(2 * mu[:, None] / (k - 1)).cumsum(axis=1)[:, sizes - 2, None]
    if not epochs:
        return surprise
    durations = 1 / (k * (k - 1) / 2 + mu[:, None, None] * k)
    return np.concatenate([surprise, np.where(k <= sizes[:, None], durations, 1)], axis=2)


def _changing(sizes: NDArray, mu: NDArray, clock: Clock, epochs: bool) -> NDArray:
    n, mu = int(sizes[-1]), mu[:, None, None]
    loss, surprises, merging = 2 * mu * np.ones(clock.rates.shape), [], []  # e_1 = μ, as b_1 = 1
    for k in range(2, n + 1):
        usual = k * (k - 1) / 2 * clock.rates
        kernel = kernel_of(clock.weights, usual + loss)
        # r and 1 - r are solved apart, since either can be tiny.
        sources = np.stack([usual, loss]) * clock.weights
        kept, lost = (sources * kernel.start()).sum(axis=(2, 3))
        surprises.append(np.log1p(lost / kept))
        kept, lost = kernel.transposed(sources)
        excess = usual * lost / kept
        loss = mu + excess
        merging.append(usual + excess)
    solved = np.ones((len(sizes), len(mu), n if epochs else 1))
    solved[..., 0] = np.cumsum(surprises, axis=0)[sizes - 2]
    if epochs:
        inflow = np.zeros((0, *clock.rates.shape))  # a row for each sample with more than k lineages
        for k in range(n, 1, -1):
            kernel = kernel_of(clock.weights, merging[k - 2])
            chance = kernel.forward(inflow)
            if k in sizes:
                chance = np.concatenate([kernel.start()[None], chance])
            solved[-len(chance) :, :, k - 1] = (chance * clock.weights).sum(axis=(2, 3))
            inflow = chance * merging[k - 2]
    return solved.swapaxes(0, 1)
