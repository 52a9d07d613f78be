"""The tallies of VCFs as spectra, each locus with its callable length if that is known."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import LengthSource, Spectra
from jaxsfs.io.audit.sampling import Sampling, implausible_diversity
from jaxsfs.io.coverage import Coverage, coverage
from jaxsfs.io.lengths import Losses
from jaxsfs.io.loci import CONTIG_SHIFT, Loci, Options, assemble, sequences_of
from jaxsfs.io.text import some
from jaxsfs.io.vcf_scan import Scan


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


def spectra_of(
    scans: list[Scan], options: Options, window: int | None, tags: list[Loci | None], sampling: Sampling
) -> list[Spectra]:
    """One for each file. Their lengths are settled together, as each file may hold only a few sites."""
    notes, listed = options.notes, all(own.survey.lists_invariant_sites for own in scans)
    if not listed and (tiled := [own for own in scans if own.survey.lists_invariant_sites]):
        raise InputError(f"{tiled[0].survey.file.path} lists invariant sites, but not all the other inputs do")
    owners = Counter(name for own in scans for name in own.survey.names_of(own.survey.seen))
    if shared := [name for name, files in owners.items() if files > 1]:
        notes.append(f"Several files have records on contig {some(shared)}; each file's loci count separately.")
    # Where the user says how many SNPs there were before thinning, those left stand for that share of the length.
    snps, thinned = sum(len(own.survey.snps) for own in scans), sampling.thinned and options.unthinned is None
    if options.unthinned is not None and options.unthinned < snps:
        raise InputError(f"--unthinned is {options.unthinned:,}, but the input itself has {snps:,} SNPs")
    unknown, taken, covers, found = sampling.unknown or sampling.thinned, set(owners), [], list[str]()
    for own, own_tags in zip(scans, tags, strict=True):
        elsewhere = np.array([name in taken for name in own.survey.names], bool)
        taken.update(own.survey.names)
        infer = not (listed or unknown)
        covers.append(coverage(own.survey, replace(options, notes=found), window, own_tags, elsewhere, infer))
    parts = list(map(_columns, scans, covers))
    table = _Columns._make(map(np.concatenate, zip(*parts, strict=True)))

    source: LengthSource = "stated" if listed else covers[0].source
    if source == "inferred" and options.audit and not unknown:
        total = sum(cover.total for cover in covers)
        unknown = implausible_diversity(snps, int(table.n.max(initial=2)), total)
    if options.total_length is not None and source == "stated":
        raise InputError("the input or its BED states what was sequenced, so leave out --total-length")
    typed = sum(own.tally.typed for own in scans)
    # A site with no calls to speak of is as likely to vary as any other.
    losses = Losses(table.n, table.variants + table.blank * min(table.variants.sum() / max(typed, 1), 1), table.kept)

    lengths: NDArray | None = None
    whole = not (unknown or sampling.variable_only or options.unthinned) or (
        sampling.invariant_listed and not sampling.thinned
    )
    if thinned:
        notes.append(
            f"The SNPs seem thinned, as {sampling.thinned}. So only their frequencies count, not their number."
        )
        source = "unknown"
    elif listed:
        notes.append("The records include invariant sites, so a locus's length is its usable bases.")
        lengths = table.callable * _variant_share(table, notes)
    elif options.total_length is not None:
        counted = (table.n > 1) if whole else table.sites > 0
        weights = table.bases if whole and not unknown else counted * 1.0
        # Spaces between windows, and sex chromosomes, take their part of the total.
        part = sum(cover.bases.sum() for cover in covers) / sum(cover.total for cover in covers)
        part = part if whole or not any(tags) else _kept_share(scans)
        part *= snps / (options.unthinned or snps)
        lengths = losses.callable_lengths(weights * options.total_length * part / max(weights.sum(), 1), counted)
        source = "stated" if whole else "total"
    elif unknown:
        notes.append(
            f"How much was sequenced is unknown, as {unknown}." + " Only the loci that vary are kept." * (not whole)
        )
        source = "unknown"
    else:
        lengths = losses.callable_lengths(table.bases, table.n > 1)
        notes += [f"Only the loci that vary are kept, as {sampling.variable_only}."] * (not whole)
    if whole:
        notes += found
    if lengths is not None and not listed and losses.share < 1:
        notes.append(
            f"{1 - losses.share:.0%} of the variable sites are unusable, and take that share of the length with them."
        )

    spectra = []
    ends = np.cumsum([len(part.n) for part in parts])
    for own, cover, part, end in zip(scans, covers, parts, ends, strict=True):
        own_lengths = None if lengths is None else np.round(lengths[end - len(part.n) : end], 4)
        keywords = {"n": part.n, "lengths": own_lengths, "folded": not own.polarised, "invariant_kept": whole}
        made = assemble(own.survey.file.path, cover.loci, own.tally, **keywords)  # type: ignore[arg-type]
        spectra.append(replace(made, length_source=source, thinned=bool(thinned)))
    return spectra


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
