"""A likelihood as a sum over placements: the numbers of mutations that fall in each epoch.

Each term is a factor that depends on the spectrum and β, times one that depends on μ and the history. Both
list the placements of d mutations in the epochs from n lineages down to k in one order: first those with none
in epoch k, as listed for (k + 1, d), then the others, as listed for (k, d - 1).
"""

from math import comb

import numpy as np
from numpy.typing import NDArray

from jaxsfs.likelihood.exact.clock import Clock
from jaxsfs.likelihood.exact.panels import kernel_of
from jaxsfs.likelihood.exact.partitions import root_chances
from jaxsfs.likelihood.exact.states import Links, Rows

_CHUNK = 100_000  # values gathered at once, to stay in cache

# The slot of each of a level's rows among those in play, and the slots' values. Slot -1 holds zeros.
_State = tuple[NDArray, NDArray]


def count_placements(n: int, sites: int) -> int:
    """The ways to place mutations in the n - 1 epochs."""
    return comb(sites + n - 2, sites)


def time_factors(n: int, sites: int, mu: NDArray, clock: Clock) -> tuple[list[NDArray], NDArray]:
    """For 0 to ``sites`` mutations, factors of shape (pairs, placements); and the log of each pair's unit."""
    rates = clock.rates.reshape(len(mu), 1, -1)
    mu, log_unit = mu[:, None, None], np.zeros(len(mu))
    states = [np.zeros((len(mu), 0, rates.size // len(mu)))] * (sites + 1)
    for k in range(n, 1, -1):
        if clock.steady:
            start = matrix = 1 / clock.decay(k, mu)
        else:
            kernel = kernel_of(clock.weights, clock.decay(k, mu))
            start, matrix = kernel.start().reshape(rates.shape), kernel.matrix()
        first = start if k == n else (states[0] * rates) @ matrix
        unit = np.abs(first).max(axis=2, keepdims=True)
        log_unit += np.log(unit.ravel())
        states[0] = first / unit
        for d in range(1, sites + 1):
            states[d] = np.concatenate([states[d] * (rates / unit), states[d - 1] * mu], axis=1) @ matrix
    ending = (rates * clock.weights.reshape(rates.shape)).mT
    return [(state @ ending)[..., 0] for state in states], log_unit


def shape_factors(counts: NDArray, levels: list[Rows], laws: NDArray) -> NDArray:
    """Factors of shape (loci, laws, placements), for loci with one number of mutations."""
    n, sites = counts.shape[1], int(counts[0].sum())
    nothing = np.zeros((1, len(laws), 0))
    states = [(np.full(1, -1), nothing)] * (sites + 1)
    for rows in levels:
        merging = rows.mergers.weight[..., None] * laws.reshape(len(laws), -1).T[rows.splits]
        mergers = Links(rows.mergers.source, merging)
        mutations = Links(rows.mutations.source, rows.mutations.weight[..., None])
        earliest = rows.placed()
        latest = earliest + counts[rows.locus[rows.box], 1]
        for d in range(sites + 1):
            active = np.flatnonzero((earliest <= d) & (d <= latest))
            slots = np.full(len(earliest) + 1, -1)
            slots[active] = np.arange(len(active))
            merged = states[d][1].shape[2]
            values = np.empty((len(active) + 1, len(laws), count_placements(n - rows.lineages + 2, d)))
            values[-1] = 0
            _gather(mergers, active, rows.box, states[d], out=values[:-1, :, :merged])
            if d:
                _gather(mutations, active, rows.box, states[d - 1], out=values[:-1, :, merged:])
            elif rows.lineages == n:
                values[:-1] = 1
            states[d] = slots, values
    box = rows.box[active]
    roots = np.array([root_chances(n, law) for law in laws]).T[rows.partition[box], :, None]
    factors = np.zeros((len(counts), *values.shape[1:]))
    for locus, root, value in zip(rows.locus[box], roots, values, strict=False):
        factors[locus] += root * value
    return factors


def _gather(links: Links, active: NDArray, box: NDArray, state: _State, out: NDArray) -> None:
    slots, values = state
    source, weight = slots[links.source[:, active]], links.weight[:, box[active]]
    chunk = _CHUNK // max(len(source) * values[0].size, 1) + 1
    for start in range(0, len(active), chunk):
        rows = slice(start, start + chunk)
        np.einsum("wrb,wrbm->rbm", weight[:, rows], values.take(source[:, rows], axis=0), out=out[rows])
