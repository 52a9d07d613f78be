"""The compiled steps. Each maps a pure function of ``smc`` over a batch of loci, the lanes, that share a shape."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsfs._runtime.backend import map_rows
from jaxsfs._runtime.compiling import compiled, wide_jit
from jaxsfs._runtime.draws import subkey
from jaxsfs._runtime.seeds import key_of
from jaxsfs.likelihood.shapes import Shape
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form
from jaxsfs.smc.classes import Locus, classes_of
from jaxsfs.smc.density import Row, log_density
from jaxsfs.smc.epochs import find_mode, steps_for
from jaxsfs.smc.filter.proposals import Tangent
from jaxsfs.smc.filter.sampler import sample_filter
from jaxsfs.smc.genealogies import Drawn, Driving, add_times, sample_genealogies
from jaxsfs.smc.growth_grid import weigh_grid
from jaxsfs.smc.paper import paper_bank
from jaxsfs.smc.particles import DRAW, WEIGH, Bank
from jaxsfs.smc.paths import sample_paths
from jaxsfs.smc.sums import over_lanes
from jaxsfs.smc.timing.twisting import epoch_means
from jaxsfs.smc.weights import Sums

Lanes = tuple[Array, Locus, Array]  # each lane's key as two words, its locus, and its expected edges


@partial(wide_jit, static_argnames=("shape", "paper"))
def growth_banks(lanes: Lanes, theta: Array, growth: Array, log_law: Array, shape: Shape, paper: bool) -> Bank:
    """Banks for θ, growth and β alone, from the paper's sampler or from the one that ``shape`` names."""

    def lane(words: Array, locus: Locus, edges: Array) -> Bank:
        key, mu, n = subkey(key_of(words), DRAW), theta / 2 * locus.scale, locus.n
        if paper:
            rates = find_mode(n, jnp.zeros(()), growth, jnp.zeros_like, shape.width, steps_for(growth)).rates
            return paper_bank(key, locus, mu, rates.astype(float), log_law, shape.particles)
        classes = classes_of(locus, edges, None, shape.columns)
        if shape.paths:
            return sample_paths(key, classes, mu, n, growth, log_law, shape.particles)
        return sample_filter(key, classes, Tangent(mu, growth), n, log_law[None], None, shape.particles)

    return over_lanes(lane, *lanes)


@compiled
def growth_sums(
    words: Array, banks: Bank, mu: Array, n: Array, growth: Array, pairs: Array, log_f: Array, log_z: Array
) -> Sums:
    """[lane, pair × β]: ``weigh_grid`` for each lane. ``mu`` is [lane, 1 + pair]."""

    def lane(words: Array, bank: Bank, mu: Array, n: Array) -> Sums:
        sums = weigh_grid(subkey(key_of(words), WEIGH), bank, n, mu, growth, pairs, log_f, log_z)
        return jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), sums)

    return over_lanes(lane, words, banks, mu, n)


@partial(wide_jit, static_argnames=("shape", "paper"))
def genealogies(lanes: Lanes, driving: Driving, shape: Shape, paper: bool) -> Drawn:
    """Whole genealogies for any model, from the filter or the paper's sampler."""

    def lane(words: Array, locus: Locus, edges: Array) -> Drawn:
        key = key_of(words)
        if not paper:
            return sample_genealogies(key, locus, edges, driving, shape.columns, shape.particles)
        mu, none = driving.terms.theta.astype(float) / 2 * locus.scale, np.zeros(shape.width)
        means = epoch_means(driving.grid, locus.n, jnp.asarray(none), jnp.asarray(none[None]))[0][0]
        rates = jnp.where(means > 0, 1 / means, 1)
        bank = paper_bank(subkey(key, DRAW), locus, mu, rates, driving.log_laws[-1], shape.particles)
        classes = classes_of(locus, edges, None, shape.columns)
        return add_times(key, bank, locus, classes, driving, mu[None], jnp.zeros(1))

    return over_lanes(lane, *lanes)


@partial(compiled, static_argnames="form")
def genealogy_sums(form: Form, points: Values, drawn: Drawn) -> Sums:
    """[lane, point]."""

    def lane(drawn: Drawn) -> Sums:
        return Sums.of(drawn.log_weights + map_rows(lambda values: log_density(form, values, drawn.row), points))

    return over_lanes(lane, drawn)


@partial(compiled, static_argnames="form")
def row_densities(form: Form, values: Values, rows: Row) -> Array:
    """[row, particle]."""
    return map_rows(partial(log_density, form, values), rows)
