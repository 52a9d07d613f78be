"""The four-gamete test of many loci at once."""

import numpy as np
from numpy.typing import NDArray

_CELLS_AT_ONCE = 1 << 22
_SITES_AT_ONCE = 256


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


def fails_in_any_phase(dosage: NDArray[np.int16], ploidy: NDArray[np.int16]) -> bool:
    """Whether two sites of a locus show all four gametes however its genotypes are phased.

    An individual surely holds a gamete if its copies of the two alleles add up to more than its ploidy.

    Parameters
    ----------
    dosage
        Shape (sites, individuals). Copies of either one of each site's two alleles.
    ploidy
        Shape (individuals,).
    """
    copies = dosage.sum(1)
    informative = dosage[(copies > 1) & (copies < ploidy.sum() - 1)]
    # A locus that passes has few distinct patterns, and one that fails does so early.
    patterns = informative[list({row.tobytes(): i for i, row in enumerate(informative)}.values())]
    alleles = np.stack([patterns, ploidy - patterns], axis=1).reshape(-1, len(ploidy))
    levels = range(1, int(ploidy.max()) + 1)
    at_least = np.hstack([alleles >= level for level in levels]).astype(np.float32)
    enough = np.hstack([alleles > ploidy - level for level in levels]).astype(np.float32)
    for first in range(0, len(alleles), 2 * _SITES_AT_ONCE):
        last = first + 2 * _SITES_AT_ONCE
        sure = at_least[first:last] @ enough[:last].T > 0
        if (sure[::2, ::2] & sure[::2, 1::2] & sure[1::2, ::2] & sure[1::2, 1::2]).any():
            return True
    return False
