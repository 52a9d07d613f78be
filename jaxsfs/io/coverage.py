"""Which stretches a VCF covers, so that a stretch without records is an invariant locus, not a gap.

A VCF does not say so itself. Headers list whole genomes even when the records are of one region. So a
stretch beyond the records counts as covered unless it is too long to be empty by chance.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs.io.bed import require_within
from jaxsfs.io.loci import CONTIG_SHIFT, Bed, Loci, windows
from jaxsfs.io.text import fault, some

_LONG_STRETCH = 100_000
_MANY_RECORDS = 30
_LEAST_SPAN = 10_000


@dataclass
class Extent:
    """Where a VCF has records. Arrays are by contig number.

    Attributes
    ----------
    declared, lengths
        Whether the header lists the contig, and its length there or 0.
    records, first, last
        Its number of records, and the zero-based positions of the outer two.
    """

    path: Path
    names: list[str]
    declared: NDArray[np.bool_]
    lengths: NDArray[np.int64]
    records: NDArray[np.int64]
    first: NDArray[np.int64]
    last: NDArray[np.int64]

    @property
    def density(self) -> float:
        """Records per base. A contig's few close records do not show that all of it is as dense."""
        spans = np.maximum(self.last - self.first + 1, np.minimum(self.lengths, _LEAST_SPAN))
        return self.records.sum() / max(1, spans[self.records > 0].sum())

    def uncovered(self, bases: NDArray) -> NDArray[np.bool_]:
        """Whether stretches without records are long, and should have held many."""
        return (bases > _LONG_STRETCH) & (bases * self.density > _MANY_RECORDS)


def covered_loci(extent: Extent, window: int | None, gap: int, taken: NDArray[np.bool_], notes: list[str]) -> Loci:
    """Cut what the VCF covers into windows, or into contigs. ``taken`` contigs belong to other files."""
    seen, size = extent.records > 0, (window or 1) + gap
    starts = np.where(extent.uncovered(extent.first) & seen, extent.first // size * size, 0)
    ends = np.maximum(extent.lengths, np.where(seen, extent.last + 1, 0))
    short = extent.uncovered(ends - extent.last) & seen
    last_window_end = (extent.last // size + 1) * size
    ends = np.where(short, np.minimum(last_window_end, ends), ends)
    ends = np.where(seen & (extent.lengths == 0), last_window_end, ends)
    if trimmed := _names(extent, short | (starts > 0)):
        notes.append(
            f"The records of {extent.path} cover only part of contig {some(trimmed)}; long empty ends are left out."
        )
    empty = extent.declared & ~seen & ~taken
    if window:
        empty &= extent.lengths > 0
    contigs = np.flatnonzero(seen | _invariant_contigs(extent, empty, extent.lengths, extent.density, notes))
    origins = contigs << CONTIG_SHIFT
    starts, ends = origins + starts[contigs], origins + ends[contigs]
    if window:
        return windows(starts, ends, window, gap, extent.names, str(extent.path))
    return Loci(starts, np.maximum(ends, starts + 1), [extent.names[i] for i in contigs])


def bed_loci(extent: Extent, bed: Bed, inside: int, taken: NDArray[np.bool_], notes: list[str]) -> Loci:
    """The intervals on the contigs that the VCF covers. ``inside`` of its records lie in intervals."""
    require_within(bed, extent.lengths, extent.path)
    contig = bed.loci.starts >> CONTIG_SHIFT
    bases = np.bincount(contig, bed.loci.ends - bed.loci.starts, minlength=len(extent.names))
    seen = extent.records > 0
    empty = (bases > 0) & ~seen & ~taken
    unknown = empty & ~extent.declared
    if unknown.any() and (extent.declared.any() or not bases[seen].any()):
        line = bed.lines[unknown[contig].argmax()]
        others = some(_names(extent, seen | extent.declared))
        raise fault(bed.path, line, f"{extent.path} has no contig {extent.names[unknown.argmax()]}; it has {others}")
    density = inside / max(1, bases[seen].sum())
    return bed.loci.select((seen | _invariant_contigs(extent, empty, bases, density, notes))[contig])


def _invariant_contigs(
    extent: Extent, empty: NDArray[np.bool_], bases: NDArray, density: float, notes: list[str]
) -> NDArray[np.bool_]:
    """Empty contigs that should have held many records show the file to be an extract; then none counts."""
    extract = bases[empty & (bases * density > _MANY_RECORDS)].sum() > _LONG_STRETCH
    if empty.any():
        verdict = "are left out, as the file seems not to cover them" if extract else "count as invariant"
        notes.append(f"Contigs with no record in {extent.path} {verdict}: {some(_names(extent, empty))}.")
    return empty & ~extract


def _names(extent: Extent, contigs: NDArray[np.bool_]) -> list[str]:
    return [extent.names[i] for i in np.flatnonzero(contigs)]
