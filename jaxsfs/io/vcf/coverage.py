"""What a VCF's loci are, and how many bases were sequenced in each.

Unless it lists invariant sites, a VCF does not say so itself, and headers list whole genomes even when the records are
of one region. So a stretch without records counts as sequenced and invariant unless it is too long to be so by chance.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.io.audit.positions import ENOUGH_SNPS, improbable_gaps
from jaxsfs.io.bed import require_within
from jaxsfs.io.loci import CONTIG_SHIFT, MAX_POSITION, Bed, Loci, Options, named, windows
from jaxsfs.io.stretches import Stretches
from jaxsfs.io.survey import Survey
from jaxsfs.io.text import fault, some

_LONG_STRETCH, _SHORT_STRETCH = 100_000, 5_000
_MANY_RECORDS, _SOME_RECORDS = 30, 5
_LEAST_SPAN = 10_000


class Coverage(NamedTuple):
    """``bases`` were sequenced in each locus, of ``total`` in the whole file."""

    loci: Loci
    bases: NDArray[np.int64]
    total: float
    source: Literal["stated", "inferred"]


def coverage(
    survey: Survey, options: Options, window: int | None, tags: Loci | None, taken: NDArray[np.bool_], infer: bool
) -> Coverage:
    """The loci that hold sequenced bases. ``taken`` contigs belong to other files.

    Unless ``infer``, the contigs with records are taken whole.
    """
    stated, notes = _stated(survey, options), options.notes
    ends = _contig_ends(survey, window, stated is not None)
    origins = np.arange(len(ends)) << CONTIG_SHIFT
    covered, contigs = Stretches.union(origins, origins + ends), survey.seen
    covered = covered if stated is None else covered.within(stated)
    if infer:
        snps = survey.snps[covered.holds(survey.snps)]
        gaps = _gaps(covered, snps, origins[contigs], (origins + ends)[contigs], stated is not None, options.audit)
        if lost := int(covered.bases_in(*gaps).sum()):
            covered, where = covered.without(gaps), named(*gaps, survey.names).names
            notes.append(
                f"{lost:,} bases of {survey.file.path} lie in stretches too long to have no record by chance, so they"
                f" do not count as sequenced: {some(where, 3)}."
            )
        bases = covered.bases_in(origins, origins + ends)
        density = len(snps) / max(bases[contigs].sum(), 1)
        empty = (
            survey.kept & ~contigs & ~taken & ((bases > 0) | (survey.declared & (window is None) & (stated is None)))
        )
        if stated is not None and survey.declared.any():
            empty &= survey.declared
        contigs = contigs | _invariant_contigs(survey, empty, bases * density, bases, notes)
    covered = covered.within(Stretches.union(origins[contigs], (origins + ends)[contigs]))

    if given := tags or (options.bed and options.bed.loci):
        loci = given
    elif window:
        step = window + options.spacing
        whole = Stretches.union(covered.starts - (covered.starts & MAX_POSITION) % step, covered.ends)
        last = np.minimum(
            whole.ends + -(whole.ends & MAX_POSITION) % step, (origins + ends)[whole.starts >> CONTIG_SHIFT]
        )
        loci = windows(whole.starts, last, window, options.spacing, survey.names, str(survey.file.path))
    else:
        loci = Loci(origins[contigs], (origins + np.maximum(ends, 1))[contigs], survey.names_of(contigs))
    bases = covered.bases_in(loci.starts, loci.ends)
    # What was left out as a sex chromosome is still part of a total that the user states.
    others = np.maximum(survey.lengths, survey.extents[2])[(survey.extents[0] > 0) & ~survey.kept].sum()
    total = float((covered.ends - covered.starts).sum() + others)
    wanted = (bases > 0) if window or given or stated is not None else np.ones(len(bases), bool)
    return Coverage(loci.select(wanted), bases[wanted], total, "inferred" if stated is None else "stated")


def _stated(survey: Survey, options: Options) -> Stretches | None:
    """What the mask, the BED of loci and the file itself all say was sequenced."""
    stated = survey.file.sequenced
    for bed in (options.bed, options.mask):
        if bed is not None:
            require_within(bed, survey.lengths, survey.file.path)
            _require_contigs(bed, survey, every=bed is options.bed)
            stated = bed.blocks if stated is None else stated.within(bed.blocks)
    return stated


def _require_contigs(bed: Bed, survey: Survey, *, every: bool) -> None:
    """A mask may cover contigs that the file lacks, but not only those: then the names differ, as chr1 from 1."""
    contig = bed.loci.starts >> CONTIG_SHIFT
    has_records = survey.extents[0] > 0
    unknown = ~(has_records | survey.declared)[contig]
    if unknown.any() and (unknown.all() or (every and survey.declared.any())) and has_records.any():
        own = some(survey.names_of(has_records | survey.declared))
        cause = f"{survey.file.path} has no contig {survey.names[contig[unknown.argmax()]]}; it has {own}"
        raise fault(bed.path, bed.lines[unknown.argmax()], cause)


def _contig_ends(survey: Survey, window: int | None, stated: bool) -> NDArray[np.int64]:
    """As the header says. Failing that, a contig runs a little past its last record."""
    records, first, last = survey.extents
    if stated:
        return np.where(survey.lengths > 0, np.maximum(survey.lengths, last + 1), MAX_POSITION)
    step = (last - first)[records > 1].sum() // max((records - 1)[records > 1].sum(), 1) or MAX_POSITION
    guess = last + 1 + step * (step < MAX_POSITION)
    if window:
        to_edge = window - last % window
        guess = last + np.where(to_edge > _SOME_RECORDS * step, step, to_edge)
    return np.where(survey.lengths > 0, np.maximum(survey.lengths, last + 1), guess * (records > 0))


def _gaps(
    covered: Stretches, snps: NDArray[np.int64], origins: NDArray, ends: NDArray, stated: bool, inner_too: bool
) -> Stretches:
    """The stretches of these contigs that should have held many records, and hold none."""
    points = np.sort(np.concatenate([origins, snps + 1, ends]), kind="stable")
    contig = points >> CONTIG_SHIFT
    same = contig[1:] == contig[:-1]
    starts, stops, contig = points[:-1][same], points[1:][same], contig[1:][same]
    sizes = covered.before(stops) - covered.before(starts)
    opens, closes = np.diff(contig, prepend=-1) != 0, np.diff(contig, append=-1) != 0
    outer = opens | closes
    # A contig's few close records do not show that all of it is as dense.
    inside, whole = (np.add.reduceat(own, np.flatnonzero(opens)) for own in (sizes * ~outer, sizes))
    spacing = np.maximum(inside, np.minimum(whole, _LEAST_SPAN)).sum() / max(len(snps), 1)
    if inner_too and (~outer).sum() >= ENOUGH_SNPS:
        long = improbable_gaps(sizes, contig, ~outer) & (sizes > (_LONG_STRETCH if stated else _SHORT_STRETCH))
        margin = int(sizes[~long].mean())  # as much was sequenced past the last record, on average
    else:
        long, margin = outer & (sizes > max(_LONG_STRETCH, _MANY_RECORDS * spacing)), 0
    starts, stops = starts + margin * ~opens, stops - (margin + 1) * ~closes
    return Stretches.union(starts[long], stops[long])


def _invariant_contigs(
    survey: Survey, empty: NDArray[np.bool_], expected: NDArray, bases: NDArray, notes: list[str]
) -> NDArray[np.bool_]:
    """Empty contigs that should have held many records show the file to be an extract; then none counts."""
    many = expected > _MANY_RECORDS
    # Where others are nearly empty, as after a decline, wholly empty ones are no surprise.
    nearly = bases[many & survey.seen & (survey.extents[0] < 0.1 * expected)].sum()
    extract = bases[empty & many].sum() > _LONG_STRETCH + 3 * nearly
    if empty.any():
        verdict = "are left out, as the file seems not to cover them" if extract else "count as invariant"
        notes.append(f"Contigs with no record in {survey.file.path} {verdict}: {some(survey.names_of(empty))}.")
    return empty & ~extract
