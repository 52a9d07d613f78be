"""A spectrum as its observed classes, and the most likely times of a tree that carries it."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy.special import gammaln

from jaxsfs.likelihood.edges import lifted_edges
from jaxsfs.likelihood.epochs import Mode, find_mode, steps_for
from jaxsfs.likelihood.sums import total
from jaxsfs.models.arrays import Array as AnyArray

_SHARING_STEPS, _SITES_PER_STEP = 4, 10  # sharing out many sites takes longer to settle


class Classes(NamedTuple):
    """Class 0 pools the sizes without a site, and 1.. are the others.

    Attributes
    ----------
    of_size
        [size]: the class of an edge with that many leaves; -1 where there is none.
    sites
        [class], 0 in the padding.
    timing
        [class, epoch]: in proportion to the class's expected edges.
    log_orders
        Σ log S_j!.
    """

    of_size: AnyArray
    sites: AnyArray
    timing: AnyArray
    log_orders: AnyArray


def classes_of(counts: NDArray, n: int, folded: bool, beta: float, width: int, columns: int) -> Classes:
    """``counts[j - 1]`` is S_j. ``width`` exceeds n, and ``columns`` the number of observed classes."""
    sizes = np.flatnonzero(counts) + 1
    column = np.arange(1, len(sizes) + 1)
    of_size = np.full(width, -1, np.int32)
    of_size[1:n] = 0
    of_size[sizes] = column
    if folded:
        of_size[n - sizes] = column
    sites, timing = np.zeros(columns, np.float32), np.zeros((columns, width), np.float32)
    sites[column] = counts[sizes - 1]
    edges = lifted_edges(n, folded, beta)[:, sizes].T + np.finfo(float).tiny
    timing[column, 2 : n + 1] = edges / edges.max(axis=1, keepdims=True)
    return Classes(of_size, sites, timing, gammaln(counts[sizes - 1] + 1.0).sum())


def expected_mutations(edges: Array, sites: Array, durations: Array) -> Array:
    """Share one tree's sites among the epochs in proportion to length. ``edges`` is [class, epoch]."""
    return durations * ((sites / jnp.maximum(edges @ durations, 1e-30)) @ edges)


def tree_mode(edges: Array, sites: Array, n: Array, mu: Array, growth: Array) -> Mode:
    """The most likely times of a tree with these ``edges``, [class, epoch]."""
    steps = steps_for(growth) + _SHARING_STEPS + total(sites).astype(np.int32) // _SITES_PER_STEP
    return find_mode(n, mu, growth, partial(expected_mutations, edges, sites), edges.shape[1], steps)
