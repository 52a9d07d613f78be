"""What the positions of SNPs show of what was sequenced, and of how the SNPs were chosen.

Given the genealogies, mutations fall at random. So under any history the distances between neighbouring SNPs are a
mixture of exponential laws: short ones are the most common, and long ones thin out smoothly.
"""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.io.loci import CONTIG_SHIFT

ENOUGH_SNPS = 50
_MOST_FOCAL_SNPS = 20_000
_ADJACENT = 4  # bases; one event often changes several that lie closer
# By reach in bases: how many times denser than their surroundings clusters must be. Histories reach about 2.
_CONTRASTS = {64: 3.0, 256: 3.0, 1_024: 4.0, 4_096: 6.0}
_SHORTEST_THINNING = 32  # bases; filters for quality remove closer SNPs, but few of them
_THINNED_SHARE = 0.6
_TAIL, _LEAST_SHAPE = 0.2, 0.05
_EXCESS = 1_000  # gaps of a length or more, over the number expected
_LEAST_EXPECTED, _SURE = 30, 3_000  # SNPs that a gap should have held
_FLANK = 20  # SNPs


def distances(coordinates: NDArray[np.int64]) -> NDArray[np.int64]:
    """Between neighbours on a contig, among distinct coordinates in order."""
    return np.diff(coordinates)[np.diff(coordinates >> CONTIG_SHIFT) == 0]


def cluster_reach(coordinates: NDArray[np.int64], contig_ends: NDArray[np.int64]) -> int | None:
    """The scale in bases at which SNPs lie in tags or targets with next to none between them, if they do.

    ``contig_ends`` has the coordinate at which each SNP's contig ends.
    """
    gaps = distances(coordinates)
    for reach, contrast in _CONTRASTS.items():
        focal = coordinates[coordinates + 16 * reach <= contig_ends]
        if len(focal) < ENOUGH_SNPS:
            break
        focal = focal[:: -(-len(focal) // _MOST_FOCAL_SNPS)]
        limits = np.array([_ADJACENT, reach, 4 * reach, 16 * reach])
        near, _, far = np.diff(np.searchsorted(coordinates, focal + limits[:, None]).sum(axis=1)) / np.diff(limits)
        # Pairs within a cluster are not independent, so the error is that of the number of clusters.
        close = (gaps >= _ADJACENT) & (gaps < reach)
        clusters = np.count_nonzero(close[1:] & ~close[:-1])
        if near * (1 - 3 / np.sqrt(clusters + 1)) > contrast * far:
            return reach
    return None


def thinning_distance(gaps: NDArray[np.int64]) -> int | None:
    """The distance below which SNPs are far rarer than chance allows, if there is one."""
    # Equal steps are made up, as by a converter or in an example, and say nothing of what was chosen.
    if len(gaps) < ENOUGH_SNPS or np.mean(gaps == (median := np.median(gaps))) > 0.5:
        return None
    found, distance = None, _SHORTEST_THINNING
    while distance <= median / 2:
        # No mixture of exponential laws with this median has fewer short distances than the single one.
        least, seen = len(gaps) * (1 - 2 ** (-distance / median)), np.count_nonzero(gaps < distance)
        if seen > _THINNED_SHARE * least + 1:
            break
        if np.sqrt(least) - np.sqrt(seen) > 2.5:  # five standard errors
            found = distance
        distance *= 2
    return found


def one_snp_each(snps: NDArray[np.int64]) -> bool:
    """Whether loci with these numbers of SNPs were thinned to one."""
    single, variable = np.count_nonzero(snps == 1), np.count_nonzero(snps)
    if single < max(0.99 * variable, 20):
        return False
    if variable == len(snps):
        return True
    quiet = 1 - variable / len(snps)
    several = len(snps) * (1 - quiet * (1 - np.log(quiet)))  # the fewest that unthinned loci would give
    return bool(np.sqrt(several) - np.sqrt(variable - single) > 2.5)


def unlisted_invariant(snps: NDArray[np.int64]) -> float:
    """The least share of all loci that is invariant and not among those with so many SNPs, if clear; else 0."""
    none, one, two = (np.count_nonzero(snps == count) for count in range(3))
    expected = one * (one - 1) / (2 * two + 2)  # Chao's lower bound, which holds however the loci differ
    if one < 10 or none > expected / 10 or np.sqrt(expected) - np.sqrt(none) < 2.5:
        return 0.0
    return (expected - none) / (len(snps) + expected - none)


def improbable_gaps(sizes: NDArray[np.int64], contig: NDArray[np.int64], inner: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which distances between SNPs, in order, are too long for sequence that was read. Some reach a contig's end.

    A generalised Pareto law, fitted to the ``inner`` ones, says how the long ones should thin out. It is exact where
    diversity has a gamma law, and so allows for the shallow genealogies that a decline leaves.
    """
    lower, upper = np.maximum(np.quantile(sizes[inner], [1 - _TAIL, 1 - _TAIL**2]), 1)
    shape = max(np.log(max(upper / lower - 1, 1)) / -np.log(_TAIL), _LEAST_SHAPE)
    scale = lower * shape / (_TAIL**-shape - 1)
    order = np.flatnonzero(sizes > _LEAST_EXPECTED * scale)
    order = order[np.argsort(-sizes[order], kind="stable")]
    expected = len(sizes) * (1 + shape * sizes[order] / scale) ** (-1 / shape)
    excessive = np.flatnonzero((np.arange(1, len(order) + 1) > _EXCESS * expected) | (sizes[order] > _SURE * scale))
    long = np.zeros(len(sizes), bool)
    for gap in order[: excessive.max(initial=-1) + 1].tolist():
        # A shallow genealogy thins the SNPs beside it too, where a gap in the sequence leaves them as they were.
        sides = (np.arange(max(gap - _FLANK, 0), gap), np.arange(gap + 1, min(gap + 1 + _FLANK, len(sizes))))
        flanks = [sizes[side[(contig[side] == contig[gap]) & inner[side]]] for side in sides]
        spacings = [np.quantile(flank, 0.75) for flank in flanks if len(flank) >= _FLANK // 2]
        long[gap] = sizes[gap] > (_LEAST_EXPECTED * max(spacings) if spacings else _SURE * scale)
    return long
