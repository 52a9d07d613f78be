"""Tree shapes from the root down, resampled at every split.

Every possible split of every particle has a slot: a block of m leaves holds m // 2 of them, one for each
smaller daughter, and hands them on to its daughters. A cheap score thins the slots to a shortlist, and the
look-ahead thins the shortlist to the next particles.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import uniform
from jaxsfs.smc.filter.guide import Guide, Level, log_fit
from jaxsfs.smc.filter.resampling import LEAST_MASS, masses, thin
from jaxsfs.smc.sums import pick, pick_rows, total

_MOST_PULL = 4.0
_LEAST_CHANCE = 1e-12  # only for scoring: the data can demand a split that float32 would round to 0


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
    mass: Array  # its share of the next shortlist


class _Candidates(NamedTuple):
    """Splits on the shortlist, each of block ``size`` in particle ``tree``."""

    tree: Array
    start: Array  # the block's first slot
    size: Array
    daughter: Array
    other: Array
    log_weights: Array


def filter_splits(
    key: Array, n: Array, sites: Array, log_laws: Array, guide: Guide, particles: int, shortlist: int
) -> tuple[Array, Array, Array]:
    """Return ``parents`` and ``daughters``, [particle, epoch], and log weights that estimate the prior.

    Weighted sums over these trees are unbiased for any function that is 0 on trees that cannot carry the data.
    ``log_laws`` has one law for each epoch from 2, and its last serves the rest.
    """
    width, columns = guide.member.shape
    sizes = jnp.arange(width, dtype=np.int32)
    # The chance of a split, times the splits still to come, by block size and smaller daughter.
    orders = jnp.clip(sizes[:, None] - 2 * sizes + 1, 0, 2)
    log_chances = (log_laws + jnp.log((orders * jnp.maximum(sizes[:, None] - 1, 0)).astype(np.float32))).ravel()
    chances = jnp.maximum(jnp.exp(log_chances), _LEAST_CHANCE).reshape(log_laws.shape)
    draws = uniform(key, (width, 2), np.float32)

    def split(epoch: Array, state: tuple[_Trees, Array]) -> tuple[_Trees, Array]:
        trees, record = state
        level = guide.at(epoch)
        ahead = [trees.blocks @ table for table in level.tables]
        rank, kind = trees.slots.rank, trees.slots.size * width + trees.slots.daughter
        if len(log_laws) > 1:
            kind += jnp.minimum(epoch - 2, len(log_laws) - 1) * width**2
        prior = rank * pick(stored((chances * jnp.exp(-level.log_quiet)[:, None]).ravel()), kind)
        slot, log_factor = thin(_slot_masses(trees, prior, sites, level, ahead).ravel(), shortlist, draws[epoch, 0])
        log_prior = pick(log_chances, pick(kind.ravel(), slot)) + jnp.log(pick(rank.ravel(), slot) / (n - epoch + 1))
        candidates = _candidates(trees, slot, log_factor + log_prior)
        crowd, log_past, log_guide = _look_ahead(trees, candidates, sites, level, ahead)
        mass = masses(candidates.log_weights + log_guide)
        kept, log_factor = thin(mass, particles, draws[epoch, 1])

        tree, start, size, daughter, other, log_weights = (pick(field, kept) for field in candidates)
        blocks = pick(trees.blocks, tree)
        blocks += (sizes == daughter[:, None]) * np.float32(1) + (sizes == other[:, None])
        blocks -= sizes == size[:, None]
        gain = (blocks @ guide.member) * (level.span / pick(crowd, kept))[:, None]
        trees = _Trees(
            _hand_on(_Slots(*(pick(field, tree) for field in trees.slots)), start, size, daughter, blocks),
            blocks,
            pick(trees.past_mean, tree) + gain,
            pick(trees.past_variance, tree) + gain**2,
            log_weights + log_factor,
            pick(log_past, kept),
            pick(mass, kept) * jnp.exp(log_factor),
        )
        return trees, record.at[epoch].set(jnp.stack([tree, size, daughter]))

    place = jnp.broadcast_to(sizes[: width // 2], (particles, width // 2))
    zeros, no_length = jnp.zeros(particles, np.float32), jnp.zeros((particles, columns), np.float32)
    slots = _Slots(jnp.where(place < n // 2, n, 0), place + 1, jnp.ones(place.shape, np.float32))
    only_first = jnp.where(jnp.arange(particles) == 0, zeros, -np.inf)
    roots = _Trees(slots, zeros[:, None] + (sizes == n), no_length, no_length, only_first, zeros, jnp.exp(only_first))
    trees, record = lax.fori_loop(np.int32(2), n + 1, split, (roots, jnp.zeros((width, 3, particles), np.int32)))

    def trace_back(tree: Array, level: tuple[Array, Array]) -> tuple[Array, Array]:
        epoch, entry = level
        entry = pick(entry.T, tree)
        return jnp.where(epoch > n, tree, entry[:, 0]), entry[:, 1:]

    _, path = lax.scan(trace_back, jnp.arange(particles, dtype=np.int32), (sizes, record), reverse=True)
    return path[..., 0].T, path[..., 1].T, trees.log_weights


def _slot_masses(trees: _Trees, prior: Array, sites: Array, level: Level, ahead: list[Array]) -> Array:
    """The cheap score: the prior times a factor for each daughter, shared out of each particle's mass."""
    slots, (member, means, _) = trees.slots, level.tables
    least_size = jnp.where(sites > 0, jnp.argmax(member > 0, axis=0), 0).astype(np.int32)
    missing = (trees.past_mean == 0) & (sites > 0)
    largest = jnp.where(missing, least_size, 0).max(axis=1, keepdims=True)
    able = total(jnp.where(jnp.arange(len(member), dtype=np.int32) > largest, trees.blocks, 0))[:, None]
    larger = slots.size - slots.daughter
    # A comb below any larger block has every missing class, so this test is exact: no particle dies.
    feasible = (larger >= largest) | (able > 1) | (slots.size <= largest)
    offered = feasible & (slots.rank == pick_rows(trees.blocks, slots.size))
    offered &= (slots.size > 0) & jnp.isfinite(trees.log_weights)[:, None]

    # A class with no edge yet favours daughters of its size; the others pull by half the look-ahead's slope.
    need = jnp.where(missing, 0.5 / jnp.maximum(ahead[1], 0.01 * level.life[least_size]), 0)
    now = level.span * ahead[0]
    expected, variance = trees.past_mean + now + ahead[1], trees.past_variance + now**2 + ahead[2]
    slope = jnp.where((sites > 0) & ~missing, 0.5 * (sites - expected) / (expected + variance + 1e-6), 0)
    pull = jnp.clip(slope @ (means + level.span * member).T, -_MOST_PULL, _MOST_PULL)
    appeal = stored(jnp.exp(level.log_quiet + pull) * (1 + need @ (member.T * level.life)))
    score = prior * pick_rows(appeal, slots.daughter) * pick_rows(appeal, jnp.maximum(larger, 0))
    score = jnp.where(offered, score, 0)
    share = trees.mass / jnp.maximum(total(score), LEAST_MASS)
    return jnp.where(offered, jnp.maximum(score * share[:, None], LEAST_MASS), 0)


def _candidates(trees: _Trees, slot: Array, log_factor: Array) -> _Candidates:
    tree, place = jnp.divmod(slot, trees.slots.size.shape[1])
    size, daughter = pick(trees.slots.size.ravel(), slot), pick(trees.slots.daughter.ravel(), slot)
    other = jnp.maximum(size - daughter, 0)
    return _Candidates(tree, place - daughter + 1, size, daughter, other, pick(trees.log_weights, tree) + log_factor)


def _look_ahead(
    trees: _Trees, splits: _Candidates, sites: Array, level: Level, ahead: list[Array]
) -> tuple[Array, Array, Array]:
    """For each candidate: the odds against class 0 staying quiet in this epoch plus 1, log_past and log_guide."""

    def after_split(before: Array, table: Array) -> Array:
        born = pick(table, splits.daughter) + pick(table, splits.other)
        return pick(before, splits.tree) + born - pick(table, splits.size)

    edges, mean, variance = stored(list(map(after_split, ahead, level.tables)))
    crowd = 1 + level.span * edges[:, 0]
    gain = edges * (level.span / crowd)[:, None]
    variance += pick(trees.past_variance, splits.tree) + gain**2 + level.shared * mean**2
    fit = log_fit(sites, *stored((pick(trees.past_mean, splits.tree) + gain + mean, variance)))
    log_past = pick(trees.log_past, splits.tree) - jnp.log(crowd)
    return crowd, log_past, log_past + total(jnp.where(sites > 0, fit, mean))


def _hand_on(slots: _Slots, start: Array, size: Array, daughter: Array, blocks: Array) -> _Slots:
    """Give the slots of the block that split, which begin at ``start``, to its daughters."""
    other = jnp.maximum(size - daughter, 0)
    first_rank, second_rank = pick_rows(blocks, daughter) - (daughter == other), pick_rows(blocks, other)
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
