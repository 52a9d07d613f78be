"""The filter of rare alleles that a data set has passed already, as its spectrum shows.

Under any history the number of SNPs changes smoothly from one count of the rarer allele to the next, and is seldom much
lower for rarer ones. A filter leaves a cliff: few or no SNPs below some count or frequency, and many just above it.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.snps import LINKED_KINDS, Design, Snps, least_of

ENOUGH_LOCI = 5000  # to show a filter

_MOST_ALIKE = 3  # SNPs with the same genotypes may be on one branch of one genealogy, so no more than these count
_RARE_SHARE = 1 / 3  # without a filter, rarer counts hold at least this share of two equally wide bands
_WIDE_CHANCE, _NARROW_CHANCE = 1e-2, 0.06
_LEAST_LEVEL = 0.6  # of the first band above a cliff against the next, unless the first has _WALL SNPs
_WALL = 15
_USUAL_MAFS = (0.05, 0.01, 0.1, 0.02, 0.03, 0.025, 0.15, 0.2)
_OTHER_MAFS = (np.r_[1:120, 120:401:5] / 1000).tolist()
_ODD_DISCOUNT = 0.8  # on the evidence for one of those, as the best of so many fits some noise too
_MOST_COUNT = 60  # that is tried in turn


class _Spectrum(NamedTuple):
    """For each pair of a ``minor`` count and its ``total``: all ``loci``, and those that are evidence of a cliff."""

    minor: NDArray[np.int64]
    total: NDArray[np.int64]
    loci: NDArray[np.int64]
    evidence: NDArray[np.int64]
    step: int  # between the counts that can occur: 2 in inbred lines
    reads_of_a_copy: float  # in the pool where they are fewest, or 1 for genotypes


def with_upstream_filter(snps: Snps, whole: Snps | None = None) -> Snps:
    """The SNPs with any stricter filter that they show in their design, and a note that says so.

    ``whole`` has all of the file's individuals, if some are not in ``snps``. What was filtered over all of them leaves
    no cliff in a part. But whatever has so many copies in the part has passed, so that count is asked of the part.
    """
    own, found = snps.design, _filter_of(snps)
    cause = "The data lack rare alleles, as after a filter"
    if whole is not None and (outer := _filter_of(whole)) is not whole.design:
        count = int(outer.least_minor.max())
        if count > np.median(found.least_minor):
            if 4 * count > np.median(own.copies.sum(0)):
                raise InputError(
                    f"its rare alleles were filtered ({outer.filter_text}) over more individuals than are used, too"
                    " strictly to be simulated; use the unfiltered calls, or accept the bias by detect_filter = false"
                )
            found = replace(found, mac=count)
            cause = f"The file lacks rare alleles, as after a filter ({outer.filter_text}) over all its individuals"
    if found is own:
        return snps
    note = f"{cause}, so data and simulations are both held to {found.filter_text}."
    return replace(snps, design=replace(found, filtered_upstream=True), notes=[*snps.notes, note])


def _filter_of(snps: Snps) -> Design:
    """The design itself, or one with a stricter filter."""
    design, spectrum = snps.design, _spectrum(snps)
    count = "mac" if design.depths is None else "mrc"
    # Calls that were masked after the filter leave some SNPs just below it, and so a lower cliff to be met first.
    while len(spectrum.minor) and (stricter := _cliff(spectrum, design.maf, max(design.least_count, 1))):
        design = replace(design, maf=stricter[0], **{count: stricter[1]})  # type: ignore[arg-type]
    if design is snps.design:
        return design
    # A filter that the other makes idle is left as it was stated.
    for name in (count, "maf"):
        plainer = replace(design, **{name: getattr(snps.design, name)})
        design = plainer if np.array_equal(plainer.least_minor, design.least_minor) else design
    return design


def _spectrum(snps: Snps) -> _Spectrum:
    """Of an even spread of the unlinked loci that pass the stated filter."""
    usable = np.flatnonzero(
        ~np.any([*snps.failures().values(), snps.minor == 0, np.isin(snps.design.kinds, list(LINKED_KINDS))], 0)
    )
    snps = snps.take(usable[:: max(len(usable) // ENOUGH_LOCI, 1)])
    design, step = snps.design, 1
    # Differences between populations, seen or hidden, pile up at their sample sizes whatever the filter.
    evidence = ((snps.counts > 0) & (snps.counts < design.observations)).any(0)
    if snps.genotypes is not None and design.called is not None:
        heterozygous = ((snps.genotypes == 1) & (design.called == 2)).any(0)
        if heterozygous.any():
            evidence = heterozygous
        elif (design.called == 2).any():
            step = 2
        seen: dict[bytes, int] = {}
        for locus, column in enumerate(map(bytes, np.ascontiguousarray(snps.genotypes.T))):
            seen[column] = seen.get(column, 0) + 1
            evidence[locus] &= seen[column] <= _MOST_ALIKE
    total = design.observations.sum(0)
    _, first, which, loci = np.unique_all((total << 32) + snps.minor)
    reads = 1.0 if design.depths is None else float((design.depths.sum(1) / design.copies.sum(1).clip(1)).min())
    return _Spectrum(
        snps.minor[first], total[first], loci, np.bincount(which[evidence], minlength=len(loci)), step, reads
    )


def _cliff(spectrum: _Spectrum, maf: float, count: int) -> tuple[float, int] | None:
    """The frequency and count of the plainest cliff above the present ones, if there is any."""

    def least(maf: float, count: int) -> NDArray[np.int64]:
        return -(-np.maximum(least_of(maf, spectrum.total), count) // spectrum.step)

    minor, floor = spectrum.minor // spectrum.step, least(maf, count)
    counts = {*range(count + 1, _MOST_COUNT), int(spectrum.minor.min())}
    # The first of equals is taken, so those that people choose come first.
    usual = [(maf, k) for k in (2, 3) if k > count] + [(f, count) for f in _USUAL_MAFS if f > maf]
    usual += [(maf, k) for k in sorted(counts) if k > max(count, 3)]
    best, found = math.log(_WIDE_CHANCE), None
    for number, trial in enumerate([*usual, *((f, count) for f in _OTHER_MAFS if f > maf)]):
        edge = least(*trial)
        gap, height = edge - floor, minor - edge
        band = np.minimum(np.ceil(np.sqrt(edge - 1) / 2), gap)  # narrower than any hump that sampling allows
        below, near = (spectrum.loci[(height < 0) & (height >= -width)].sum() for width in (gap, band))
        above, first, both = (spectrum.evidence[(height >= 0) & (height < w)].sum() for w in (gap, band, 2 * band))
        # Where one gene copy gives several reads, fewer are scarce in any case, and only a wall shows a filter.
        natural = (
            spectrum.reads_of_a_copy > 1 and np.average(edge, weights=spectrum.loci) < 3 * spectrum.reads_of_a_copy
        )
        level = (first >= _LEAST_LEVEL * (both - first) and not natural) or (first >= _WALL and not below)
        sharp = level and _log_chance(near, first) < math.log(_NARROW_CHANCE)
        chance = _log_chance(below, above) * (1 if number < len(usual) else _ODD_DISCOUNT)
        if sharp and chance < best:
            best, found = chance, trial
    return found


def _log_chance(below: int, above: int) -> float:
    """Chernoff's bound on the chance of so few SNPs ``below`` a threshold if there is no filter."""
    total = below + above
    if below >= _RARE_SHARE * total:
        return 0.0
    sides = (below, _RARE_SHARE), (above, 1 - _RARE_SHARE)
    return -sum(count * math.log(count / (share * total)) for count, share in sides if count)
