"""SNPs that each have their own genealogy. Every lane tries one, and a locus is tried until it passes the filter."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import subkey
from jaxsfs.models.scenarios.steps import Steps
from jaxsfs.simulation.rows import running_count
from jaxsfs.simulation.snps.candidates import Candidates, FromCounts, FromTrees
from jaxsfs.simulation.snps.linked import passes_filter
from jaxsfs.simulation.snps.streams import Stream, Use
from jaxsfs.simulation.snps.urns import binomial, hypergeometric

MOST_IDLE_LANES = 5_000_000  # in a row, before a record is given up


class Templates(NamedTuple):
    """What each locus copies from the data. Loci are the last axis, and ``depths`` is None without pools.

    If all loci are alike, one stands for them. Inbreeding has ``doubled`` some of the distinct ``copies``.
    """

    copies: Array
    depths: Array | None
    per_individual: Array
    least_minor: Array
    doubled: Array | None


class _Queue(NamedTuple):
    round: Array
    idle: Array
    waiting: Array  # the loci in hand, first in the array
    held: Array  # how many those are
    fresh: Array  # the first locus not yet taken up
    longest: Array
    counts: Array
    traced: Array
    scratch: Any


def simulate_unlinked(
    key: Array, steps: Steps, templates: Templates, *, loci: int, lanes: int, draw: FromCounts | FromTrees
) -> tuple[Array, Array, Array]:
    """One record's allele counts, of shape (samples, loci), and whether every locus was filled, and traced."""
    samples, alike = len(templates.copies), templates.copies.shape[1] == 1
    lane = jnp.arange(lanes, dtype=np.int32)
    wanted = jnp.where(steps.count > 0, np.int32(loci), 0)  # padding has no steps

    def try_round(queue: _Queue) -> _Queue:
        # Spare lanes repeat the loci in hand, and each locus takes its first success.
        place = lax.rem(lane, queue.held)
        locus = jnp.zeros_like(lane) if alike else queue.waiting[place]
        chosen = Templates(*(None if table is None else table[..., locus] for table in templates))  # type: ignore[arg-type]
        counts, passed, longest, tried = _try(subkey(key, queue.round), steps, chosen, queue, draw)
        if alike:  # any success fills any locus
            place = running_count(passed) - passed
        winner = jnp.full(lanes, lanes, np.int32).at[place].min(jnp.where(passed, lane, lanes))
        filled = (winner < lanes) & (lane < queue.held)
        table = queue.counts.at[jnp.where(filled, queue.waiting, loci)].set(counts.T[winner], mode="drop")
        again = ~filled & (lane < queue.held)
        rank = running_count(again)
        kept = rank[-1]
        waiting = (queue.fresh + lane - kept).at[jnp.where(again, rank - 1, lanes)].set(queue.waiting, mode="drop")
        held = jnp.minimum(kept + wanted - queue.fresh, lanes)
        idle = jnp.where(kept < queue.held, 0, queue.idle + lanes)
        fresh = queue.fresh + held - kept
        return _Queue(queue.round + 1, idle, waiting, held, fresh, longest, table, tried.traced, tried.scratch)

    first = jnp.minimum(wanted, lanes)
    zero = jnp.int32(0)
    table = jnp.zeros((loci, samples), np.float32)
    start = _Queue(zero, zero, lane, first, first, jnp.float32(0), table, jnp.bool(True), draw.scratch(steps, lanes))
    end = lax.while_loop(lambda q: (q.held > 0) & (q.idle < MOST_IDLE_LANES) & q.traced, try_round, start)
    return end.counts.T, end.held == 0, end.traced


def _try(
    key: Array, steps: Steps, chosen: Templates, queue: _Queue, draw: FromCounts | FromTrees
) -> tuple[Array, Array, Array, Candidates]:
    least = chosen.least_minor * (chosen.depths is None)  # in a pool, one copy can give any number of reads
    least = least if chosen.doubled is None else jnp.ceil(least / 2)
    candidates = draw(key, steps, chosen.copies, chosen.per_individual, least, queue.scratch)
    counts, length, observations = candidates.counts, candidates.length, chosen.copies
    if chosen.depths is not None:
        share = jnp.where(counts < chosen.copies, counts / chosen.copies, 1)
        counts, observations = binomial(Stream.of(key, Use.READ, counts.shape), chosen.depths, share), chosen.depths
    if chosen.doubled is not None:
        again = hypergeometric(Stream.of(key, Use.DOUBLE, counts.shape), chosen.doubled, counts, chosen.copies)
        counts, observations = counts + again, chosen.copies + chosen.doubled
    passed = passes_filter(counts.sum(0), observations.sum(0), chosen.least_minor)
    longest = jnp.maximum(queue.longest, length.max())
    if draw.weighted:  # the bound includes this round, so no length is clipped
        passed &= Stream.of(key, Use.KEEP, length.shape).pair(0)[0] * longest < length
    return counts, stored(passed), longest, candidates
