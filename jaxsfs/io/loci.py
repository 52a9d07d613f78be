"""Loci as stretches of contigs, and the spectra that their sites add up to.

A coordinate is one integer: the contig's number above ``CONTIG_SHIFT`` bits of zero-based position.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.coordinates import Coordinates
from jaxsfs.data.sites import Fate, Tally
from jaxsfs.data.spectra import MAX_SITES_PER_LOCUS, Spectra, require_size
from jaxsfs.io.samples import Selection
from jaxsfs.io.stretches import Stretches

CONTIG_SHIFT = 36
MAX_POSITION = (1 << CONTIG_SHIFT) - 1
MAX_CALLS_PER_LOCUS = 250_000_000
_FEW_SITES = 20

Missing = Literal["auto", "sites", "samples"]


class Loci(NamedTuple):
    """Disjoint half-open stretches of coordinates, in the order of the output."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    names: list[str]

    def select(self, wanted: NDArray[np.bool_]) -> "Loci":
        """Keep some of the loci."""
        return Loci(self.starts[wanted], self.ends[wanted], [self.names[i] for i in np.flatnonzero(wanted)])

    def locator(self) -> Callable[[NDArray[np.int64]], NDArray[np.int64]]:
        """A function from coordinates to the index of the locus that holds each, or -1."""
        order = np.argsort(self.starts)
        starts, ends, order = self.starts[order], np.append(self.ends[order], 0), np.append(order, -1)

        def locate(coordinates: NDArray[np.int64]) -> NDArray[np.int64]:
            rank = np.searchsorted(starts, coordinates, side="right") - 1
            return np.where(coordinates < ends[rank], order[rank], -1)

        return locate


class Bed(NamedTuple):
    """A BED file's intervals, with its contigs' numbers and the line of each interval.

    ``blocks`` are the bases that they cover, which in BED12 are only those of each one's blocks.
    """

    path: Path
    contigs: dict[str, int]
    loci: Loci
    lines: Sequence[int]
    notes: list[str]
    blocks: Stretches


@dataclass(frozen=True)
class Options:
    """How to read alignments and VCFs; see ``read_spectra``."""

    selection: Selection
    folded: bool
    window: int | None
    spacing: int
    bed: Bed | None
    mask: Bed | None = None
    total_length: float | None = None
    unthinned: int | None = None
    omitted: tuple[int, ...] = ()
    audit: bool = True
    missing: Missing = "auto"
    progress: bool = False
    notes: list[str] = field(default_factory=list)


def windows(
    starts: NDArray[np.int64], ends: NDArray[np.int64], size: int, gap: int, contigs: Sequence[str], source: str
) -> Loci:
    """Cut stretches into windows ``gap`` apart. The last may be short."""
    numbers = -((starts - ends) // (size + gap))
    require_size(int(numbers.sum()), 1, f"{source} in windows of {size:,} bases")
    stretch = np.repeat(np.arange(len(starts)), numbers)
    first = starts[stretch] + (size + gap) * (np.arange(len(stretch)) - (np.cumsum(numbers) - numbers)[stretch])
    return named(first, np.minimum(first + size, ends[stretch]), contigs)


def named(first: NDArray[np.int64], last: NDArray[np.int64], contigs: Sequence[str]) -> Loci:
    """Stretches as loci, named by one-based inclusive positions."""
    return Loci(first, last, _coordinates(first, last, contigs).names())


def _coordinates(first: NDArray[np.int64], last: NDArray[np.int64], contigs: Sequence[str]) -> Coordinates:
    return Coordinates(np.array(contigs, object)[first >> CONTIG_SHIFT], first & MAX_POSITION, last & MAX_POSITION)


def with_missing_rule[Result](
    options: Options, read: Callable[[bool], Result], tallies: Callable[[Result], list[Tally]]
) -> Result:
    """Call ``read(drop_samples)``. By default drop sites, unless that loses most of them."""

    def used(result: Result) -> int:
        return sum(tally.fates[Fate.USED] for tally in tallies(result))

    result = read(options.missing == "samples")
    variable = sum(tally.variable for tally in tallies(result))
    incomplete = sum(tally.incomplete for tally in tallies(result))
    by_sample = options.missing == "samples"
    if options.missing == "auto" and incomplete > variable / 2 and (incomplete > _FEW_SITES or not used(result)):
        other = read(True)
        if by_sample := used(other) > used(result):
            result = other
    if by_sample and incomplete:
        options.notes.append(
            f"{incomplete:,} of {variable:,} variable sites have missing calls, so each locus keeps a"
            " sub-sample and the sites that are complete in it, chosen by the missing calls alone; n varies."
        )
    return result


def sequences_of(rows: NDArray[np.int64], tally: Tally, otherwise: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each locus's n, or 0 if it has no two sequences. ``rows`` are the loci of the tally's keys."""
    n = otherwise.copy()
    n[rows[tally.n > 0]] = tally.n[tally.n > 0]
    n[rows[tally.unsampled]] = 0
    return n


def assemble(
    path: Path,
    loci: Loci,
    tally: Tally,
    *,
    contigs: Sequence[str],
    n: NDArray[np.int64],
    lengths: NDArray | None,
    folded: bool,
    invariant_kept: bool = True,
) -> Spectra:
    """Add sites up. Each key is a coordinate in its locus; ``n`` serves loci whose sites do not tell."""
    locate = loci.locator()
    rows, site_rows = locate(tally.keys), locate(tally.site_keys)
    n = sequences_of(rows, tally, n)
    sites = np.bincount(site_rows, minlength=len(n))
    if sites.max(initial=0) > MAX_SITES_PER_LOCUS:
        raise InputError(
            f"{path}: locus {loci.names[sites.argmax()]} has {sites.max():,} variable sites, past the"
            f" limit of {MAX_SITES_PER_LOCUS:,}; cut it smaller with --window or --bed"
        )
    usable = (n >= 2) if lengths is None else (n >= 2) & (lengths > 0)
    notes = []
    if invariant_kept and not usable.all():
        notes.append(f"Left out {(~usable).sum():,} loci of {path} with no callable base or fewer than 2 sequences.")
    wanted = usable if invariant_kept else sites > 0
    classes = int(n[wanted].max(initial=2)) - 1
    require_size(int(wanted.sum()), classes, str(path))
    counts = np.zeros((wanted.sum(), classes), np.int32)
    np.add.at(counts, ((np.cumsum(wanted) - 1)[site_rows], tally.site_classes - 1), 1)
    return Spectra(
        counts,
        n[wanted],
        np.full(len(counts), folded),
        loci.select(wanted).names,
        None if lengths is None else lengths[wanted].astype(float),
        invariant_kept,
        tally.dropped,
        tuple(loci.names[i] for i in np.sort(rows[tally.failed])),
        tuple(notes),
        coordinates=_coordinates(loci.starts[wanted], loci.ends[wanted], contigs),
    )
