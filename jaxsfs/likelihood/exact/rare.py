"""Loci with no mutation or one, at any sample size.

One mutation of class j has the chance P(none) × μ Σ_k E[F[k, j]] E[T_k | none], since shape and times are
independent. So these loci need no partitions.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs.likelihood.edges import LIFT, lifted_edges
from jaxsfs.likelihood.exact.interpolation import bases, nodes_for
from jaxsfs.likelihood.exact.lineages import lineage_seconds, solve_lineages
from jaxsfs.likelihood.exact.points import Points
from jaxsfs.likelihood.groups import groups_of

_CHUNK = 4_000_000  # epoch lengths held at once


def log_variable(n: ArrayLike, theta: ArrayLike, growth: ArrayLike) -> NDArray:
    """Return log P(at least one mutation), which does not depend on β.

    Parameters
    ----------
    n, theta, growth
        The sample size, the locus's own θ, and g. They broadcast to the shape of the result.
    """
    arrays = np.broadcast_arrays(n, np.log(np.divide(theta, 2)), np.asarray(growth, float))
    sizes, log_mu, rates = (array.ravel() for array in arrays)
    surprise = np.empty(len(sizes))
    for alike in groups_of(sizes):
        surprise[alike] = _lineages_at(int(sizes[alike[0]]), log_mu[alike], rates[alike], epochs=False)[:, 0]
    return np.log(-np.expm1(-surprise)).reshape(arrays[0].shape)


class RareLoci:
    """Loci of one sample size and folding, each with the class of its mutation, or 0 if it has none."""

    def __init__(self, n: int, folded: bool, classes: NDArray, scales: NDArray, points: Points) -> None:
        self.n, self.folded, self.points = n, folded, points
        self.classes, self.column = np.unique(classes, return_inverse=True)
        self.log_scales = np.log(scales)
        self.nodes = nodes_for(self.log_scales)

    def seconds(self) -> NDArray:
        """Each locus's share of the CPU time."""
        n, loci, betas = self.n, len(self.column), len(self.points.beta)
        mu, growth = self.points.scaled(self.nodes)
        _, _, *solved = _shared_nodes(np.log(mu), growth)
        shapes = betas * n * (1e-5 + 1e-10 * n * n) * self.classes.any()
        tables = betas * len(growth) * len(self.classes) * (1e-8 + 1e-10 * n)
        shared = 1e-3 + lineage_seconds(n, *solved) + shapes + tables
        return np.full(loci, shared / loci + 2e-8 * len(self.nodes))

    def logliks(self) -> NDArray:
        """Each locus's log-likelihood at the only point."""
        ((_, _, (table,)),) = self._tables()
        logliks = np.empty(len(self.column))
        for part, basis in bases(self.nodes, self.log_scales):
            logliks[part] = np.einsum("ls,sl->l", basis, table[:, self.column[part]])
        return logliks

    def totals(self, weights: NDArray) -> NDArray:
        """The weighted sum of the log-likelihoods, of shape (pairs, betas)."""
        mass = np.zeros((len(self.classes), len(self.nodes)))
        for part, basis in bases(self.nodes, self.log_scales):
            np.add.at(mass, self.column[part], weights[part, None] * basis)
        totals = np.empty((len(self.points.mu), len(self.points.beta)))
        for pairs, b, table in self._tables():
            totals[pairs, b] = np.einsum("psc,cs->p", table, mass)
        return totals

    def _tables(self) -> Iterator[tuple[NDArray, int, NDArray]]:
        """Yield pairs, the index of a β, and the log-likelihoods there by (pair, scale node, class)."""
        n, mutated = self.n, self.classes[self.classes > 0]
        mus, growths = (values.reshape(-1, len(self.nodes)) for values in self.points.scaled(self.nodes))
        order, most = np.argsort(self.points.growth), max(_CHUNK // (n * len(self.nodes)), 1)
        for pairs in np.split(order, range(most, len(order), most)):
            log_mu, growth = np.log(mus[pairs]).ravel(), growths[pairs].ravel()
            solved = _lineages_at(n, log_mu, growth, epochs=len(mutated) > 0)
            for b, beta in enumerate(self.points.beta):
                table = np.repeat(-solved[:, :1], len(self.classes), axis=1)
                if len(mutated):
                    lengths = solved[:, 1:] @ lifted_edges(n, self.folded, beta)[:, mutated]
                    table[:, -len(mutated) :] += np.log(lengths) - np.log(LIFT) + log_mu[:, None]
                yield pairs, b, table.reshape(len(pairs), len(self.nodes), -1)


def _shared_nodes(log_mu: NDArray, growth: NDArray) -> tuple[list[NDArray], list[NDArray], NDArray, NDArray]:
    """The indices of each distinct growth, its nodes in log μ, and the μ and growth of all those nodes."""
    groups = groups_of(growth)
    nodes = [nodes_for(log_mu[group]) for group in groups]
    rates = np.repeat([growth[group[0]] for group in groups], [len(some) for some in nodes])
    return groups, nodes, np.exp(np.concatenate(nodes)), rates


def _lineages_at(n: int, log_mu: NDArray, growth: NDArray, *, epochs: bool) -> NDArray:
    """``solve_lineages``, interpolated where that saves work; in logs, to keep its relative accuracy."""
    groups, nodes, *pairs = _shared_nodes(log_mu, growth)
    logs = np.log(solve_lineages(n, *pairs, epochs=epochs))
    solved, start = np.empty((len(log_mu), logs.shape[1])), 0
    for group, some in zip(groups, nodes, strict=True):
        for part, basis in bases(some, log_mu[group]):
            solved[group[part]] = np.exp(basis @ logs[start : start + len(some)])
        start += len(some)
    return solved
