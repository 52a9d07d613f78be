"""Sainudiin and Véber's (F, M, T) importance sampler, with weights whose mean is the likelihood.

A particle is built one class of edges at a time, from n - 1 leaves down to 1: place the class's edges, drop
its mutations on them, redraw the times of the epochs that they cross. Only the current column of F is held,
so a particle takes O(n) memory. Arrays are (particles, epochs); split k is the one that starts epoch k.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import gammaln, xlogy
from jax.typing import ArrayLike

from jaxsfs._runtime.draws import gamma, subkey, uniform
from jaxsfs.smc.classes import Locus
from jaxsfs.smc.particles import RUNS, Bank

_MUTATIONS_PER_STEP = 16
_EDGE_STREAM, _UNFOLD_STREAM, _MUTATION_STREAM = range(3)
_UNUSED_SHAPE = 1e9  # Gamma draws this large are all but never rejected, so they do not prolong the loop


class PaperParticles(NamedTuple):
    """Weighted histories of one locus. All but the weights are (particles, W + 1), 0 outside epochs 2..n.

    Attributes
    ----------
    parents, daughters
        At index k, the size of the block whose split starts epoch k, and of its smaller daughter.
    mutations
        The sites that fall in epoch k.
    times
        T_k, in coalescent units.
    log_weights
        Shape (particles,). log of p(F)/w × Π_j Poisson(S_j; μ L_j), with each L_j at the times current when
        class j was placed. The weights' mean estimates the likelihood under independent Exp(A_k) epochs.
    """

    parents: Array
    daughters: Array
    mutations: Array
    times: Array
    log_weights: Array


class _Topology(NamedTuple):
    """What the classes placed so far have settled."""

    parents: Array  # 0 until the block that splits is known
    daughters: Array  # 0 until the way it splits is known
    free: Array  # Σ (size - 1) over the blocks of later classes, just before each split


@partial(jax.jit, static_argnames="particles")
def sample_paper(
    key: Array,
    counts: Array,
    n: ArrayLike,
    folded: ArrayLike,
    mu: ArrayLike,
    rates: Array,
    law: Array,
    particles: int,
) -> PaperParticles:
    """Draw histories compatible with one spectrum (the paper's section 2.4). Call it in float64 mode.

    Parameters
    ----------
    key
        One typed JAX key.
    counts
        Shape (W + 1,). ``counts[j]`` is S_j; zeros past the last class.
    n, folded
        The sample size, from 2 to W, and whether classes count minor alleles. Both may be traced.
    mu
        θ/2.
    rates
        Shape (W + 1,). ``rates[k]`` is A_k; positive in the padding too.
    law
        ``split_law(beta, W)``.
    particles
        How many to draw.
    """
    n, counts = jnp.int32(n), jnp.int32(counts)
    epochs = jnp.arange(len(counts), dtype=jnp.int32)
    present = (epochs >= 2) & (epochs <= n)
    chances = _larger_daughter_chances(law)
    zeros = jnp.zeros((particles, len(counts)), jnp.int32)

    def place_class(step: Array, state: tuple) -> tuple:
        topology, unplaced, lineages, mutations, times, log_weights = state
        size = n - step
        class_key = subkey(key, size)
        sites = unplaced[:, size]
        topology, edges, log_ratio = _place_edges(class_key, topology, size, sites > 0, chances[:, size])
        lengths = edges * times

        # Unfold as we go: where a major-allele edge exists, it takes a uniform share of its pooled class.
        pooled = jnp.where(folded & (2 * size > n) & edges.any(axis=1), counts[n - size], 0)
        taken = jnp.int32(uniform(class_key, (particles,), stream=_UNFOLD_STREAM) * (pooled + 1))
        unplaced = unplaced.at[:, n - size].add(-taken)
        sites += taken

        mean = mu * lengths.sum(axis=1)
        log_poisson = xlogy(sites.astype(float), mean) - mean - gammaln(sites + 1.0)
        log_weights += log_ratio + jnp.log1p(pooled.astype(float)) + log_poisson

        # Placing mutations and redrawing times are exact conditional draws, so they carry no weight.
        mutations = _drop_mutations(class_key, mutations, sites, lengths)
        lineages += edges
        shapes = jnp.where(edges > 0, 1 + mutations.astype(float), _UNUSED_SHAPE)
        times = jnp.where(edges > 0, gamma(subkey(class_key, 0), shapes) / (rates + mu * lineages), times)
        return topology, unplaced, lineages, mutations, times, log_weights

    root = _Topology(zeros.at[:, 2].set(n), zeros, zeros + jnp.where(present, n + 1 - epochs, 0))
    times = jnp.where(present, -jnp.log(uniform(key, zeros.shape)) / rates, 0)
    start = (root, zeros + counts, zeros, zeros, times, jnp.zeros(particles))
    topology, _, _, mutations, times, log_weights = lax.fori_loop(jnp.int32(1), n, place_class, start)
    return PaperParticles(topology.parents, topology.daughters, mutations, times, log_weights)


def paper_bank(key: Array, locus: Locus, mu: Array, rates: Array, log_law: Array, particles: int) -> Bank:
    """``RUNS`` × ``particles`` draws of ``sample_paper``, with the mean over exponential times taken out."""
    epochs = jnp.arange(len(rates))
    drawn = sample_paper(key, locus.counts, locus.n, locus.folded, mu, rates, jnp.exp(log_law), RUNS * particles)
    log_rates, mutations = jnp.log(rates + mu * epochs), drawn.mutations.astype(float)
    log_times = mutations @ (jnp.log(mu) - log_rates)
    log_times += ((epochs >= 2) & (epochs <= locus.n)) @ (jnp.log(rates) - log_rates)
    log_weights = drawn.log_weights - log_times - jnp.log(particles)
    fields = (drawn.parents, drawn.daughters, mutations.astype(jnp.float32), log_weights)
    return Bank(*(field.reshape(RUNS, particles, *field.shape[1:]) for field in fields))


def _larger_daughter_chances(law: Array) -> Array:
    """At [m, j], the chance that the larger daughter of m is j, given that it is at most j."""
    parent, larger = jnp.indices(law.shape)
    mass = law * jnp.clip(2 * larger - parent + 1, 0, 2)  # 2 orders if uneven, 1 if even, 0 if not the larger
    return mass / jnp.where(mass > 0, mass.cumsum(axis=1), 1)


def _place_edges(
    key: Array, topology: _Topology, size: Array, needed: Array, chances: Array
) -> tuple[_Topology, Array, Array]:
    """Return the extended topology, the column F[:, size] and this class's term of log p(F)/w.

    Every choice has its prior probability given the larger classes, and cancels in p(F)/w, except a forced
    one. The smallest block above ``size`` can always be forced, so no particle dies here.
    """
    parents, daughters, free = topology
    draws = uniform(key, parents.shape, stream=_EDGE_STREAM)  # a split needs one: to bear, or to end, an edge
    epochs = jnp.arange(parents.shape[1])

    undivided = (parents > 0) & (daughters == 0)
    chosen = undivided & (draws < chances[parents])
    # Forcing any split but the last one able to bear the edge would miss the trees where a later one does.
    last = epochs == jnp.where(undivided, epochs, 0).max(axis=1, keepdims=True)
    forced = last & (needed & ~((chosen & ~last) | (daughters == size)).any(axis=1))[:, None]
    chosen |= forced
    log_ratio = jnp.log(jnp.where(forced, chances[parents], 1).min(axis=1))
    daughters = jnp.where(chosen, parents - size, daughters)
    born = jnp.int32(chosen) + (daughters == size)

    def next_epoch(edges: Array, split: tuple[Array, Array]) -> tuple[Array, Array]:
        born, threshold = split
        edges += born - (threshold < edges * (size - 1))
        return edges, edges

    thresholds = jnp.where((parents == 0) & (free > 0), draws * free, jnp.inf)
    edges = lax.scan(next_epoch, jnp.zeros_like(born[:, 0]), (born.T, thresholds.T))[1].T
    before = jnp.pad(edges[:, :-1], ((0, 0), (1, 0)))
    topology = _Topology(jnp.where(edges < before, size, parents), daughters, free - before * (size - 1))
    return topology, jnp.where(epochs <= parents[:, 2:3], edges, 0), log_ratio  # parents[:, 2] is n


def _drop_mutations(key: Array, mutations: Array, sites: Array, lengths: Array) -> Array:
    """Add each particle's ``sites`` to its epochs, multinomially in proportion to ``lengths``."""
    # A parallel sum can rise by a rounding error across an epoch with no edge, which must take no site.
    ends = lax.cummax(jnp.where(lengths > 0, lengths.cumsum(axis=1), 0), axis=1)
    rows, slots = jnp.indices((len(sites), _MUTATIONS_PER_STEP), sparse=True)

    def drop(step: Array, mutations: Array) -> Array:
        points = uniform(key, (rows.size, slots.size), stream=_MUTATION_STREAM + step) * ends[:, -1:]
        wanted = step * _MUTATIONS_PER_STEP + slots < sites[:, None]
        return mutations.at[rows, jax.vmap(jnp.searchsorted)(ends, points)].add(jnp.int32(wanted))

    return lax.fori_loop(jnp.int32(0), -(-sites.max() // _MUTATIONS_PER_STEP), drop, mutations)
