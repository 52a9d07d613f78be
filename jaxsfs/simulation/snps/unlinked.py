"""SNPs that each have their own genealogy. Every lane tries one, and a locus is tried until it passes the filter."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import subkey
from jaxsfs.models.scenarios.schedule import Steps
from jaxsfs.simulation.snps.backward import Trail, empty_trails, trace_back
from jaxsfs.simulation.snps.forward import hand_down
from jaxsfs.simulation.snps.streams import Stream, Use
from jaxsfs.simulation.snps.urns import binomial

MOST_IDLE_LANES = 5_000_000  # in a row, before a record is given up


class Templates(NamedTuple):
    """What each locus copies from the data. Loci are the last axis, and ``depths`` is None without pools.

    If all loci are alike, one stands for them.
    """

    copies: Array
    depths: Array | None
    per_individual: Array
    least_minor: Array


class _Queue(NamedTuple):
    round: Array
    idle: Array
    waiting: Array  # the loci in hand, first in the array
    held: Array  # how many those are
    fresh: Array  # the first locus not yet taken up
    longest: Array
    counts: Array
    trails: Trail  # kept only to reuse their memory


def simulate_unlinked(
    key: Array, steps: Steps, templates: Templates, *, loci: int, slots: int, lanes: int, weighted: bool
) -> tuple[Array, Array]:
    """One record's allele counts, of shape (samples, loci), and whether every locus was filled."""
    samples, alike = len(templates.copies), templates.copies.shape[1] == 1
    lane = jnp.arange(lanes, dtype=np.int32)
    wanted = jnp.where(steps.count > 0, np.int32(loci), 0)  # padding has no steps

    def try_round(queue: _Queue) -> _Queue:
        # Spare lanes repeat the loci in hand, and each locus takes its first success.
        place = lax.rem(lane, queue.held)
        locus = jnp.zeros_like(lane) if alike else queue.waiting[place]
        chosen = Templates(*(None if table is None else table[..., locus] for table in templates))  # type: ignore[arg-type]
        counts, passed, longest, trails = _try(subkey(key, queue.round), steps, chosen, queue, slots, weighted)
        if alike:  # any success fills any locus
            place = jnp.cumsum(passed, dtype=np.int32) - passed
        winner = jnp.full(lanes, lanes, np.int32).at[place].min(jnp.where(passed, lane, lanes))
        filled = (winner < lanes) & (lane < queue.held)
        table = queue.counts.at[jnp.where(filled, queue.waiting, loci)].set(counts.T[winner], mode="drop")
        again = ~filled & (lane < queue.held)
        rank = jnp.cumsum(again, dtype=np.int32)
        kept = rank[-1]
        waiting = (queue.fresh + lane - kept).at[jnp.where(again, rank - 1, lanes)].set(queue.waiting, mode="drop")
        held = jnp.minimum(kept + wanted - queue.fresh, lanes)
        idle = jnp.where(kept < queue.held, 0, queue.idle + lanes)
        return _Queue(queue.round + 1, idle, waiting, held, queue.fresh + held - kept, longest, table, trails)

    first = jnp.minimum(wanted, lanes)
    zero = jnp.int32(0)
    table = jnp.zeros((loci, samples), np.float32)
    start = _Queue(zero, zero, lane, first, first, jnp.float32(0), table, empty_trails(steps, lanes))
    end = lax.while_loop(lambda queue: (queue.held > 0) & (queue.idle < MOST_IDLE_LANES), try_round, start)
    return end.counts.T, end.held == 0


def passes_filter(counts: Array, observations: Array, least_minor: Array) -> Array:
    carrying = counts.sum(0)
    return jnp.minimum(carrying, observations.sum(0) - carrying) >= least_minor


def _try(
    key: Array, steps: Steps, chosen: Templates, queue: _Queue, slots: int, weighted: bool
) -> tuple[Array, Array, Array, Trail]:
    samples, lanes = chosen.copies.shape
    lineages = jnp.pad(chosen.copies, ((0, slots - samples), (0, 0)))
    ancestry = trace_back(key, steps, lineages, chosen.per_individual, queue.trails, weighted)
    counts, observations = hand_down(key, steps, ancestry, chosen.per_individual, slots)[:samples], chosen.copies
    if chosen.depths is not None:
        share = jnp.where(counts < chosen.copies, counts / chosen.copies, 1)
        counts, observations = binomial(Stream.of(key, Use.READ, counts.shape), chosen.depths, share), chosen.depths
    passed = passes_filter(counts, observations, chosen.least_minor)
    longest = jnp.maximum(queue.longest, ancestry.length.max())
    if weighted:  # the bound includes this round, so no length is clipped
        passed &= Stream.of(key, Use.KEEP, (lanes,)).pair(0)[0] * longest < ancestry.length
    return counts, lax.optimization_barrier(passed), longest, ancestry.trails
