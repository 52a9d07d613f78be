"""Tree shapes from the root down, resampled at every split.

Every possible split of every particle has a slot: a block of m leaves holds m // 2 of them, one for each
smaller daughter, and hands them on to its daughters. A cheap score thins the slots to a shortlist, and the
look-ahead thins the shortlist to the next particles.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import uniform
from jaxsfs.likelihood.filter.guide import Guide, log_fit
from jaxsfs.likelihood.filter.resampling import LEAST_MASS, masses, thin
from jaxsfs.likelihood.sums import pick, total

_pick_rows = jax.vmap(pick)


class _Slots(NamedTuple):
    """[particle, slot]. Of equal blocks only the newest is offered, weighted by their number."""

    size: Array  # 0 in a slot that no block holds
    daughter: Array
    rank: Array  # how many blocks had this size once this one was born


class _Trees(NamedTuple):
    slots: _Slots
    blocks: Array  # [particle, size]
    past_mean: Array  # [particle, class]: of each class's length so far
    past_variance: Array
    log_weights: Array  # prior over chance of being kept
    log_past: Array  # log chance that no unobserved class has mutated so far
    log_guide: Array


def filter_splits(
    key: Array,
    n: Array,
    classes: Array,
    sites: Array,
    law: Array,
    guide: Guide,
    particles: int,
    shortlist: int,
) -> tuple[Array, Array, Array]:
    """Return ``parents`` and ``daughters``, [particle, epoch], and log weights that estimate the prior.

    Weighted sums over these trees are unbiased for any function that is 0 on trees that cannot carry the data.
    """
    width, columns = len(classes), len(sites)
    sizes = jnp.arange(width, dtype=np.int32)
    member = guide.member
    least_size = jnp.where(sites > 0, jnp.argmax(member, axis=0), 0).astype(np.int32)
    either_order = law * jnp.clip(sizes[:, None] - 2 * sizes + 1, 0, 2) * (sizes[:, None] - 1)
    draws = uniform(key, (width, 2), np.float32)
    slot_count = width // 2

    def split(epoch: Array, state: tuple[_Trees, Array]) -> tuple[_Trees, Array]:
        trees, record = state
        slots, span, (life, log_quiet) = trees.slots, guide.spans[epoch], guide.lives[epoch]
        tables = (member, guide.means[epoch], guide.variances[epoch])
        ahead = [trees.blocks @ table for table in tables]

        missing = (trees.past_mean == 0) & (sites > 0)
        largest = jnp.where(missing, least_size, 0).max(axis=1, keepdims=True)
        able = total(jnp.where(sizes > largest, trees.blocks, 0))[:, None]
        larger = slots.size - slots.daughter
        # A comb below any larger block has every missing class, so this test is exact: no particle dies.
        feasible = (larger >= largest) | (able > 1) | (slots.size <= largest)
        offered = feasible & (slots.rank == _pick_rows(trees.blocks, slots.size))
        offered &= (slots.size > 0) & jnp.isfinite(trees.log_weights)[:, None]
        prior = slots.rank * pick(either_order.ravel(), slots.size * width + slots.daughter)
        need = jnp.where(missing, 1 / jnp.maximum(ahead[1], 0.01 * life[least_size]), 0)
        appeal = jnp.exp(log_quiet) * (1 + need @ (member.T * life))
        score = prior * _pick_rows(appeal, slots.daughter) * _pick_rows(appeal, jnp.maximum(larger, 0))
        score = jnp.where(offered, score * pick(jnp.exp(-log_quiet), slots.size), 0)
        share = masses(trees.log_weights + trees.log_guide) / jnp.maximum(total(score), LEAST_MASS)
        mass = jnp.where(offered, jnp.maximum(score * share[:, None], LEAST_MASS), 0)
        slot, log_factor = thin(mass.ravel(), shortlist, draws[epoch, 0])

        tree = slot // slot_count
        size, daughter = pick(slots.size.ravel(), slot), pick(slots.daughter.ravel(), slot)
        other = jnp.maximum(size - daughter, 0)
        log_prior = jnp.log(pick(prior.ravel(), slot) / (n - epoch + 1))
        log_weights = pick(trees.log_weights, tree) + log_prior + log_factor
        edges, mean, variance = (
            pick(before, tree) + pick(table, daughter) + pick(table, other) - pick(table, size)
            for before, table in zip(ahead, tables, strict=True)
        )
        silent = member[:, 0]
        crowd = 1 + span * (
            pick(ahead[0][:, 0], tree) + pick(silent, daughter) + pick(silent, other) - pick(silent, size)
        )
        gain = edges * (span / crowd)[:, None]
        variance += pick(trees.past_variance, tree) + gain**2 + guide.shared[epoch] * mean**2
        log_past = pick(trees.log_past, tree) - jnp.log(crowd)
        fit = log_fit(sites, pick(trees.past_mean, tree) + gain + mean, variance)
        log_guide = log_past + total(jnp.where(sites > 0, fit, mean))
        kept, log_factor = thin(masses(log_weights + log_guide), particles, draws[epoch, 1])

        slot, tree, size, daughter, other = (pick(a, kept) for a in (slot, tree, size, daughter, other))
        blocks = pick(trees.blocks, tree)
        blocks += (sizes == daughter[:, None]) * np.float32(1) + (sizes == other[:, None])
        blocks -= sizes == size[:, None]
        slots = _Slots(*(pick(field, tree) for field in slots))
        slots = _hand_on(slots, slot % slot_count - daughter + 1, size, daughter, blocks)
        log_weights = pick(log_weights, kept) + log_factor
        gain = (blocks @ member) * (span / pick(crowd, kept))[:, None]
        past = pick(trees.past_mean, tree) + gain, pick(trees.past_variance, tree) + gain**2
        trees = _Trees(slots, blocks, *past, log_weights, pick(log_past, kept), pick(log_guide, kept))
        return trees, record.at[epoch].set(jnp.stack([tree, size, daughter]))

    place = jnp.broadcast_to(sizes[:slot_count], (particles, slot_count))
    zeros, no_length = jnp.zeros(particles, np.float32), jnp.zeros((particles, columns), np.float32)
    roots = _Trees(
        _Slots(jnp.where(place < n // 2, n, 0), place + 1, jnp.ones(place.shape, np.float32)),
        zeros[:, None] + (sizes == n),
        no_length,
        no_length,
        jnp.where(jnp.arange(particles) == 0, zeros, -np.inf),
        zeros,
        zeros,
    )
    trees, record = lax.fori_loop(np.int32(2), n + 1, split, (roots, jnp.zeros((width, 3, particles), np.int32)))

    def trace_back(tree: Array, level: tuple[Array, Array]) -> tuple[Array, Array]:
        epoch, entry = level
        entry = pick(entry.T, tree)
        return jnp.where(epoch > n, tree, entry[:, 0]), entry[:, 1:]

    _, path = lax.scan(trace_back, jnp.arange(particles, dtype=np.int32), (sizes, record), reverse=True)
    return path[..., 0].T, path[..., 1].T, trees.log_weights


def _hand_on(slots: _Slots, start: Array, size: Array, daughter: Array, blocks: Array) -> _Slots:
    """Give the slots of the block that split, which begin at ``start``, to its daughters."""
    other = jnp.maximum(size - daughter, 0)
    first_rank, second_rank = _pick_rows(blocks, daughter) - (daughter == other), _pick_rows(blocks, other)
    first = jnp.arange(slots.size.shape[1], dtype=np.int32) - start[:, None]
    second = first - daughter[:, None] // 2
    inside, in_first = (first >= 0) & (first < size[:, None] // 2), second < 0
    held = jnp.where(in_first, daughter[:, None], jnp.where(second < other[:, None] // 2, other[:, None], 0))
    new = _Slots(
        held,
        jnp.where(in_first, first, second) + 1,
        jnp.where(in_first, first_rank[:, None], second_rank[:, None]),
    )
    return _Slots(*(jnp.where(inside, fresh, old) for fresh, old in zip(new, slots, strict=True)))
