"""A spectrum as its observed classes, and the most likely times of a tree that carries it."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy.special import gammaln

from jaxsfs.likelihood.edges import LIFT, lifted_edges
from jaxsfs.likelihood.epochs import Mode, find_mode, steps_for
from jaxsfs.likelihood.sums import total
from jaxsfs.models.arrays import Array as AnyArray
from jaxsfs.models.parameters import Model

_SHARING_STEPS, _SITES_PER_STEP = 4, 10  # sharing out many sites takes longer to settle


class Classes(NamedTuple):
    """Class 0 pools the sizes without a site, and 1.. are the others.

    Attributes
    ----------
    of_size
        [size]: the class of an edge with that many leaves; -1 where there is none, or it is left out.
    sites
        [class], 0 in the padding.
    timing
        [class, epoch]: in proportion to the class's expected edges.
    exposure
        [epoch]: the expected edges whose class is not left out.
    log_orders
        Σ log S_j!.
    """

    of_size: AnyArray
    sites: AnyArray
    timing: AnyArray
    exposure: AnyArray
    log_orders: AnyArray


def classes_of(counts: NDArray, seen: NDArray, folded: bool, model: Model, width: int, columns: int) -> Classes:
    """``counts[j - 1]`` is S_j, and ``seen[j - 1]`` says that class j is not left out.

    ``width`` exceeds n, and ``columns`` the number of observed classes.
    """
    n, sizes = len(seen) + 1, np.flatnonzero(counts) + 1
    column = np.arange(1, len(sizes) + 1)
    of_size = np.full(width, -1, np.int32)
    of_size[1:n] = np.where(seen, 0, -1)
    of_size[sizes] = column
    if folded:
        of_size[n - sizes] = column
    sites, timing = np.zeros(columns, np.float32), np.zeros((columns, width), np.float32)
    sites[column] = counts[sizes - 1]
    member = members(of_size, columns, n, model.misorientation, np)
    edges = (lifted_edges(n, False, model.beta) @ member[: n + 1]).T + np.finfo(float).tiny
    timing[column, 2 : n + 1] = edges[column] / edges[column].max(axis=1, keepdims=True)
    exposure = np.arange(width, dtype=np.float32)
    exposure[2 : n + 1] = np.maximum(edges.sum(axis=0) / LIFT, 1e-3)
    return Classes(of_size, sites, timing, exposure, gammaln(counts[sizes - 1] + 1.0).sum())


def members(of_size: AnyArray, columns: int, n: AnyArray, flip: AnyArray | None, xp: ModuleType = jnp) -> AnyArray:
    """[size, class]: the chance that a site on an edge of that size is counted in that class."""
    return misoriented(
        lambda classes: (classes[:, None] == np.arange(columns)).astype(np.float32), of_size, n, flip, xp
    )


def misoriented(
    count: Callable[[AnyArray], AnyArray], of_size: AnyArray, n: AnyArray, flip: AnyArray | None, xp: ModuleType = jnp
) -> AnyArray:
    """The mean of ``count(classes by size)``, if a site's alleles are swapped with the chance ``flip``."""
    if flip is None:
        return count(of_size)
    return (1 - flip) * count(of_size) + flip * count(of_size[xp.maximum(n - np.arange(len(of_size)), 0)])


def expected_mutations(edges: Array, sites: Array, durations: Array) -> Array:
    """Share one tree's sites among the epochs in proportion to length. ``edges`` is [class, epoch]."""
    return durations * ((sites / jnp.maximum(edges @ durations, 1e-30)) @ edges)


def tree_mode(edges: Array, sites: Array, n: Array, mu: Array, growth: Array) -> Mode:
    """The most likely times of a tree with these ``edges``, [class, epoch]."""
    steps = steps_for(growth) + sharing_steps(sites)
    return find_mode(n, mu, growth, partial(expected_mutations, edges, sites), edges.shape[1], steps)


def sharing_steps(sites: Array) -> Array:
    return _SHARING_STEPS + total(sites).astype(np.int32) // _SITES_PER_STEP
