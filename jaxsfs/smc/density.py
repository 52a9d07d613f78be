"""The chance of a locus's spectrum given its genealogy, under any model.

A genealogy is kept as its shape and its times on a standard coalescent's clock. Neither depends on the history, so
the same particles serve every model, and their weights are continuous even as a jump in size passes a node. All of
this is float32, and the same in either float mode.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form
from jaxsfs.models.splitting import log_split_factors
from jaxsfs.smc.classes import members
from jaxsfs.smc.sums import pick, total

_STIRLING_FROM = 12.5
_TINY = 1e-25
_LEAST_FLIP = 1e-9  # so that the slope at no misorientation counts the trees that need some


class Trees(NamedTuple):
    """[particle, epoch] as in ``Bank``, with the ``clock`` at each epoch's end. ``edges`` counts those of each size."""

    parents: Array
    daughters: Array
    edges: Array
    clock: Array

    @classmethod
    def of(cls, parents: Array, daughters: Array, clock: Array) -> "Trees":
        edges = _by_size(jnp.ones(clock.shape, np.float32), parents, daughters, 0.0)
        parents, daughters, edges = (field.astype(np.int16) for field in (parents, daughters, edges))
        return cls(parents, daughters, edges, clock.astype(np.float32))


class Row(NamedTuple):
    """One bank of one locus, whose θ is ``scale`` times the model's. Its runs lie end to end."""

    trees: Trees
    of_size: Array
    sites: Array
    n: Array
    scale: Array


class Terms(NamedTuple):
    """A model, less its history. ``betas`` is as from ``Form.betas``, and None stands for what the model lacks."""

    theta: Array
    betas: Array
    theta_shape: Array | None
    flip: Array | None

    @classmethod
    def of(cls, form: Form, values: Values) -> "Terms":
        flip = values["misorientation"] + _LEAST_FLIP if "misorientation" in form.extras else None
        return cls(values["theta"], form.betas(values, jnp), values.get("theta_shape"), flip)


def single(values: Values) -> dict[str, Array]:
    return {name: jnp.asarray(value, np.float32) for name, value in values.items()}


def log_density(form: Form, values: Values, row: Row) -> Array:
    """[particle]: the log of the shape's prior times the spectrum's chance, less a constant of the particle."""
    values = single(values)
    return log_density_at(Terms.of(form, values), form.family.heights(values, row.trees.clock, jnp), row)


def log_density_at(terms: Terms, heights: Array, row: Row) -> Array:
    """As ``log_density``, for the times at which the epochs end."""
    member = members(row.of_size, len(row.sites), row.n, terms.flip)
    means = terms.theta / 2 * row.scale * (lengths_by_size(heights, row.trees) @ member)
    shares = total(row.sites * jnp.log(jnp.maximum(means, _TINY) / jnp.maximum(row.sites, 1)))
    sites = total(row.sites)
    return log_shapes(terms.betas, row.trees, row.n) + shares + sites + log_mean_survival(total(means), sites, terms)


def log_mean_survival(mean: Array, sites: Array | float, terms: Terms) -> Array:
    """log E[r^sites exp(-r × mean)], over the gamma factor r on θ."""
    if (shape := terms.theta_shape) is None:
        return -mean
    small, large = jnp.minimum(shape, _STIRLING_FROM), jnp.maximum(shape, _STIRLING_FROM)
    # Near equal rates the two gamma functions cancel to less than float32's rounding, and Stirling's series does not.
    rising = jnp.where(
        shape < _STIRLING_FROM,
        lax.lgamma(small + sites) - lax.lgamma(small) - sites * jnp.log(small),
        (large + sites - 0.5) * jnp.log1p(sites / large) - sites - sites / (12 * large * (large + sites)),
    )
    return rising - (shape + sites) * jnp.log1p(mean / shape)


def lengths_by_size(heights: Array, trees: Trees) -> Array:
    """[particle, size]: an edge is as long as its upper node's height less its lower node's."""
    return _by_size(heights, trees.parents, trees.daughters, -1.0)


def log_shapes(betas: Array, trees: Trees, n: Array) -> Array:
    """[particle]: the log of the part of the shape's prior that depends on β."""
    width = trees.edges.shape[1]

    def in_category(betas: Array) -> Array:
        log_f, log_z = (x.astype(np.float32) for x in jax.vmap(lambda b: log_split_factors(b, width - 1, jnp))(betas))
        logs = trees.edges.astype(np.float32) @ (log_f[-1] - log_z[-1]) - log_z[-1, n]
        for regime in range(min(len(betas) - 1, width - 2)):
            parent, daughter = trees.parents[:, regime + 2], trees.daughters[:, regime + 2]
            more_f, more_z = log_f[regime] - log_f[-1], log_z[regime] - log_z[-1]
            logs += pick(more_f, daughter) + pick(more_f, parent - daughter) - pick(more_z, parent)
        return logs

    if len(betas) == 1:
        return in_category(betas[0])
    return jax.nn.logsumexp(jax.vmap(in_category)(betas), axis=0) - np.float32(np.log(len(betas)))


def _by_size(amounts: Array, parents: Array, daughters: Array, parent_sign: float) -> Array:
    """Add each split's amount to its daughters' sizes, and that times the sign to its own."""
    origins = np.arange(0, amounts.size, amounts.shape[1], dtype=np.int32)[:, None]
    sums = jnp.zeros(amounts.size, amounts.dtype)
    for sizes, sign in ((daughters, 1.0), (parents - daughters, 1.0), (parents, parent_sign)):
        if sign:
            sums = sums.at[origins + sizes].add(sign * amounts, mode="promise_in_bounds", wrap_negative_indices=False)
    return sums.reshape(amounts.shape)
