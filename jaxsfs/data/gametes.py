"""The four-gamete test of many loci at once."""

import numpy as np
from numpy.typing import NDArray

_CELLS_AT_ONCE = 1 << 22
_MANY_SITES = 256


def failing_loci(differs: NDArray[np.bool_], locus: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the loci in which two sites show all four gametes, in time linear in the matrix.

    Against one haplotype as the root, no two sites do so exactly when their sets of carriers are nested or
    disjoint. Then, with sites ordered from common to rare, all carriers of a site last carried the same
    earlier site (Gusfield 1991).

    Parameters
    ----------
    differs
        Shape (haplotypes, sites). True where a haplotype differs from one fixed haplotype of its locus.
    locus
        Shape (sites,). The locus of each site.
    """
    carriers = differs.sum(0, dtype=np.int16)
    order = np.flatnonzero(carriers > 1)  # one carrier is nested in, or apart from, any other set
    order = order[np.lexsort((-carriers[order], locus[order]))]
    if not len(order):
        return locus[:0]
    locus = locus[order]
    none, unseen = -1, -2
    parent = np.full(len(order), unseen)
    conflict = np.zeros(len(order), bool)
    step = max(1, _CELLS_AT_ONCE // len(order))
    for first in range(0, len(differs), step):
        haplotype, site = np.divmod(np.flatnonzero(differs[first : first + step].take(order, 1)), len(order))
        owner = locus[site]
        previous = np.full(len(site), none)
        follows = (haplotype[1:] == haplotype[:-1]) & (owner[1:] == owner[:-1])
        np.copyto(previous[1:], site[:-1], where=follows)
        known = parent[site]
        parent[site] = np.where(known == unseen, previous, known)
        conflict[site[parent[site] != previous]] = True
    return np.unique(locus[conflict])


def failing_in_any_phase(
    dosage: NDArray[np.int16], ploidy: NDArray[np.int16], locus: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Return the loci in which two sites show all four gametes however the genotypes are phased.

    An individual surely holds a gamete if its copies of the two alleles add up to more than its ploidy.

    Parameters
    ----------
    dosage, ploidy
        Shape (sites, individuals). Copies of either one of each site's two alleles, and of both.
    locus
        Shape (sites,). The locus of each site, in order.
    """
    copies = dosage.sum(1)
    informative = (copies > 1) & (copies < ploidy.sum(1) - 1)
    dosage, ploidy, locus = dosage[informative], ploidy[informative], locus[informative]
    levels, alleles = range(1, int(ploidy.max(initial=1)) + 1), np.stack([dosage, ploidy - dosage])
    # [allele, word, site]: a bit for each individual and level.
    at_least, enough = (
        _bits(np.concatenate(own, axis=-1))
        for own in ([alleles >= level for level in levels], [alleles > ploidy - level for level in levels])
    )
    # A long locus that passes has few distinct patterns, and one of each will do.
    if len(locus) and np.bincount(locus).max() > _MANY_SITES:
        distinct = np.unique(np.vstack([locus.astype(np.uint64), at_least[0]]), axis=1, return_index=True)[1]
        at_least, enough, locus = at_least[..., distinct], enough[..., distinct], locus[distinct]
    failed, sites = np.zeros(locus.max(initial=0) + 1, bool), np.arange(len(locus))
    # Sites are paired with ever further neighbours. A locus that fails does so early, and then costs no more.
    for lag in range(1, len(locus)):
        sites = sites[sites + lag < len(locus)]
        if not len(sites := sites[(locus[sites] == locus[sites + lag]) & ~failed[locus[sites]]]):
            break
        sure = (at_least.take(sites, -1)[:, None] & enough.take(sites + lag, -1)).any(2)
        failed[locus[sites[sure.all((0, 1))]]] = True
    return np.flatnonzero(failed)


def _bits(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """From [allele, site, flag] to [allele, word, site]."""
    packed = np.packbits(flags, axis=-1)
    words = np.zeros((*packed.shape[:2], -(-packed.shape[2] // 8) * 8), np.uint8)
    words[..., : packed.shape[2]] = packed
    return np.ascontiguousarray(words.view(np.uint64).swapaxes(1, 2))
