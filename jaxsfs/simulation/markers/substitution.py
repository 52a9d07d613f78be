"""Substitutions at the sites that are hit at all, by each branch's transition probabilities.

The cost is that of the variable sites, and so is bounded at any rate, with no error.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import Words, gamma, threefry, to_exponential, to_uniform
from jaxsfs.data.panels import WORD
from jaxsfs.simulation.rows import columns, gather, positions
from jaxsfs.simulation.trees.genealogies import Trees

_HIT, _WEIGHT, _ROOT, _PHASE, _GAMMA, _NODES = range(6)  # uses of random numbers; each node has its own


class Sites(NamedTuple):
    """For each locus: its sites, those that can vary, their gamma shape, and the running base frequencies (3, loci).

    ``known`` has shape (loci, sites, copies), and ``tips`` (loci, copies).
    """

    length: Any
    variable: Any
    shape: Any
    frequencies: Any
    known: Any
    tips: Any


class Jumps(NamedTuple):
    """Each lane's rate a site, and its matrix J of jumps by eigenvalues, (3, lanes), leaving out the one that is 1.

    ``terms[k, b, c]``, of shape (3, 4, 3, lanes), is eigenvalue k's part of the chance to go from base b to at most c.
    """

    rate: Any
    values: Any
    terms: Any

    @classmethod
    def of(cls, rate: NDArray, weights: NDArray) -> "Jumps":
        """From symmetric ``weights`` of shape (lanes, 4, 4)."""
        root = np.sqrt(weights.sum(-1))[..., None]
        values, vectors = np.linalg.eigh(weights / root / root.swapaxes(1, 2))
        terms = np.einsum("lbk,lck->kbcl", vectors / root, np.cumsum(vectors * root, 1))
        return cls(*(table.astype(np.float32) for table in (rate, values.T[:3], terms[:3, :, :3])))


def mutate_sites(
    key: Words, trees: Trees, sites: Sites, jumps: Jumps, seats: int, *, whole: bool
) -> tuple[Array, Array]:
    """Bit planes of shape (lanes, words, 3, copies), and the words that each lane uses. Lanes cycle through the loci.

    Unless ``whole``, these hold only the sites that were hit, first.
    """
    (nodes, lanes), (loci, width, copies) = trees.parents.shape, sites.known.shape
    lengths, numbers = trees.lengths, jnp.arange(nodes, dtype=np.int32)[:, None]
    reach = stored(jnp.cumsum(lengths, 0))
    each = Sites._make([*(jnp.tile(table, lanes // loci) for table in sites[:4]), *sites[4:]])
    wide, column = (key[0][:, None], key[1][:, None]), jnp.arange(width, dtype=np.int32)
    rates = stored(_site_shares(key, each, width) * (jumps.rate * each.length)[:, None])
    # Where the site's first mutation falls, along all branches laid end to end.
    firsts = stored(to_exponential(to_uniform(threefry(wide, column, _HIT)[0])) / rates)
    hit = stored(firsts < reach[-1][:, None])
    order, count = positions(hit.ravel())
    share = to_uniform(threefry(wide, column, _ROOT)[0])
    roots = stored(sum((share > bound[:, None] for bound in each.frequencies), jnp.zeros(share.shape, np.int32)))
    before = jnp.cumsum(totals := hit.sum(1, dtype=np.int32)) - totals

    def work(turn: Array, planes: Array) -> Array:
        rank = turn * seats + jnp.arange(seats, dtype=np.int32)
        cell = gather(order, jnp.minimum(rank, count - 1))
        lane, site = stored((lax.div(cell, np.int32(width)), lax.rem(cell, np.int32(width))))
        rate, first, root = (gather(table.ravel(), cell) for table in (rates, firsts, roots))
        own, ends, spans = trees.take(lane), columns(reach, lane), columns(lengths, lane)
        words = threefry((gather(key[0], lane), gather(key[1], lane)), site, _NODES + numbers)[0]
        forced = numbers == stored((stored((ends <= first).astype(np.float32))).sum(0).astype(np.int32))
        expected = jnp.clip(ends - first, 0, spans) * rate
        own_jumps = Jumps(*(columns(table, lane) for table in jumps))
        maps = _base_maps(expected, forced & (spans > 0), stored(to_uniform(words)), own_jumps)
        bases = own.descend(root, lambda bases, of: of(maps) >> 2 * bases & 3)
        locus = lax.rem(lane, np.int32(loci))
        bases, known = stored((jnp.take_along_axis(stored(bases.T), sites.tips[locus], 1), sites.known[locus, site]))
        place = site if whole else rank - before[lane]
        bits = _bits(bases, known) - (_bits(root[:, None], known) if whole else 0)
        rows = jnp.where(rank < count, lane * (width // WORD) + place // WORD, len(planes))
        return planes.at[stored(rows)].add(stored(bits << (place % WORD).astype(np.uint32)[:, None, None]), mode="drop")

    planes = jnp.zeros((lanes * (width // WORD), 3, copies), np.uint32)
    if whole:
        bits = _bits(roots.reshape(-1, loci, width, 1), sites.known).reshape(-1, WORD, 3, copies)
        planes = (bits << jnp.arange(WORD, dtype=np.uint32)[:, None, None]).sum(1, dtype=np.uint32)
    planes = lax.fori_loop(np.int32(0), -(-count // seats), work, planes)
    return planes.reshape(lanes, -1, 3, copies), jnp.full(lanes, width // WORD) if whole else -(-totals // WORD)


def _site_shares(key: Words, sites: Sites, width: int) -> Array:
    """Each site's share of its lane's mutations. The invariant ones are evenly spread, from a random start."""
    column, (count, variable, shape) = jnp.arange(width, dtype=np.int32), (table[:, None] for table in sites[:3])
    wide = key[0][:, None], key[1][:, None]
    phase = to_uniform(threefry(wide, 0, _PHASE)[0])
    passed = stored(jnp.floor(jnp.arange(width + 1) * (variable / count) + phase))
    varies = (column < count) & ((passed[:, 1:] > passed[:, :-1]) | (variable == count))
    # A gamma of shape a is one of shape a + 1 times a uniform to the power 1 / a, which is kept as a log.
    logs = jnp.log(jax.vmap(gamma)(threefry(key, 0, _GAMMA), jnp.broadcast_to(shape + 1, varies.shape)))
    logs -= to_exponential(to_uniform(threefry(wide, column, _WEIGHT)[0])) / shape
    return jax.nn.softmax(stored(jnp.where(varies, jnp.where(shape > 0, logs, 0), -1e30)), 1)


def _base_maps(expected: Array, forced: Array, shares: Array, jumps: Jumps) -> Array:
    """What each base turns into, in two bits each, after one ``forced`` jump and so many ``expected`` ones."""
    changes = stored([jnp.where(forced, value, 1) * jnp.exp((value - 1) * expected) - 1 for value in jumps.values])
    maps = jnp.zeros(expected.shape, np.int32)
    for base in range(4):
        for bound in range(3):
            chance = (base <= bound) + sum(change * jumps.terms[k, base, bound] for k, change in enumerate(changes))
            maps += jnp.where(shares > chance, 1 << 2 * base, 0)
    return stored(maps)


def _bits(bases: Array, known: Array) -> Array:
    """The three planes' bits, on a new axis before the last."""
    planes = np.arange(3, dtype=np.int32)[:, None]
    return jnp.where(known[..., None, :], (bases[..., None, :] | 4) >> planes & 1, 0).astype(np.uint32)
