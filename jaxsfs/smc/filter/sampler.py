"""The filter from end to end: one locus in, a bank of particles out."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.backend import at_once
from jaxsfs._runtime.draws import subkey, uniform
from jaxsfs._runtime.sizes import power_of_two
from jaxsfs.smc.classes import Classes, members, misoriented
from jaxsfs.smc.filter.guide import build_guide
from jaxsfs.smc.filter.placement import edge_counts, place_mutations
from jaxsfs.smc.filter.proposals import Mixture, Tangent
from jaxsfs.smc.filter.resampling import masses, resample
from jaxsfs.smc.filter.splits import filter_splits
from jaxsfs.smc.particles import RUNS, Bank
from jaxsfs.smc.sums import pick, total

_CACHE_ENTRIES = 2**14  # particles × width that a CPU core keeps close
_SMALL_RUN = 32  # runs this small serve loci with few sites, whose placing costs little


def sample_filter(
    key: Array,
    classes: Classes,
    proposal: Tangent | Mixture,
    n: Array,
    log_laws: Array,
    flip: Array | None,
    particles: int,
) -> Bank:
    """Run the filter ``RUNS`` times with ``particles`` each. Needs float64 mode."""
    of_size, sites, _, exposure = classes
    width, columns = len(of_size), len(sites)
    epochs = jnp.arange(width, dtype=np.int32)
    present = (epochs >= 2) & (epochs <= n)
    log_laws = log_laws.astype(np.float32)

    member = members(of_size, columns, n, flip)
    guide = build_guide(n, member, sites, exposure, jnp.exp(log_laws[-1]), proposal.typical(classes, n))
    shortlist, placed = _stage_sizes(width, particles)

    def edges_of(parents: Array, daughters: Array) -> Array:
        return misoriented(partial(edge_counts, parents, daughters, columns=columns), of_size, n, flip)

    def draw_shapes(index: Array) -> tuple[tuple[Array, Array, Array], Array]:
        shapes = filter_splits(subkey(key, index), n, sites, log_laws, guide, particles, shortlist)
        return shapes, jnp.tensordot(jnp.isfinite(shapes[2]).astype(np.float32), edges_of(*shapes[:2]), 1)

    indices = jnp.arange(RUNS, dtype=np.uint32)
    together = at_once(power_of_two(_CACHE_ENTRIES // (width * particles), RUNS), RUNS)
    each_run = partial(lax.map, batch_size=together if together > 1 else None)
    shapes, edge_sums = each_run(draw_shapes, indices)
    proposal = proposal.refined(classes, edge_sums.sum(axis=0), n)

    def place(run: tuple) -> Bank:
        index, parents, daughters, log_weights = run
        run_key, own = subkey(key, index), proposal.for_run(index)
        draws, edges = uniform(run_key, (2,), np.float32, 1), edges_of(parents, daughters)
        modes, log_fits = own.offers(edges, sites, n)
        kept, log_factor = resample(masses(jnp.repeat(log_weights, own.copies) + log_fits), placed, draws[0])
        rates, spans = pick(modes.rates, kept), pick(modes.durations, kept)
        parents, daughters, log_weights, edges = (
            pick(field, kept // own.copies) for field in (parents, daughters, log_weights, edges)
        )
        units = jnp.where(present, 1 / rates, 0)
        mutations, log_placed = place_mutations(subkey(run_key, 0), edges, spans, sites, units)
        log_units = total(mutations * jnp.log(jnp.where(present, units, 1).astype(float)))
        log_weights = log_weights + log_factor + log_placed - log_units - classes.log_orders
        log_weights += own.log_share(edges, n, kept % own.copies, mutations)
        live = jnp.isfinite(log_weights)
        parents, daughters, mutations = jax.tree.map(
            lambda field: jnp.where(live[:, None] & present, field, 0), (parents, daughters, mutations)
        )
        return Bank(parents, daughters, mutations, jnp.where(live, log_weights, -np.inf))

    return each_run(place, (indices, *shapes))


def _stage_sizes(width: int, particles: int) -> tuple[int, int]:
    """How many candidate splits the look-ahead scores at each level, and how many trees get mutations."""
    if particles <= _SMALL_RUN:
        return 3 * particles, particles
    # In larger trees with many sites the shapes hold nearly all the variance, so they get more of the effort.
    if width <= 16:
        return 3 * particles, particles // 2
    return (4 if width <= 32 else 6 if width <= 64 else 10) * particles, particles // 4
