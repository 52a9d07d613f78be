"""The chance that a locus has a site, as a mean over genealogies from the prior."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxsfs._runtime.draws import uniform
from jaxsfs.models.arrays import Array
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form
from jaxsfs.models.standard import clock_of
from jaxsfs.models.trees import cumulative_laws, draw_splits, tree_width
from jaxsfs.smc.classes import Locus, members
from jaxsfs.smc.density import Terms, Trees, lengths_by_size, log_mean_survival, log_shapes, single
from jaxsfs.smc.particles import RUNS


class Prior(NamedTuple):
    """Genealogies for one kind of locus, and the values of θ over the model's at which they are averaged.

    Shapes matter only where classes are left out, so ``trees`` is None elsewhere.
    """

    clock: Array
    trees: Trees | None
    log_drawn: Array
    of_size: Array
    n: Array
    scales: Array


def sample_prior(key: Array, locus: Locus, betas: Array | None, particles: int) -> Prior:
    """``RUNS`` × ``particles`` genealogies for one locus, with shapes if there are ``betas``.

    The waits of each epoch are stratified within a run.
    """
    leaves, count = tree_width(len(locus.seen) - 1), RUNS * particles
    strata = jnp.argsort(uniform(key, (RUNS, particles, leaves + 2), np.float32), axis=1).reshape(count, -1)
    waits = -jnp.log((strata + uniform(key, strata.shape, stream=1)) / particles)
    clock, trees, log_drawn = clock_of(waits, locus.n, jnp).astype(np.float32), None, None
    if betas is not None:
        draws, laws = uniform(key, (count, 2, leaves), stream=2), cumulative_laws(betas, leaves, jnp)
        trees, log_drawn = draw_trees(draws, locus.n, betas, laws, clock)
    of_size = jnp.pad(locus.seen, (0, leaves + 2 - len(locus.seen))).astype(np.int32) - 1
    return Prior(clock, trees, log_drawn, of_size, locus.n, locus.scale[None].astype(np.float32))


def draw_trees(draws: Array, n: Array, betas: Array, laws: Array, clock: Array) -> tuple[Trees, Array]:
    """A ``Prior``'s ``trees`` and ``log_drawn``, from uniforms of shape (trees, 2, leaves)."""
    categories = jnp.arange(len(draws)) % len(laws)
    splits = jax.vmap(draw_splits, (0, None, None, 0))(draws, n, laws, categories)
    parents, lefts = (jnp.pad(field, ((0, 0), (2, 0))) for field in splits)
    trees = Trees.of(parents, lefts, clock)
    return trees, log_shapes(betas.astype(np.float32), trees, n)


def log_chances(form: Form, values: Values, prior: Prior) -> Array:
    """[1 + run, scale]: the log chance, and then by how much each run alone would change it."""
    values = single(values)
    terms, heights = Terms.of(form, values), form.family.heights(values, prior.clock, jnp)
    if prior.trees is None:
        lengths, weights = heights[:, 2] + heights[:, 2:].sum(axis=1), jnp.ones(len(heights), np.float32)
    else:
        lengths = lengths_by_size(heights, prior.trees) @ members(prior.of_size, 1, prior.n, terms.flip)[:, 0]
        weights = jax.nn.softmax(log_shapes(terms.betas, prior.trees, prior.n) - prior.log_drawn)
    means = terms.theta / 2 * jnp.maximum(lengths, 0)[:, None] * prior.scales
    chances, weights = -jnp.expm1(log_mean_survival(means, 0.0, terms)), weights / weights.sum()
    mean = weights @ chances
    return jnp.vstack(
        [jnp.log(mean), RUNS * (weights[:, None] * (chances / mean - 1)).reshape(RUNS, -1, len(mean)).sum(1)]
    )
