"""Whole genealogies for any model: shapes and mutations from a sampler, and then times. Needs float64 mode."""

from types import ModuleType
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsfs._runtime.draws import subkey
from jaxsfs.models.arrays import Array as AnyArray
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form
from jaxsfs.models.splitting import log_split_law
from jaxsfs.smc.classes import Classes, Locus, classes_of, members
from jaxsfs.smc.density import Row, Terms, Trees, log_density_at
from jaxsfs.smc.filter.proposals import Mixture
from jaxsfs.smc.filter.sampler import sample_filter
from jaxsfs.smc.particles import DRAW, FACTORS, WEIGH, Bank
from jaxsfs.smc.rate_factors import draw_factors
from jaxsfs.smc.sums import over_lanes, pick, running_total
from jaxsfs.smc.timing.heights import draw_heights
from jaxsfs.smc.timing.time_grid import TimeGrid, time_grid_of

LEAST_FLIP = 0.005  # so that the particles also serve models with more misorientation


class Driving(NamedTuple):
    """The driving values, as the samplers take them. ``log_laws`` has a law for each of ``terms.betas``."""

    terms: Terms
    grid: TimeGrid
    log_laws: AnyArray

    @classmethod
    def of(cls, form: Form, values: Values, width: int, sites: AnyArray, xp: ModuleType = np) -> "Driving":
        """For loci of this ``width`` with at most so many ``sites``. Loci that differ in β are drawn at its median."""
        betas = form.betas({**values, "beta_spread": 0.0}, xp)[:1]
        flip = xp.maximum(values["misorientation"], LEAST_FLIP) if "misorientation" in values else None
        fields = values["theta"], betas, values.get("theta_shape"), flip
        return cls(
            Terms._make(None if field is None else xp.asarray(field, np.float32) for field in fields),
            time_grid_of(form.family, values, width, sites, xp),
            xp.stack([log_split_law(beta, width - 1, xp) for beta in betas[0]]),
        )


class Drawn(NamedTuple):
    """A run's estimate is its sum of exp(``log_weights`` + ``log_density``). ``mutations`` is [particle, epoch]."""

    row: Row
    log_weights: Array
    mutations: Array


def sample_genealogies(key: Array, locus: Locus, edges: Array, driving: Driving, columns: int, particles: int) -> Drawn:
    """One bank from the filter. See ``classes_of`` and ``sample_filter`` for the arguments."""
    terms, grid, log_laws = driving
    classes = classes_of(locus, edges, terms.flip, columns)
    mu, log_factors = terms.theta.astype(float) / 2 * locus.scale[None], jnp.zeros(1)
    if terms.theta_shape is not None:
        factors, log_factors = draw_factors(subkey(key, FACTORS), terms.theta_shape, mu, classes, locus.n, grid)
        mu *= factors
    proposal = Mixture.rough(grid, classes, locus.n, mu)
    bank = sample_filter(subkey(key, DRAW), classes, proposal, locus.n, log_laws, terms.flip, particles)
    return add_times(key, bank, locus, classes, driving, mu, log_factors)


def add_times(
    key: Array, bank: Bank, locus: Locus, classes: Classes, driving: Driving, mu: Array, log_factors: Array
) -> Drawn:
    """``mu`` and the log weights of its draws are [run], or of length 1 if the runs share them."""
    width, n, terms = len(classes.of_size), locus.n, driving.terms
    parents, daughters, mutations = (field.reshape(len(mu), -1, width) for field in bank[:3])
    seen = members(classes.of_size, len(classes.sites), n, terms.flip).sum(axis=1)
    exposure = running_total(pick(seen, daughters) + pick(seen, parents - daughters) - pick(seen, parents))

    def share(index: Array, mu: Array, exposure: Array, mutations: Array) -> tuple[Array, Array, Array]:
        mutating = mu.astype(np.float32) * jnp.maximum(exposure, 0)
        return draw_heights(subkey(subkey(key, WEIGH), index), driving.grid, n, mutating, mutations)

    heights, clock, log_timed = over_lanes(share, jnp.arange(len(mu)), mu, exposure, mutations)
    log_timed += (classes.sites.sum() * jnp.log(mu) + log_factors)[:, None]
    trees = Trees.of(*(field.reshape(-1, width) for field in (parents, daughters, clock)))
    row = Row(trees, classes.of_size, classes.sites, n, locus.scale.astype(np.float32))
    drawn_at = log_density_at(terms, heights.reshape(-1, width).astype(np.float32), row)
    log_weights = bank.log_weights.ravel() + log_timed.ravel() - drawn_at
    return Drawn(row, jnp.where(jnp.isfinite(log_weights), log_weights, -np.inf), mutations.reshape(-1, width))
