"""Inbreeding in microsatellites and sequences, from their lack of heterozygotes."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.markers import UNKNOWN, Locus, Markers, Microsatellite

_LEAST_F, _STANDARD_ERRORS = 0.05, 3.5


def inbreeding_by_sample(markers: Markers) -> list[float]:
    """F_IS over all diploid genotypes, or 0 where it is small or chance could explain it."""
    totals = np.zeros((len(markers.labels), 3))
    for locus in markers.loci:
        whole = (locus.ploidy == 2) & locus.called.all(1)
        for sample in np.flatnonzero(markers.totals(whole) > 1):
            totals[sample] += _heterozygotes(_alleles(locus, whole & (markers.samples == sample)))
    seen, expected, variance = totals.T
    clear = expected - seen > np.maximum(_LEAST_F * expected, _STANDARD_ERRORS * np.sqrt(variance)) + 1e-9
    return np.where(clear, 1 - seen / np.maximum(expected, 1e-9), 0).tolist()


def _alleles(locus: Locus, people: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Numbered from 0, of shape (individuals, 2). Haplotypes differ only at sites that are known in all of them."""
    copies = np.concatenate(locus.alleles[people])
    if not isinstance(locus, Microsatellite):
        copies = [row.tobytes() for row in copies[:, (copies != UNKNOWN).all(0)] + 1]
    return np.unique(copies, return_inverse=True)[1].reshape(-1, 2)


def _heterozygotes(alleles: NDArray[np.intp]) -> tuple[float, float, float]:
    """Their number, and its mean and variance if gene copies are paired at random."""
    people, counts = len(alleles), np.bincount(alleles.ravel()).astype(float)
    copies, pairs = 2.0 * people, counts * (counts - 1)
    alike = pairs.sum() / (copies * (copies - 1))
    both = pairs.sum() ** 2 - pairs @ (4 * counts - 6)  # ordered ways for two individuals to be homozygous
    both /= copies * (copies - 1) * (copies - 2) * (copies - 3)
    variance = people * alike + people * (people - 1) * both - (people * alike) ** 2
    return np.count_nonzero(alleles[:, 0] != alleles[:, 1]), people * (1 - alike), max(variance, 0)
