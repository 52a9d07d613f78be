"""What the genotypes show of the individuals: their ploidy, their inbreeding, and contigs that some carry once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.sites import ABSENT, MISSING, Sites
from jaxsfs.io.loci import CONTIG_SHIFT

_LEAST_F, _STANDARD_ERRORS = 0.08, 3.5
_BLOCKS, _LEAST_SITES, _LEAST_INDIVIDUALS = 20, 20, 5
_LONG_CONTIG, _MANY_HETEROZYGOTES = 500_000, 30


class Genotypes(NamedTuple):
    """[sample, site], at sites with two alleles: the ``copies`` called, or 0, and the ``dosage`` of one allele."""

    dosage: NDArray[np.int16]
    copies: NDArray[np.int16]
    coordinate: NDArray[np.int64]

    @staticmethod
    def of(sites: Sites) -> "Genotypes":
        whole = (sites.calls != MISSING).all(0)
        copies = (sites.calls != ABSENT).sum(0, dtype=np.int16) * whole
        dosage = (sites.calls == sites.calls.max((0, 1), initial=0)).sum(0, dtype=np.int16) * whole
        variable = (dosage.sum(0) > 0) & (dosage.sum(0) < copies.sum(0))
        return Genotypes(dosage, copies, sites.coordinate).take(variable)

    def take(self, sites: NDArray) -> "Genotypes":
        return Genotypes._make(part[..., sites] for part in self)

    @property
    def heterozygous(self) -> NDArray[np.bool_]:
        return (self.dosage > 0) & (self.dosage < self.copies)

    @property
    def ploidy(self) -> int | None:
        """The usual width of a genotype. Haploid samples beside others are males, and do not set it."""
        widths = np.bincount(self.copies.max(axis=1, initial=0), minlength=3)
        return int(widths[2:].argmax()) + 2 if widths[2:].any() else 1 if widths[1] else None


def inbreeding(genotypes: Genotypes) -> float | None:
    """F, if an individual's own copies are clearly more alike than are its and those of the closest other individual.

    Pooled populations lack heterozygotes too, but there an individual's neighbours are as close to it as it is to
    itself, and all its copies are fair draws.
    """
    dosage, copies, _ = genotypes
    wide = copies.max(axis=1, initial=0) > 1
    if wide.sum() < 2 or dosage.shape[1] < _LEAST_SITES:
        return None
    if (overall := _overall_f(dosage[wide], copies[wide])) < _LEAST_F:
        return None
    dosage, copies = (part[wide].astype(np.float32) for part in (dosage, copies))
    called, share = (copies > 1).astype(np.float32), dosage / np.maximum(copies, 1)
    carried, other = share * (copies > 1), (1 - share) * (copies > 1)
    within = 2 * carried * other * copies / np.maximum(copies - 1, 1)
    if not within.any():
        return 1.0
    if len(called) < _LEAST_INDIVIDUALS:  # so few may each sit on a branch of their own by chance
        return overall if overall > 0.95 and dosage.shape[1] > 10 * _LEAST_SITES else None
    differences, shared = carried @ other.T, called @ called.T
    divergence = np.where(shared >= _LEAST_SITES, (differences + differences.T) / np.maximum(shared, 1), np.inf)
    np.fill_diagonal(divergence, np.inf)
    closest = divergence.argmin(axis=1)
    blocks = np.arange(_BLOCKS) * called.shape[1] // _BLOCKS
    own, apart = (
        np.add.reduceat(terms, blocks, axis=1, dtype=float)
        for terms in (within * called[closest], carried * other[closest] + other * carried[closest])
    )
    f = 1 - own.sum() / max(apart.sum(), 1e-9)
    # Both the individuals and the stretches of the genome are samples, and either may be the smaller.
    residuals = own - (1 - f) * apart
    variance = max(totals.var(ddof=1) * len(totals) for totals in (residuals.sum(0), residuals.sum(1)))
    clear = f * apart.sum() > _STANDARD_ERRORS * np.sqrt(variance)
    return overall if f > _LEAST_F and clear else None


def _overall_f(dosage: NDArray[np.int16], copies: NDArray[np.int16]) -> float:
    """One less the ratio of how often two copies differ within individuals, and between them."""
    unlike, pairs = (dosage * (copies - dosage)).sum(0, dtype=float), (copies * (copies - 1)).sum(0, dtype=float) / 2
    carried, total = dosage.sum(0, dtype=float), copies.sum(0, dtype=float)
    between = (carried * (total - carried) - unlike) / np.maximum(total * (total - 1) / 2 - pairs, 1)
    return float(1 - unlike.sum() / max(between @ pairs, 1e-9))


def hemizygous_contigs(genotypes: Genotypes) -> list[int]:
    """The contigs on which some individuals have fewer copies than elsewhere, as on a sex chromosome of any name."""
    contigs, starts = np.unique(genotypes.coordinate >> CONTIG_SHIFT, return_index=True)
    if len(contigs) < 2:
        return []
    widths = np.maximum.reduceat(genotypes.copies, starts, axis=1)
    narrow = ((widths > 0) & (widths < widths.max(axis=1, keepdims=True))).any(0)
    # Callers often write one copy as a homozygote. Only on a long contig can that not be chance.
    heterozygous, called = (
        np.add.reduceat(flags, starts, axis=1, dtype=np.int64)
        for flags in (genotypes.heterozygous, genotypes.copies > 1)
    )
    rates = heterozygous / np.maximum(called, 1)
    expected = np.quantile(rates, 0.85, axis=0) * called
    spans = np.maximum.reduceat(genotypes.coordinate, starts) - genotypes.coordinate[starts]
    judged = (expected >= _MANY_HETEROZYGOTES) & (spans >= _LONG_CONTIG)
    lacking = judged & (heterozygous <= 0.03 * expected)
    suspect = lacking.sum(0) >= max(3, 0.2 * len(widths))
    # Close inbreeding leaves whole contigs without heterozygotes too, but then it does so on others as well.
    autosomal = judged[:, ~suspect].sum() >= len(widths) and lacking[:, ~suspect].sum() <= 0.01 * judged.sum()
    return contigs[narrow | (suspect & autosomal)].tolist()


def one_copy(sites: Sites) -> Sites:
    """One copy of each individual: the first haplotype, or an allele at random where the phase is unknown."""
    ploidy, samples, _ = sites.calls.shape
    # A draw depends on the position and the sample alone, so that every form of a file gives the same spectra.
    mixed = (sites.coordinate.astype(np.uint64) << np.uint64(11)) + np.arange(samples, dtype=np.uint64)[:, None]
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(32)
    widths = np.maximum((sites.calls != ABSENT).sum(0, dtype=np.uint64), 1) if ploidy > 1 else np.uint64(1)
    calls = np.take_along_axis(sites.calls, (mixed % widths * sites.unphased).astype(np.intp)[None], 0)
    calls[0, (sites.calls == MISSING).any(0)] = MISSING
    return sites._replace(calls=calls, unphased=np.zeros_like(sites.unphased))
