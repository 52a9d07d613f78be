"""Loci with no mutation or one, at any sample size.

One mutation of class j has the chance P(none) × μ Σ_k E[F[k, j]] E[T_k | none], since shape and times are
independent. So these loci need no partitions.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs.likelihood.exact.interpolation import bases, nodes_for
from jaxsfs.likelihood.exact.lineages import lineage_seconds, solve_lineages
from jaxsfs.likelihood.exact.points import Points
from jaxsfs.likelihood.groups import groups_of
from jaxsfs.models.edges import LIFT, lifted_edges

_CHUNK = 4_000_000  # epoch lengths held at once


def log_variable(n: ArrayLike, theta: ArrayLike, growth: ArrayLike) -> NDArray:
    """Return log P(at least one mutation), which does not depend on β.

    Parameters
    ----------
    n, theta, growth
        The sample size, the locus's own θ, and g. They broadcast to the shape of the result.
    """
    arrays = np.broadcast_arrays(n, np.log(np.divide(theta, 2)), np.asarray(growth, float))
    samples, log_mu, rates = (array.ravel() for array in arrays)
    sizes, column = np.unique(samples, return_inverse=True)
    log_surprise = np.empty(len(samples))
    for rows, basis, logs in _interpolated(sizes, log_mu, rates, epochs=False):
        log_surprise[rows] = np.einsum("rs,sr->r", basis, logs[:, column[rows], 0])
    return np.log(-np.expm1(-np.exp(log_surprise))).reshape(arrays[0].shape)


class RareLoci:
    """Loci, each with its sample size, folding and the class of its mutation, or 0 if it has none."""

    def __init__(self, n: NDArray, folded: NDArray, classes: NDArray, scales: NDArray, points: Points) -> None:
        _, first, self.kind = np.unique((2 * n + folded) * n.max() + classes, return_index=True, return_inverse=True)
        self.n, self.folded, self.classes, self.points = n[first], folded[first], classes[first], points
        self.sizes, self.column = np.unique(self.n, return_inverse=True)
        mutated = np.flatnonzero(self.classes)
        self.groups = [mutated[alike] for alike in groups_of((2 * self.n + self.folded)[mutated])]
        self.log_scales = np.log(scales)
        self.nodes = nodes_for(self.log_scales)

    def seconds(self) -> NDArray:
        """Each locus's share of the CPU time."""
        loci, betas = len(self.kind), len(self.points.beta)
        mu, growth = self.points.scaled(self.nodes)
        _, _, *solved = _shared_nodes(np.log(mu), growth)
        shapes = betas * sum(n * (1e-5 + 1e-10 * n * n) for n in (self.n[kinds[0]] for kinds in self.groups))
        tables = betas * len(growth) * np.sum(1e-8 + 1e-10 * self.n)
        shared = 1e-3 + lineage_seconds(self.sizes, *solved) + shapes + tables
        return np.full(loci, shared / loci + 2e-8 * len(self.nodes))

    def logliks(self) -> NDArray:
        """Each locus's log-likelihood at the only point."""
        ((_, _, (table,)),) = self._tables()
        logliks = np.empty(len(self.kind))
        for part, basis in bases(self.nodes, self.log_scales):
            logliks[part] = np.einsum("ls,sl->l", basis, table[:, self.kind[part]])
        return logliks

    def totals(self, weights: NDArray) -> NDArray:
        """The weighted sum of the log-likelihoods, of shape (pairs, betas)."""
        mass = np.zeros((len(self.classes), len(self.nodes)))
        for part, basis in bases(self.nodes, self.log_scales):
            np.add.at(mass, self.kind[part], weights[part, None] * basis)
        totals = np.empty((len(self.points.mu), len(self.points.beta)))
        for pairs, b, table in self._tables():
            totals[pairs, b] = np.einsum("psc,cs->p", table, mass)
        return totals

    def _tables(self) -> Iterator[tuple[NDArray, int, NDArray]]:
        """Yield pairs, the index of a β, and the log-likelihoods there by (pair, scale node, kind)."""

        @lru_cache(maxsize=max(4 * _CHUNK // int(self.n.sum()), 1))
        def edges_at(beta: float) -> list[NDArray]:
            return [
                lifted_edges(int(self.n[kinds[0]]), bool(self.folded[kinds[0]]), beta)[:, self.classes[kinds]]
                for kinds in self.groups
            ]

        mus, growths = (values.reshape(-1, len(self.nodes)) for values in self.points.scaled(self.nodes))
        order = np.argsort(self.points.growth)
        most = max(_CHUNK // (self.sizes[-1] * len(self.sizes) * len(self.nodes)), 1)
        for pairs in np.split(order, range(most, len(order), most)):
            log_mu, growth = np.log(mus[pairs]).ravel(), growths[pairs].ravel()
            solved = np.empty((len(log_mu), len(self.sizes), self.sizes[-1] if self.groups else 1))
            for rows, basis, logs in _interpolated(self.sizes, log_mu, growth, epochs=bool(self.groups)):
                solved[rows] = np.exp(np.tensordot(basis, logs, 1))
            for b, beta in enumerate(self.points.beta):
                table = -solved[:, self.column, 0]
                for kinds, edges in zip(self.groups, edges_at(beta), strict=True):
                    lengths = solved[:, self.column[kinds[0]], 1 : len(edges) + 1] @ edges
                    table[:, kinds] += np.log(lengths) - np.log(LIFT) + log_mu[:, None]
                yield pairs, b, table.reshape(len(pairs), len(self.nodes), -1)


def _shared_nodes(log_mu: NDArray, growth: NDArray) -> tuple[list[NDArray], list[NDArray], NDArray, NDArray]:
    """The indices of each distinct growth, its nodes in log μ, and the μ and growth of all those nodes."""
    groups = groups_of(growth)
    nodes = [nodes_for(log_mu[group]) for group in groups]
    rates = np.repeat([growth[group[0]] for group in groups], [len(some) for some in nodes])
    return groups, nodes, np.exp(np.concatenate(nodes)), rates


def _interpolated(
    sizes: NDArray, log_mu: NDArray, growth: NDArray, *, epochs: bool
) -> Iterator[tuple[NDArray, NDArray, NDArray]]:
    """Yield rows, a basis, and the logs of ``solve_lineages`` at the nodes that it takes to those rows."""
    if not len(sizes):
        return
    groups, nodes, *pairs = _shared_nodes(log_mu, growth)
    logs, start = np.log(solve_lineages(sizes, *pairs, epochs=epochs)), 0
    for group, some in zip(groups, nodes, strict=True):
        for part, basis in bases(some, log_mu[group]):
            yield group[part], basis, logs[start : start + len(some)]
        start += len(some)
