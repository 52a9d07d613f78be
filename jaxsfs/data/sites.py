"""Called alleles to the frequency class of each site, or the reason why it has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.gametes import failing_in_any_phase, failing_loci
from jaxsfs.data.harmonic import harmonic
from jaxsfs.data.subsample import best_subsample

MISSING = -1
ABSENT = -2  # a copy that a sample of lower ploidy lacks


class Fate(IntEnum):
    """What became of a site."""

    USED = 0
    OUTSIDE = 1
    FILTERED = 2
    INDEL = 3
    MISSING = 4
    MULTIALLELIC = 5
    MONOMORPHIC = 6
    UNPOLARISED = 7
    UNMASKED = 8
    NOT_AUTOSOMAL = 9

    @property
    def reason(self) -> str:
        """The key in ``Spectra.dropped``."""
        spelled = {
            "OUTSIDE": "outside the BED",
            "UNMASKED": "outside the mask",
            "NOT_AUTOSOMAL": "sex chromosome or organelle",
            "MULTIALLELIC": "multi-allelic",
            "UNPOLARISED": "no ancestral state",
        }
        return spelled.get(self.name, self.name.lower())


class Sites(NamedTuple):
    """A run of sites in order. The last axis of every field is the site.

    Attributes
    ----------
    calls
        Shape (ploidy, samples, sites). Allele codes from 0, ``MISSING`` or ``ABSENT``.
    coordinate
        Equal only where two records describe one base.
    ancestral
        An allele code or ``MISSING``.
    fate
        ``Fate.USED`` unless the file itself rules the site out.
    unphased
        Whether the order of some heterozygote's alleles is arbitrary.
    substitution
        Whether the record lists a change of bases, unlike an indel or an invariant site.
    span
        The bases that each stands for: many for a gVCF's block, and 0 if an earlier one covers it.
    """

    calls: NDArray[np.int8]
    coordinate: NDArray[np.int64]
    ancestral: NDArray[np.int8]
    fate: NDArray[np.uint8]
    unphased: NDArray[np.bool_]
    substitution: NDArray[np.bool_]
    span: NDArray[np.int64]

    def take(self, index: slice | NDArray[np.intp]) -> "Sites":
        """Select sites."""
        return Sites._make(part[..., index] if isinstance(index, slice) else part.take(index, -1) for part in self)

    @staticmethod
    def none(samples: int) -> "Sites":
        """No sites."""
        kinds = (np.int64, np.int8, np.uint8, np.bool_, np.bool_, np.int64)
        return Sites._make([np.zeros((1, samples, 0), np.int8), *(np.zeros(0, kind) for kind in kinds)])

    @staticmethod
    def join(runs: Sequence["Sites"]) -> "Sites":
        """Put runs end to end, padding to the highest ploidy."""
        ploidy = max(len(run.calls) for run in runs)
        padded = [
            run._replace(calls=np.pad(run.calls, ((0, short), (0, 0), (0, 0)), constant_values=ABSENT))
            if (short := ploidy - len(run.calls))
            else run
            for run in runs
        ]
        return Sites._make(np.concatenate(parts, axis=-1) for parts in zip(*padded, strict=True))


@dataclass
class Tally:
    """What some loci hold.

    Attributes
    ----------
    keys, n, listed, callable
        For each locus with a site: its key, its sequences (0 if no site shows how many), the bases of its sites,
        and of those that are used or monomorphic.
    called
        The bases of its sites with two calls or more.
    variants, kept, blank
        An estimate of its variable sites had every call been made, how many of those are callable, and the
        substitutions with too few calls to tell.
    unsampled, failed
        Whether it has fewer than two sequences, and whether it fails the four-gamete test.
    site_keys, site_classes
        For each used site: its locus's key and its frequency class.
    fates
        Sites of each fate.
    variable, incomplete, typed
        Sites with two alleles among the calls, those of them with a missing call, and the substitutions that are not
        ``blank``.
    """

    keys: NDArray[np.int64]
    n: NDArray[np.int64]
    listed: NDArray[np.int64]
    callable: NDArray[np.int64]
    called: NDArray[np.int64]
    variants: NDArray[np.float64]
    kept: NDArray[np.float64]
    blank: NDArray[np.int64]
    unsampled: NDArray[np.bool_]
    failed: NDArray[np.bool_]
    site_keys: NDArray[np.int64]
    site_classes: NDArray[np.int16]
    fates: NDArray[np.int64]
    variable: int
    incomplete: int
    typed: int

    @staticmethod
    def join(parts: Sequence["Tally"]) -> "Tally":
        """Combine the tallies of different loci."""
        summed = ("fates", "variable", "incomplete", "typed")
        columns = {name: [vars(part)[name] for part in parts] for name in vars(parts[0])}
        return Tally(**{k: sum(v) if k in summed else np.concatenate(v) for k, v in columns.items()})  # type: ignore[arg-type]

    @property
    def dropped(self) -> dict[str, int]:
        """Reason to number of sites."""
        return {fate.reason: int(self.fates[fate]) for fate in Fate if fate != Fate.USED and self.fates[fate]}


def consensus(calls: NDArray[np.int8]) -> NDArray[np.int8]:
    """The one allele that the called rows of (copies, sites) share, else ``MISSING``."""
    lowest, highest = _allele_range(calls)
    return np.where(lowest == highest, np.maximum(highest, MISSING), MISSING).astype(np.int8)


def tally(
    sites: Sites,
    keys: NDArray[np.int64],
    *,
    polarise: bool,
    drop_samples: bool,
    bases: NDArray | None = None,
    rare: int = 0,
) -> Tally:
    """Classify the sites of whole loci.

    Parameters
    ----------
    sites
        Every listed site of each locus.
    keys
        Shape (sites,). Names each site's locus; a locus's sites are adjacent.
    polarise
        Count derived alleles, not minor ones.
    drop_samples
        Give each locus its ``best_subsample``, and leave out only the sites that are incomplete in that.
    bases
        Shape (sites,). The length of each site's locus, if its unlisted bases are known to be complete.
    rare
        Sites with no more minor alleles than this will be omitted, so they are not among the ``variants``.
    """
    ploidy, samples, _ = sites.calls.shape
    calls = sites.calls.reshape(ploidy * samples, len(keys))
    opens = np.diff(keys, prepend=-1) != 0
    starts, locus = np.flatnonzero(opens), np.cumsum(opens) - 1
    fate = sites.fate.copy()

    def rule_out(faulty: NDArray[np.bool_], reason: Fate) -> None:
        fate[faulty & (fate == Fate.USED)] = reason

    def anywhere(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.logical_or.reduceat(flags, starts, axis=-1)

    def summed(values: NDArray) -> NDArray:
        return np.add.reduceat(values, starts, dtype=np.result_type(values, np.int64))

    lowest, highest = _allele_range(calls)
    variable = (lowest < highest) & (fate == Fate.USED)
    span, substitution, gapped = sites.span, sites.substitution, calls.min(initial=0) < 0
    called = (calls >= 0).sum(0, dtype=np.int16) if gapped else np.full(len(keys), len(calls), np.int16)
    variants = (lowest < highest) & substitution
    if rare:
        high = (calls == highest).sum(0, dtype=np.int16)
        variants &= np.minimum(high, called - high) > rare
    weights = variants * (_inverse_chances(called, len(calls), rare) if gapped else 1.0)
    incomplete = np.zeros(len(keys), bool)
    sampled = np.ones((len(calls), len(starts)), bool)
    if gapped:
        sampled = ~anywhere(calls == ABSENT) | anywhere(calls >= 0)
        lacks = ((calls < 0) & sampled.take(locus, 1)).reshape(sites.calls.shape).any(0)
        incomplete = lacks.any(0)
        if drop_samples:
            # Whole samples go: one allele of an unphased genotype is not a random one.
            copies, usable = sampled.reshape(ploidy, samples, -1).sum(0), fate == Fate.USED
            usable = usable * span if span.max() > 1 else usable
            unlisted = 0 if bases is None else bases[starts] - np.diff(starts, append=len(keys))
            kept = best_subsample(lacks, usable, starts, copies, unlisted)
            sampled &= np.tile(kept, (ploidy, 1))
            lacks &= kept.take(locus, 1)
            rule_out((sampled.sum(0) < 2)[locus], Fate.MISSING)
        rule_out(lacks.any(0), Fate.MISSING)
        calls = np.where(sampled.take(locus, 1), calls, np.int8(MISSING))
        lowest, highest = _allele_range(calls)
    n = sampled.sum(0)

    carries = calls == highest
    high, low = carries.sum(0, dtype=np.int16), (calls == lowest).sum(0, dtype=np.int16)
    rule_out((lowest < highest) & (high + low < n[locus]), Fate.MULTIALLELIC)
    rule_out(_shares_base(sites.coordinate, (highest > 0) & (fate == Fate.USED)), Fate.MULTIALLELIC)
    rule_out(lowest >= highest, Fate.MONOMORPHIC)
    classes = np.minimum(high, low)
    if polarise:
        rule_out((sites.ancestral != lowest) & (sites.ancestral != highest), Fate.UNPOLARISED)
        classes = np.where(sites.ancestral == lowest, high, low)

    used = np.flatnonzero(fate == Fate.USED)
    is_callable = (fate == Fate.USED) | (fate == Fate.MONOMORPHIC)
    return Tally(
        keys=keys[starts],
        n=np.where(anywhere(is_callable), n, 0),
        listed=summed(span),
        callable=summed(span * is_callable),
        called=summed(span * (called > 1)),
        variants=summed(weights),
        kept=summed(weights * is_callable),
        blank=summed(substitution & (called < 2)),
        unsampled=n < 2,
        failed=_four_gamete_failures(carries.take(used, 1), locus[used], sampled, sites.unphased[used], ploidy),
        site_keys=keys[used],
        site_classes=classes[used],
        fates=np.bincount(fate, minlength=len(Fate)),
        variable=int(variable.sum()),
        incomplete=int((variable & incomplete).sum()),
        typed=int((substitution & (called > 1)).sum()),
    )


def _inverse_chances(called: NDArray[np.int16], copies: int, rare: int) -> NDArray[np.float64]:
    """A site that varies among few calls stands for others, whose minor alleles were all among the missing ones."""
    branches = np.maximum(harmonic(np.maximum(np.arange(copies + 1) - rare, 0)) - harmonic(rare + 1), 1e-9)
    return (branches[-1] / branches)[called]


def _allele_range(calls: NDArray[np.int8]) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """The lowest and highest called allele of each site. Read as unsigned, uncalled codes sort last."""
    highest = calls.max(0)
    return np.where(highest < 0, highest, calls.view(np.uint8).min(0).view(np.int8)), highest


def _shares_base(coordinate: NDArray[np.int64], among: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark multi-allelic sites that were split into one record for each allele."""
    index = np.flatnonzero(among)
    repeats = np.flatnonzero(np.diff(coordinate[index]) == 0)
    shared = np.zeros(len(coordinate), bool)
    shared[index[repeats]] = shared[index[repeats + 1]] = True
    return shared


def _four_gamete_failures(
    carries: NDArray[np.bool_],
    locus: NDArray[np.int64],
    sampled: NDArray[np.bool_],
    unphased: NDArray[np.bool_],
    ploidy: int,
) -> NDArray[np.bool_]:
    root = carries[sampled.argmax(0)[locus], np.arange(len(locus))]
    failed = np.zeros(sampled.shape[1], bool)
    failed[failing_loci((carries ^ root) & sampled.take(locus, 1), locus)] = True
    # What passes in the phase as written cannot fail in every phase, so only failures need a second look.
    doubtful = np.zeros_like(failed)
    doubtful[locus[unphased]] = True
    if len(sites := np.flatnonzero((doubtful & failed)[locus])):
        dosage = carries.take(sites, 1).reshape(ploidy, -1, len(sites)).sum(0, dtype=np.int16)
        copies = sampled.reshape(ploidy, len(dosage), -1).sum(0, dtype=dosage.dtype).T
        failed &= ~doubtful
        failed[failing_in_any_phase(np.ascontiguousarray(dosage.T), copies[locus[sites]], locus[sites])] = True
    return failed
