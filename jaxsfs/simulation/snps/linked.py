"""SNPs on one shared genealogy, as on the Y chromosome and in mitochondria."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import Words, threefry, to_uniform
from jaxsfs.models.scenarios.steps import Capacity, Steps
from jaxsfs.simulation.rows import row, with_row
from jaxsfs.simulation.trees.genealogies import Trees, simulate_trees

_GENEALOGY_TRIES = 200  # one is redrawn if a locus has no branch that passes the filter


class Chromosome(NamedTuple):
    """Each sample's copies, whether each tip is called at each locus (tips, loci), G/N, and the filter's counts."""

    copies: Array
    called: Array
    per_individual: Array
    least_minor: Array


def simulate_linked(
    key: Words, steps: Steps, chromosome: Chromosome, widths: tuple[int, ...], room: Capacity
) -> tuple[Array, Array, Array]:
    """Derived alleles of shape (records, tips, loci), and whether each record passed the filter and was traced."""
    (tips, loci), records = chromosome.called.shape, len(steps.count)
    copies = jnp.broadcast_to(chromosome.copies[:, None], (len(widths), records))

    def attempt(state: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        number, derived, pending, traced = state
        own, sizes = threefry(key, number, 0), jnp.full(records, chromosome.per_individual)
        trees = simulate_trees(
            own, steps._replace(count=steps.count * pending), copies, sizes, widths=widths, room=room
        )
        weights = jax.vmap(_passing_lengths, (1, 1, None), 1)(trees.parents, trees.lengths, chromosome)
        shares = to_uniform(threefry(threefry((key[0][:, None], key[1][:, None]), number, 1), jnp.arange(loci), 0)[0])
        found = mutate_once(
            trees.take(jnp.arange(records * loci) // loci), weights.reshape(2 * tips, -1), shares.ravel()
        )
        found = found.reshape(tips, records, loci).swapaxes(0, 1) & chromosome.called
        failed = ((chromosome.least_minor > 0) & ~weights.any(0)).any(1)  # the other loci are padding
        derived = jnp.where(pending[:, None, None], found, derived)
        return number + 1, derived, pending & failed & trees.complete, traced & trees.complete

    start = jnp.int32(0), jnp.zeros((records, tips, loci), bool), steps.count > 0, jnp.ones(records, bool)
    _, derived, pending, traced = lax.while_loop(lambda s: (s[0] < _GENEALOGY_TRIES) & s[2].any(), attempt, start)
    return derived, ~pending, traced


def mutate_once(trees: Trees, weights: Array, shares: Array) -> Array:
    """The tips below one branch in each lane, drawn by ``weights`` of shape (nodes, lanes)."""

    def add(node: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        left, weight = state[0], row(weights, node)
        return left - weight, jnp.where((left > 0) & (weight > 0), node, state[1])

    nodes = len(weights)
    chosen = lax.fori_loop(np.int32(0), np.int32(nodes), add, (shares * weights.sum(0), jnp.full(len(shares), -1)))[1]
    mutated = stored((jnp.arange(nodes)[:, None] == chosen).astype(np.int32))
    return trees.descend(jnp.zeros_like(chosen), lambda derived, of: derived | of(mutated)) > 0


def passes_filter(carrying: Array, total: Array, least_minor: Array) -> Array:
    return jnp.minimum(carrying, total - carrying) >= least_minor


def _passing_lengths(parents: Array, lengths: Array, chromosome: Chromosome) -> Array:
    """One genealogy's branches, of shape (nodes, loci): no length where a mutation would fail the filter."""

    def pass_up(node: Array, below: Array) -> Array:
        parent = row(parents, node)
        return with_row(below, parent, stored(row(below, parent) + jnp.where(parent == node, 0, row(below, node))))

    called = chromosome.called.astype(np.int32)
    below = lax.fori_loop(np.int32(0), np.int32(len(parents)), pass_up, jnp.concatenate([called, 0 * called]))
    return jnp.where(passes_filter(below, called.sum(0), chromosome.least_minor), lengths[:, None], 0)
