"""Spectra of independent loci under growth and β-splitting, in compiled batches."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import poisson, subkey, uniform
from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.seeds import Seed, as_key
from jaxsfs._runtime.workers import run_jobs
from jaxsfs.data.spectra import MAX_LOCI, MAX_SAMPLE_SIZE, MAX_SITES_PER_LOCUS, Spectra
from jaxsfs.models.history import Growth
from jaxsfs.models.parameters import Model
from jaxsfs.models.splitting import split_law

MAX_CELLS = 100_000_000  # below the readers' limit, as validating and folding copy the counts
_CHUNK = 512  # loci: enough to hide the cost of each loop step, and tens of megabytes at the largest n
_LEAST_WIDTH = 16


def simulate(
    *,
    n: int,
    loci: int,
    theta: float,
    growth: float = 0.0,
    beta: float = 0.0,
    folded: bool = False,
    seed: Seed,
    progress: bool = False,
) -> Spectra:
    """Simulate the spectra of independent, non-recombining loci under infinite sites.

    Parameters
    ----------
    n
        Sampled sequences.
    loci
        How many loci. A longer run with the same seed starts with the same loci.
    theta, growth, beta
        As in ``Model``.
    folded
        Count minor alleles.
    seed
        An integer or a typed JAX key.
    progress
        Show a bar on standard error.

    Raises
    ------
    InputError
        If a parameter is out of range or the result would pass a size limit.
    """
    n = require_count("n", n, 2, MAX_SAMPLE_SIZE)
    loci = require_count("loci", loci, 1, MAX_LOCI)
    _require_modest(n, loci, Model(theta, growth, beta))
    key = as_key(seed)
    width = max(_LEAST_WIDTH, 1 << (n - 1).bit_length())  # one compilation per power of two
    with jax.enable_x64(True):
        cumulative_law = jax.device_put(split_law(float(beta), width).cumsum(axis=1))
    counts = np.empty((loci, n - 1), np.int32)

    def fill(first: int) -> None:
        with jax.enable_x64(True):
            drawn = _draw_spectra(key, first, n, float(theta) / 2, float(growth), cumulative_law)
        counts[first : first + _CHUNK] = np.asarray(drawn)[: loci - first, 1:n]

    run_jobs(fill, range(0, loci, _CHUNK), label="simulating" if progress else None)
    spectra = Spectra.from_counts(counts)
    return spectra.fold() if folded else spectra


def _require_modest(n: int, loci: int, model: Model) -> None:
    if loci * (n - 1) > MAX_CELLS:
        raise InputError(f"{loci:,} loci of n = {n:,} pass the limit of {MAX_CELLS:,} cells; ask for fewer")
    # Heights at the mean intensities: exact at constant size, and a little high under growth.
    heights = Growth(model.growth).time_at(2 / np.arange(1, n) - 2 / n)
    sites = model.theta / 2 * (heights[0] + heights.sum())
    if sites > MAX_SITES_PER_LOCUS:
        raise InputError(
            f"theta {model.theta:g} gives about {sites:,.0f} sites a locus, "
            f"past the limit of {MAX_SITES_PER_LOCUS:,}; lower it"
        )


@jax.jit
def _draw_spectra(key: Array, first: Array, n: Array, mu: Array, growth: Array, cumulative_law: Array) -> Array:
    """Return S_0..S_W for the chunk that starts at locus ``first``; classes 1..n - 1 are meaningful.

    A key per chunk compiles faster than one per locus. Chunks are always drawn whole, so a locus still
    depends only on the seed and its index.
    """
    width = len(cumulative_law) - 1
    draws = uniform(subkey(key, 2 * first), (_CHUNK, 3, width))
    lengths = jax.vmap(lambda draws: _class_lengths(draws, n, growth, cumulative_law))(draws)
    return poisson(subkey(key, 2 * first + 1), mu * lengths)


def _class_lengths(draws: Array, n: Array, growth: Array, cumulative_law: Array) -> Array:
    """Turn uniforms of shape (3, W) into one genealogy's L_0..L_W."""
    width = draws.shape[1]
    waits = -jnp.log(draws[1:])
    sizes, lefts = _draw_splits(draws[0], waits[0], n, cumulative_law)

    epochs = jnp.arange(2, width + 2)
    intensities = jnp.where(epochs <= n, waits[1] / (epochs * (epochs - 1) / 2), 0)
    heights = Growth(growth).time_at(lax.cumsum(intensities, reverse=True), jnp)

    # An edge is as long as its upper node's height less its lower node's. Padding has height 0.
    classes = jnp.stack([lefts, sizes - lefts, sizes])
    lengths = jnp.zeros(width + 1).at[classes].add(jnp.stack([heights, heights, -heights]))
    return jnp.maximum(lengths, 0)


def _draw_splits(draws: Array, waits: Array, n: Array, cumulative_law: Array) -> tuple[Array, Array]:
    """Return the size of each block that splits and of its left daughter, from the root down; then padding.

    Blocks split in the model's order if each waits an exponential time of rate size - 1. So the shape is
    drawn first, a node a step, and one sort ranks it. Nodes are in preorder: the daughters of node i, with x
    leaves on its left, are nodes i + 1 and i + x.
    """
    width = len(draws)

    def split(node: Array, nodes: Array) -> Array:
        born, size, _ = nodes[node]
        size, left = jnp.int32(size), jnp.int32(0)
        for bit in reversed(range(width.bit_length() - 1)):  # searchsorted would copy the row for each locus
            left += jnp.where(cumulative_law[size, left + (1 << bit)] < draws[node], jnp.int32(1 << bit), 0)
        left = jnp.minimum(left + 1, size - 1)
        clock = born + waits[node] / (size - 1)
        sizes = jnp.stack([size, left, size - left])
        places = jnp.where(sizes > 1, jnp.stack([node, node + 1, node + left]), width)  # leaves are dropped
        return nodes.at[places].set(jnp.stack(jnp.broadcast_arrays(clock, sizes, left), axis=1), mode="drop")

    # A row is (clock, size, left). Until its node has split, the clock is the time of its birth.
    root = jnp.tile(jnp.array([jnp.inf, 0, 0]), (width, 1)).at[0].set(jnp.array([0, n, 0]))
    clocks, sizes, lefts = lax.fori_loop(0, n - 1, split, root).T
    _, sizes, lefts = lax.sort((clocks, jnp.int32(sizes), jnp.int32(lefts)))
    return sizes, lefts
