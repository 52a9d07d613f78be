"""How many independent SNPs a data set is worth, by a block jackknife of its statistics."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.snps import LINKED_KINDS, Snps
from jaxsfs.stats.snps import SnpStatistics

_BLOCKS = 64
_SHORT, _LONG = 2, 4  # blocks in a window
_STANDARD_ERRORS = 4
_SORTED = 0.8  # rank correlation of place and frequency


def design_effect(snps: Snps) -> float:
    """The statistics' variance over what it would be for as many unlinked SNPs, or 1 if it is not clearly more.

    The loci's order stands for their positions. Windows of neighbours are compared with blocks of random loci.
    """
    kinds, numbers = np.unique(snps.design.kinds, return_counts=True)
    loci = np.flatnonzero(snps.design.kinds == (kind := kinds[numbers.argmax()]))
    if kind in LINKED_KINDS or len(loci) < 2 * _BLOCKS or _is_sorted(snps.minor[loci]):
        return 1.0
    along, shuffled = (_influences(snps, order) for order in (loci, np.random.default_rng(0).permutation(loci)))
    spread = shuffled.std(0)
    if not (varies := spread > 1e-9).any():
        return 1.0
    along, shuffled = (table[:, varies] / spread[varies] for table in (along, shuffled))
    short, long = (_window_variance(along, width) for width in (_SHORT, _LONG))
    # Correlated statistics count as fewer, and their mean squared correlation says how many.
    alike = ((shuffled @ shuffled.T) ** 2).sum() / shuffled.size**2
    if short < 1 + _STANDARD_ERRORS * np.sqrt(2 * alike * (_SHORT + 1) / _BLOCKS):
        return 1.0
    # A window misses the linkage across its ends, and one twice as long misses half as much.
    return max(short, 2 * long - short)


def _is_sorted(minor: NDArray[np.int64]) -> bool:
    """A file in order of frequency says nothing of positions."""
    ranks = np.searchsorted(np.sort(minor), minor)
    return bool(np.ptp(ranks)) and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _SORTED


def _influences(snps: Snps, loci: NDArray[np.intp]) -> NDArray[np.float64]:
    """How leaving out each block moves each statistic."""
    statistics = SnpStatistics(len(snps.design.labels))
    blocks = [statistics.totals(snps, block) for block in np.array_split(loci, _BLOCKS)]
    stacked = {name: np.stack([block[name] for block in blocks]) for name in blocks[0]}
    without = statistics.finish({name: sums.sum(0) - sums for name, sums in stacked.items()})
    return without - without.mean(0)


def _window_variance(influences: NDArray[np.float64], width: int) -> float:
    """For each block, over all windows of so many neighbouring blocks and all statistics."""
    windows = np.sum([np.roll(influences, shift, 0) for shift in range(width)], 0)
    return float(np.mean(windows**2) / width * (_BLOCKS - 1) / (_BLOCKS - width))
