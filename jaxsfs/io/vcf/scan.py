"""One pass over a VCF or a tree sequence, holding the genotypes of only a few loci at a time."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.sites import Fate, Sites, Tally, tally
from jaxsfs.data.spectra import require_size
from jaxsfs.io.audit.individuals import one_copy
from jaxsfs.io.loci import MAX_CALLS_PER_LOCUS, MAX_POSITION, Loci, Options
from jaxsfs.io.survey import Source, Survey

LONG_CONTIG = 1_000_000


@dataclass(frozen=True)
class Plan:
    """How to count a file's sites: first as the options say, and then as the audit finds.

    Attributes
    ----------
    window, by_tag
        The loci are windows, or else tags, or else a BED's intervals or whole contigs.
    kind, left_out
        The kind of chromosome to keep, or None for all, and the numbers of other contigs to leave out.
    one_copy, drop_samples, rare
        Keep one copy of each individual; and as for ``tally``.
    """

    window: int | None
    kind: str | None
    by_tag: bool = False
    left_out: frozenset[int] = frozenset()
    one_copy: bool = False
    drop_samples: bool = False
    rare: int = 0


class Scan(NamedTuple):
    """A locus's key in the ``tally`` is the coordinate of one of its records."""

    survey: Survey
    tally: Tally
    polarised: bool


class LongContigError(Exception):
    """A contig is too long to be one locus, so the reading starts again in windows."""


def scan(file: Source, options: Options, plan: Plan, tags: Loci | None, sampled_cells: int) -> Scan:
    """Trust the header on whether records have the AA tag, and read again if it was wrong."""
    by_tag = not (options.folded or file.chosen.outgroup)
    while True:
        polarise = file.declares_ancestral if by_tag else not options.folded
        survey = Survey(file, options.mask, plan.kind, plan.left_out, sampled_cells)
        total = _tally(survey, options, plan, tags if plan.by_tag else options.bed and options.bed.loci, polarise)
        if not by_tag or polarise == file.has_ancestral:
            return Scan(survey, total, polarise)
        file.declares_ancestral = file.has_ancestral


def _tally(survey: Survey, options: Options, plan: Plan, given: Loci | None, polarise: bool) -> Tally:
    file, fates = survey.file, np.zeros(len(Fate), np.int64)
    cutter = _Windows(plan.window or MAX_POSITION, options.spacing) if given is None else _Intervals(given)

    def placed(runs: Iterator[Sites], bar: tqdm) -> Iterator[tuple[Sites, NDArray[np.int64]]]:
        """The sites that some locus holds, and the locus of each."""
        for run in runs:
            bar.update(records := len(run.coordinate))
            run = survey.watch(run)
            fates[Fate.NOT_AUTOSOMAL] += records - len(run.coordinate)
            if survey.longest > LONG_CONTIG and given is None and plan.window is None:
                raise LongContigError
            run, record = _split_blocks(run, cutter)
            inside = (locus := cutter.locate(run.coordinate)) >= 0
            wanted = inside
            if options.mask is not None:
                bases = options.mask.blocks.bases_in(run.coordinate, run.coordinate + run.span)
                wanted = inside & ((bases > 0) | options.mask.blocks.holds(run.coordinate))
                run = run._replace(span=bases)
            if not wanted.all():
                held, masked = (len(np.unique(record[flags])) for flags in (inside, wanted))
                fates[[Fate.OUTSIDE, Fate.UNMASKED]] += record.max() + 1 - held, held - masked
                run, locus = run.take(np.flatnonzero(wanted)), locus[wanted]
            if len(locus):
                yield one_copy(run) if plan.one_copy else run, locus

    parts, loci = [], 0
    with (
        closing(file.runs()) as runs,
        tqdm(desc=file.path.name, unit=" records", leave=False, disable=not options.progress, delay=0.5) as bar,
    ):
        for sites in _whole_loci(placed(runs, bar), file):
            opens = np.diff(cutter.locate(sites.coordinate), prepend=-1) != 0
            keys = sites.coordinate[opens][np.cumsum(opens) - 1]
            sites = sites if file.splits_sites else sites._replace(coordinate=np.arange(len(keys)))
            parts.append(tally(sites, keys, polarise=polarise, drop_samples=plan.drop_samples, rare=plan.rare))
            loci += len(parts[-1].keys)
            require_size(loci, 1, str(file.path))
    total = Tally.join(parts)
    total.fates += fates
    return total


class _Windows(NamedTuple):
    size: int
    spacing: int

    def locate(self, coordinates: NDArray[np.int64]) -> NDArray[np.int64]:
        """A number for the locus that holds each, or -1."""
        offsets = (coordinates & MAX_POSITION) % (self.size + self.spacing)
        return np.where(offsets < self.size, coordinates - offsets, -1)

    def edges(self, start: int, end: int) -> NDArray[np.int64]:
        """Where loci start or end strictly between two coordinates."""
        step = self.size + self.spacing
        require_size((end - start) // step, 1, f"a block in windows of {self.size:,} bases")
        starts = np.arange(start - (start & MAX_POSITION) % step, end, step)
        edges = np.union1d(starts, starts + self.size)
        return edges[(edges > start) & (edges < end)]


class _Intervals:
    """As ``_Windows``."""

    def __init__(self, loci: Loci) -> None:
        self.locate, self._edges = loci.locator(), np.union1d(loci.starts, loci.ends)

    def edges(self, start: int, end: int) -> NDArray[np.int64]:
        return self._edges[np.searchsorted(self._edges, start, "right") : np.searchsorted(self._edges, end)]


def _split_blocks(run: Sites, cutter: _Windows | _Intervals) -> tuple[Sites, NDArray[np.intp]]:
    """A gVCF's blocks in pieces that each lie in one locus or in none, and each piece's record."""
    starts, record = run.coordinate, np.arange(len(run.coordinate))
    if not len(blocks := np.flatnonzero(run.span > 1)):
        return run, record
    ends = starts + run.span
    first, last = cutter.locate(starts[blocks]), cutter.locate(ends[blocks] - 1)
    cuts = {i: cutter.edges(int(starts[i]), int(ends[i])) for i in blocks[(first != last) | (first < 0)].tolist()}
    if not cuts:
        return run, record
    record = np.concatenate([record, np.repeat(list(cuts), list(map(len, cuts.values())))])
    starts = np.concatenate([starts, *cuts.values()])
    order = np.lexsort((starts, record))
    record, starts = record[order], starts[order]
    ends = np.where(np.diff(record, append=-1) == 0, np.roll(starts, -1), ends[record])
    return run.take(record)._replace(coordinate=starts, span=ends - starts), record


def _whole_loci(runs: Iterator[tuple[Sites, NDArray[np.int64]]], file: Source) -> Iterator[Sites]:
    """Regroup runs so that none splits a locus."""
    held = [Sites.none(len(file.chosen.ingroup))]
    open_locus = calls = 0
    for run, locus in runs:
        if locus[-1] != open_locus:
            cut = int(np.argmax(locus == locus[-1]))
            yield Sites.join([*held, run.take(slice(cut))])
            held, run, open_locus, calls = [], run.take(slice(cut, None)), locus[-1], 0
        held.append(run)
        if (calls := calls + run.calls.size) > MAX_CALLS_PER_LOCUS:
            raise InputError(
                f"{file.path}: a locus is past the limit of {MAX_CALLS_PER_LOCUS:,} called alleles;"
                " cut it smaller with --window or --bed"
            )
    yield Sites.join(held)
