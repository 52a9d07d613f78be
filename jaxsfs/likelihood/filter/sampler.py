"""The filter from end to end: one locus in, a bank of particles out."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray
from scipy.special import gammaln

from jaxsfs._runtime.draws import subkey, uniform
from jaxsfs.likelihood.bank import Bank
from jaxsfs.likelihood.edges import lifted_edges
from jaxsfs.likelihood.epochs import Mode, find_mode, steps_for
from jaxsfs.likelihood.filter.guide import build_guide
from jaxsfs.likelihood.filter.placement import edge_counts, expected_mutations, log_laplace, place_mutations
from jaxsfs.likelihood.filter.resampling import masses, resample
from jaxsfs.likelihood.filter.splits import filter_splits
from jaxsfs.likelihood.grid import RUNS
from jaxsfs.likelihood.sums import pick, total
from jaxsfs.models.arrays import Array as AnyArray

_SMALL_RUN = 32  # runs this small serve loci with few sites, whose placing costs little
_SHARING_STEPS, _SITES_PER_STEP = 4, 10  # sharing out many sites takes longer to settle


class Classes(NamedTuple):
    """A spectrum as the filter reads it: class 0 pools the sizes without a site, and 1.. are the others.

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


def sample_filter(
    key: Array, classes: Classes, mu: Array, n: Array, growth: Array, log_law: Array, particles: int, together: int
) -> Bank:
    """Run the filter ``RUNS`` times with ``particles`` each, ``together`` runs at a time. Needs float64 mode."""
    of_size, sites, timing, log_orders = classes
    width, columns = len(of_size), len(sites)
    epochs = jnp.arange(width, dtype=np.int32)
    present = (epochs >= 2) & (epochs <= n)
    log_law = log_law.astype(np.float32)

    steps = steps_for(growth) + _SHARING_STEPS + total(sites).astype(np.int32) // _SITES_PER_STEP

    def mode_of(edges: Array) -> Mode:
        return find_mode(n, mu, growth, partial(expected_mutations, edges, sites), width, steps)

    member = (of_size[:, None] == np.arange(columns)).astype(np.float32)
    guide = build_guide(n, member, sites, jnp.exp(log_law), mode_of(timing))
    shortlist, placed = _stage_sizes(width, particles)

    def run(index: Array) -> Bank:
        run_key = subkey(key, index)
        draws = uniform(run_key, (2,), np.float32, 1)
        parents, daughters, log_weights = filter_splits(run_key, n, sites, log_law, guide, particles, shortlist)
        edges = edge_counts(parents, daughters, of_size, columns)
        modes = jax.vmap(mode_of)(edges)
        log_fits = jax.vmap(log_laplace, (0, None, 0))(edges, sites, modes)
        kept, log_factor = resample(masses(log_weights + log_fits), placed, draws[0])
        parents, daughters, log_weights, edges, rates, spans = (
            pick(field, kept) for field in (parents, daughters, log_weights, edges, modes.rates, modes.durations)
        )
        units = jnp.where(present, 1 / rates, 0)
        mutations, log_placed = place_mutations(subkey(run_key, 0), edges, spans, sites, units)
        log_units = total(mutations * jnp.log(jnp.where(present, units, 1).astype(float)))
        log_weights = log_weights + log_factor + log_placed - log_units - log_orders
        live = jnp.isfinite(log_weights)
        parents, daughters, mutations = jax.tree.map(
            lambda field: jnp.where(live[:, None] & present, field, 0), (parents, daughters, mutations)
        )
        return Bank(parents, daughters, mutations, jnp.where(live, log_weights, -np.inf))

    return lax.map(run, jnp.arange(RUNS, dtype=np.uint32), batch_size=together if together > 1 else None)


def _stage_sizes(width: int, particles: int) -> tuple[int, int]:
    """How many candidate splits the look-ahead scores at each level, and how many trees get mutations."""
    if particles <= _SMALL_RUN:
        return 3 * particles, particles
    # In larger trees with many sites the shapes hold nearly all the variance, so they get more of the effort.
    if width <= 16:
        return 3 * particles, particles // 2
    return (6 if width <= 64 else 10) * particles, particles // 4
