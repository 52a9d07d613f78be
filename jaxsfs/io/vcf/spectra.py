"""The tallies of VCFs as spectra, each locus with its callable length if that is known."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import LengthSource, Spectra
from jaxsfs.io.audit.sampling import Sampling, implausible_diversity
from jaxsfs.io.lengths import Losses
from jaxsfs.io.loci import CONTIG_SHIFT, Loci, Options, assemble, sequences_of
from jaxsfs.io.survey import all_list_invariant_sites
from jaxsfs.io.text import some
from jaxsfs.io.vcf.coverage import Coverage, coverage
from jaxsfs.io.vcf.scan import Scan


class _Columns(NamedTuple):
    """By locus, over all files: its sequenced bases, its sequences and used sites, and the fields of a ``Tally``."""

    bases: NDArray[np.float64]
    n: NDArray[np.int64]
    sites: NDArray[np.int64]
    callable: NDArray[np.float64]
    called: NDArray[np.float64]
    variants: NDArray[np.float64]
    kept: NDArray[np.float64]
    blank: NDArray[np.float64]


class _Account(NamedTuple):
    lengths: NDArray | None
    source: LengthSource
    invariant_kept: bool


def spectra_of(
    scans: list[Scan], options: Options, window: int | None, tags: list[Loci | None], sampling: Sampling
) -> list[Spectra]:
    """One for each file. Their lengths are settled together, as each file may hold only a few sites."""
    surveys, listed = [own.survey for own in scans], all_list_invariant_sites([own.survey for own in scans])
    owners = Counter(name for survey in surveys for name in survey.names_of(survey.seen))
    if shared := [name for name, files in owners.items() if files > 1]:
        options.notes.append(f"Several files have records on contig {some(shared)}; each file's loci count separately.")
    taken, covers, inferences = set(owners), [], replace(options, notes=[])
    for survey, own_tags in zip(surveys, tags, strict=True):
        elsewhere = np.array([name in taken for name in survey.names], bool)
        taken.update(survey.names)
        infer = not (listed or sampling.unknown or sampling.thinned)
        covers.append(coverage(survey, inferences, window, own_tags, elsewhere, infer))
    parts = list(map(_columns, scans, covers))
    table = _Columns._make(map(np.concatenate, zip(*parts, strict=True)))

    if options.total_length is not None and (listed or covers[0].source == "stated"):
        raise InputError("the input or its BED states what was sequenced, so leave out --total-length")
    if listed:
        options.notes.append("The records include invariant sites, so a locus's length is its usable bases.")
        account = _Account(table.callable * _variant_share(table, options.notes), "stated", True)
    else:
        account = _account_of_variants(scans, covers, table, options, sampling, by_tag=any(tags))
    if account.invariant_kept:
        options.notes.extend(inferences.notes)

    spectra, thinned = [], bool(sampling.thinned) and account.lengths is None
    ends = np.cumsum([len(part.n) for part in parts])
    for own, cover, part, end in zip(scans, covers, parts, ends, strict=True):
        made = assemble(
            own.survey.file.path,
            cover.loci,
            own.tally,
            contigs=list(own.survey.file.contigs),
            n=part.n,
            lengths=None if account.lengths is None else np.round(account.lengths[end - len(part.n) : end], 4),
            folded=not own.polarised,
            invariant_kept=account.invariant_kept,
        )
        spectra.append(replace(made, length_source=account.source, thinned=thinned))
    return spectra


def _account_of_variants(
    scans: list[Scan], covers: list[Coverage], table: _Columns, options: Options, sampling: Sampling, *, by_tag: bool
) -> _Account:
    """For files that list only variable sites."""
    source: LengthSource = covers[0].source
    notes, unknown = options.notes, sampling.unknown
    snps, covered = sum(len(own.survey.snps) for own in scans), max(sum(cover.total for cover in covers), 1)
    if options.unthinned is not None and options.unthinned < snps:
        raise InputError(f"--unthinned is {options.unthinned:,}, but the input itself has {snps:,} SNPs")
    if sampling.thinned and options.unthinned is None:
        notes.append(f"The SNPs seem thinned, as {sampling.thinned}. So only their frequencies count.")
        return _Account(None, "unknown", False)
    if source == "inferred" and options.audit and not unknown:
        unknown = implausible_diversity(snps, int(table.n.max(initial=2)), covered)
    whole = (sampling.invariant_listed or not (unknown or sampling.variable_only)) and options.unthinned is None
    bases, counted = table.bases, table.n > 1
    if options.total_length is not None:
        counted = counted if whole else table.sites > 0
        bases = bases if whole and not unknown else counted * 1.0
        # Spaces between windows, sex chromosomes and SNPs that were thinned out take their part of the total.
        part = _kept_share(scans) if by_tag else table.bases.sum() / covered
        part *= snps / options.unthinned if options.unthinned else 1
        bases, source = bases * options.total_length * part / max(bases.sum(), 1), "stated" if whole else "total"
    elif unknown:
        notes.append(f"How much was sequenced is unknown, as {unknown}.")
        return _Account(None, "unknown", whole)
    elif not whole:
        notes.append(f"Only the loci that vary are kept, as {sampling.variable_only}.")
    # A site with no calls to speak of is as likely to vary as any other.
    variable = min(table.variants.sum() / max(sum(own.tally.typed for own in scans), 1), 1)
    losses = Losses(table.n, table.variants + table.blank * variable, table.kept)
    if (share := losses.share) < 1:
        notes.append(
            f"{1 - share:.0%} of the variable sites are unusable, and take that share of the length with them."
        )
    return _Account(losses.callable_lengths(bases, counted), source, whole)


def _columns(scan: Scan, cover: Coverage) -> _Columns:
    total, locate, loci = scan.tally, cover.loci.locator(), len(cover.bases)
    # Ploidy can differ between contigs, so a locus without records takes its n from its own.
    usual = np.zeros(len(scan.survey.kept), np.int64)
    np.maximum.at(usual, total.keys >> CONTIG_SHIFT, total.n)
    usual[usual == 0] = total.n.max(initial=scan.survey.file.copies)
    rows = locate(total.keys)
    n = sequences_of(rows, total, usual[cover.loci.starts >> CONTIG_SHIFT])
    sums = (np.bincount(rows, getattr(total, name), loci) for name in _Columns._fields[3:])
    return _Columns(cover.bases.astype(float), n, np.bincount(locate(total.site_keys), minlength=loci), *sums)


def _variant_share(table: _Columns, notes: list[str]) -> float:
    """Filters often spare invariant sites. The factor by which variable ones were lost more than those, if clearly."""
    share, usual = Losses(table.n, table.variants, table.kept).share, table.callable.sum() / max(table.called.sum(), 1)
    if share > min(0.98 * usual, usual - 3 * np.sqrt(usual * (1 - usual) / max(table.variants.sum(), 1))):
        return 1.0
    notes.append(
        f"Variable sites are unusable more often than invariant ones, so lengths are cut by {1 - share / usual:.0%}."
    )
    return share / usual if usual else 1.0


def _kept_share(scans: list[Scan]) -> float:
    """Of the contigs with records, by their lengths."""
    sizes = [np.maximum(s.lengths, s.extents[2] + 1) * (s.extents[0] > 0) for s in (own.survey for own in scans)]
    return sum(size[own.survey.kept].sum() for size, own in zip(sizes, scans, strict=True)) / sum(map(np.sum, sizes))
