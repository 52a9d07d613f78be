"""A sampler for loci with a few sites in a large sample, which follows only the blocks that lead to them.

The chance of no other mutation depends on the times alone, so the rest of the tree integrates out. Each site
moves down from the root until it lands on an edge of its class, steered by the length of that class still ahead.
Particles are independent and hold few splits, so they serve a much wider range of β than whole trees do.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import uniform
from jaxsfs.smc.classes import Classes, tree_mode
from jaxsfs.smc.particles import PATH_SITES, RUNS, Bank
from jaxsfs.smc.sums import BLOCK, pick, pick_rows, running_total, total

_LEAST_CHANCE = 1e-60  # only for steering, so that a product over the sites cannot underflow
_GROUP = 32  # particles
_EARLIER = np.tri(PATH_SITES, k=-1, dtype=bool)
_LOG_FACTORIALS = np.cumsum(np.log(np.maximum(np.arange(PATH_SITES + 1), 1)))


class _Sites(NamedTuple):
    """[particle, site]: the size of the block that a site is in, 0 once it has landed, and that block's name."""

    size: Array
    block: Array


def sample_paths(
    key: Array, classes: Classes, mu: Array, n: Array, growth: Array, log_law: Array, particles: int
) -> Bank:
    """Draw ``RUNS`` × ``particles`` sets of paths for up to ``PATH_SITES`` sites. Needs float64 mode.

    In the bank, a split that no path passes through has a parent of 0.
    """
    width, count = len(log_law), RUNS * particles
    site_class = (np.arange(PATH_SITES)[:, None] >= jnp.cumsum(classes.sites)).sum(axis=1)
    rates = tree_mode(classes.timing, classes.sites, n, mu, growth).rates
    own = (rates[2] / rates)[:, None, None].astype(float) * (classes.of_size[:, None] == site_class)
    law = jnp.where(jnp.isfinite(log_law), jnp.maximum(jnp.exp(log_law), _LEAST_CHANCE), 0)
    if_whole, if_split = _lengths_ahead(n, own, law)
    smaller = np.arange(-(-width // (2 * BLOCK)) * BLOCK)
    orders = np.clip(np.arange(width)[:, None] - 2 * smaller + 1, 0, 2)
    log_chances, chances = log_law[:, smaller] + jnp.log(orders * 1.0), law[:, smaller] * orders

    def level(epoch: Array, state: tuple[_Sites, Array, Array]) -> tuple[_Sites, Array, Array]:
        sites, log_weights, record = state
        ahead, draws = if_whole[epoch], uniform(key, (count, 2 + 2 * PATH_SITES), stream=epoch)
        together = (sites.block[:, :, None] == sites.block[:, None]) & (sites.size > 0)[:, None]
        # Sites of one class mostly share an edge, so only the first in a block steers.
        steering = (sites.size > 0) & ~(together & _EARLIER & (site_class[:, None] == site_class)).any(axis=2)
        twists = (jnp.where(steering, _at_sizes(table, sites.size), 1) for table in (ahead, if_split[epoch]))
        inside, block_ratio = _choose_block(sites.size, together, n - epoch + 1, tuple(twists), draws[:, 0])

        parent = jnp.where(inside, sites.size, 0).max(axis=1)
        daughter, chance = _choose_daughters(parent, inside & steering, chances, ahead, draws[:, 1])
        log_split = jnp.where(parent > 0, log_chances[parent, daughter] - jnp.log(chance), 0)
        left, right = pick(ahead, daughter), pick(ahead, parent - daughter)
        goes_left, side_chance = _toss(left / (left + right), draws[:, 2 : 2 + PATH_SITES], inside)
        size = jnp.where(inside, jnp.where(goes_left, daughter[:, None], (parent - daughter)[:, None]), sites.size)
        block = jnp.where(inside, 2 * epoch + goes_left, sites.block)

        landing = _at_sizes(own[epoch] / ahead, size)
        lands, landing_chance = _toss(landing, draws[:, 2 + PATH_SITES :], size > 0)
        landed = lands.sum(axis=1, dtype=np.int32)
        log_weights += log_split + jnp.log(block_ratio / (side_chance * landing_chance))
        log_weights += jnp.asarray(_LOG_FACTORIALS)[landed]
        record = record.at[epoch].set(jnp.stack([parent, daughter, landed]))
        return _Sites(jnp.where(lands, 0, size), block), log_weights, record

    no_block = jnp.zeros((count, PATH_SITES), np.int32)
    roots = _Sites(no_block + jnp.where(site_class < len(classes.sites), n, 0), no_block)
    start = (roots, jnp.zeros(count), jnp.zeros((width, 3, count), np.int32))
    _, log_weights, record = lax.fori_loop(np.int32(2), n + 1, level, start)
    live = jnp.isfinite(log_weights)
    parents, daughters, mutations = jnp.where(live, record, 0).transpose(1, 2, 0).reshape(3, RUNS, particles, width)
    log_weights = jnp.where(live, log_weights - classes.log_orders - np.log(particles), -np.inf)
    return Bank(parents, daughters, mutations.astype(np.float32), log_weights.reshape(RUNS, particles))


def _lengths_ahead(n: Array, own: Array, law: Array) -> tuple[Array, Array]:
    """[epoch, size, site]: the length of a site's class from that epoch on, below a block or its two daughters."""
    sizes = jnp.arange(len(law))[:, None]

    def earlier(step: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        later, if_whole, if_split = state
        whole = own[n - step] + later
        split, chance = 2 * law @ whole, jnp.clip((sizes - 1) / (step + 1), 0, 1)
        return (1 - chance) * whole + chance * split, if_whole.at[n - step].set(whole), if_split.at[n - step].set(split)

    return lax.fori_loop(np.int32(0), n - 1, earlier, (0 * own[0], 0 * own, 0 * own))[1:]


def _choose_block(
    size: Array, together: Array, splits_left: Array, twists: tuple[Array, ...], draw: Array
) -> tuple[Array, Array]:
    """Return which sites are in the block that splits next, if any, and its prior over its chance of being drawn."""
    if_whole, if_split = twists
    splits = jnp.where((size > 0) & ~(together & _EARLIER).any(axis=2), size - 1, 0)  # each block once
    priors = jnp.concatenate([splits, splits_left - splits.sum(axis=1, keepdims=True)], axis=1) / splits_left
    options = jnp.pad(together, ((0, 0), (0, 1), (0, 0)))
    scores = jnp.where(options, if_split[:, None], if_whole[:, None]).prod(axis=2)
    ends = jnp.cumsum(priors * scores, axis=1)
    choice = (ends < draw[:, None] * ends[:, -1:]).sum(axis=1)
    return pick_rows(options, choice), ends[:, -1] / pick_rows(scores, choice)


def _choose_daughters(parent: Array, steering: Array, chances: Array, ahead: Array, draw: Array) -> tuple[Array, Array]:
    """Only where there is a ``parent``, a group at a time: in a large sample most splits miss a particle's paths."""
    count, rank = len(parent), running_total((parent > 0).astype(np.float32)).astype(np.int32)
    wanted = jnp.full(count, count).at[jnp.where(parent > 0, rank - 1, count)].set(np.arange(count), mode="drop")

    def choose(group: Array, chosen: tuple[Array, Array]) -> tuple[Array, Array]:
        own = lax.dynamic_slice_in_dim(wanted, group * _GROUP, _GROUP)
        real = jnp.minimum(own, count - 1)
        found = _choose_daughter(pick(parent, real), pick(steering, real), chances, ahead, pick(draw, real))
        return jax.tree.map(lambda field, values: field.at[own].set(values, mode="drop"), chosen, found)

    return lax.fori_loop(np.int32(0), -(-rank[-1] // _GROUP), choose, (jnp.zeros_like(parent), jnp.ones(count)))


def _choose_daughter(parent: Array, steering: Array, chances: Array, ahead: Array, draw: Array) -> tuple[Array, Array]:
    """Return the smaller daughter and its chance of being drawn."""
    masses, (width, half) = pick(chances, parent), chances.shape
    for site in range(PATH_SITES):
        # Slices of the reversed table hold the larger daughters, and cost less than a gather.
        backwards = jnp.pad(ahead[::-1, site], (0, half))
        larger = jax.vmap(lax.dynamic_slice_in_dim, (None, 0, None))(backwards, width - 1 - parent, half)
        masses *= jnp.where(steering[:, site, None], ahead[:half, site] + larger, 1)
    ends = running_total(masses, np.float64)
    daughter = total((ends < draw[:, None] * ends[:, -1:]).astype(np.float32)).astype(np.int32)
    return daughter, pick_rows(masses, daughter) / ends[:, -1]


def _toss(chance: Array, draws: Array, wanted: Array) -> tuple[Array, Array]:
    """Return a coin's outcome for each ``wanted`` site, and the chance of all a particle's outcomes."""
    heads = wanted & (draws < chance)
    return heads, jnp.where(wanted, jnp.where(heads, chance, 1 - chance), 1).prod(axis=1)


def _at_sizes(table: Array, size: Array) -> Array:
    return table[size, np.arange(PATH_SITES)]
