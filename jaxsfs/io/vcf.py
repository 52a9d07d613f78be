"""VCFs to spectra, holding the genotypes of only a few loci at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.sites import Fate, Sites, Tally, tally
from jaxsfs.data.spectra import Spectra, require_size
from jaxsfs.io.coverage import Extent, bed_loci, covered_loci
from jaxsfs.io.loci import (
    CONTIG_SHIFT,
    MAX_CALLS_PER_LOCUS,
    MAX_POSITION,
    Loci,
    Options,
    assemble,
    with_missing_rule,
)
from jaxsfs.io.text import some
from jaxsfs.io.trees import TreeFile
from jaxsfs.io.vcf_records import VcfFile

LONG_CONTIG = 1_000_000
DEFAULT_WINDOW = 10_000
_NOTABLE_LOSS, _ENOUGH_SITES = 0.02, 100

Source = VcfFile | TreeFile


class _Scan(NamedTuple):
    """One pass over a file. A locus's key is the coordinate of one of its records."""

    extent: Extent
    tally: Tally
    polarised: bool
    copies: int


class _LongContigError(Exception):
    """A contig is too long to be one locus, so the reading starts again in windows."""


def read_vcfs(paths: list[Path], options: Options, kind: type[Source] = VcfFile) -> list[Spectra]:
    """Read VCFs, or tree sequences, all cut in the same way."""
    bed, window, notes = options.bed, options.window, options.notes
    files = [kind(path, options.selection, bed.contigs if bed else {}) for path in paths]
    for file in files:
        notes += file.chosen.notes
        if options.selection.pop is None:
            notes.append(f"All {len(file.chosen.ingroup):,} samples count as one population.")

    def scan_all(size: int | None) -> list[_Scan]:
        return with_missing_rule(
            options,
            lambda drop_samples: [_polarised_scan(file, options, size, drop_samples) for file in files],
            lambda scans: [scan.tally for scan in scans],
        )

    try:
        scans = scan_all(window)
    except _LongContigError:
        window = DEFAULT_WINDOW
        notes.append(
            f"A contig's records span over {LONG_CONTIG:,} bases, so the loci are windows of {window:,};"
            " choose others with --window or --bed."
        )
        scans = scan_all(window)

    owners = Counter(scan.extent.names[i] for scan in scans for i in np.flatnonzero(scan.extent.records))
    if shared := [name for name, count in owners.items() if count > 1]:
        notes.append(f"Several files have records on contig {some(shared)}; each file's loci count separately.")
    taken = set(owners)
    parts = []
    for scan in scans:
        extent, total = scan.extent, scan.tally
        elsewhere = np.array([name in taken for name in extent.names], bool)
        taken.update(extent.names)
        if bed:
            loci = bed_loci(extent, bed, int(total.listed.sum()), elsewhere, notes)
        else:
            loci = covered_loci(extent, window, options.spacing, elsewhere, notes)
        parts.append(_spectra(scan, loci, options, window))
    return parts


def _spectra(scan: _Scan, loci: Loci, options: Options, window: int | None) -> Spectra:
    extent, total, notes = scan.extent, scan.tally, options.notes
    contig = loci.starts >> CONTIG_SHIFT
    by_contig = not (window or options.bed)
    empty = len(contig) - len(total.keys)
    invariant_kept = True
    if by_contig and not extent.declared.any():
        invariant_kept = False
        notes.append(f"The header of {extent.path} lists no contigs, so invariant ones are unknown and left out.")
    elif window and empty > len(contig) / 2:
        # Exomes and restriction-site tags leave most windows unsequenced, which is not invariant.
        invariant_kept = options.window is not None
        notes.append(
            f"{empty:,} of {len(contig):,} windows of {extent.path} hold no record. "
            + (
                "They count as invariant; if they were not sequenced, give what was with --bed."
                if invariant_kept
                else "They seem unsequenced, so only variable windows are kept, and θ is that of the"
                " sequenced part of one. Give what was sequenced with --bed, or keep all with --window."
            )
        )

    bases = loci.ends - loci.starts
    # Where most windows were not sequenced, a window's width says nothing of its callable bases.
    unknown = not extent.lengths[contig].all() if by_contig else not invariant_kept
    lengths: NDArray | None = None if unknown else bases
    spanned = min(bases.sum(), (extent.last - extent.first + 1)[extent.records > 0].sum())
    if total.fates[Fate.MONOMORPHIC] > total.variable and total.listed.sum() > max(spanned / 2, 100):
        notes.append(f"{extent.path} lists invariant sites too, so a locus's length is its usable records.")
        lengths = np.zeros_like(bases)
        lengths[loci.locator()(total.keys)] = total.callable
    elif total.variable > (lost := total.lost) > _NOTABLE_LOSS * total.variable:
        shorten = lengths is not None and total.variable >= _ENOUGH_SITES
        notes.append(
            f"{lost:,} of {total.variable:,} variable sites of {extent.path} are unusable, which lowers θ"
            f" by about the same share.{' The lengths of the loci are cut to match.' * shorten}"
        )
        lengths = np.round(bases * (1 - lost / total.variable), 4) if shorten else lengths

    # Ploidy can differ between contigs, so a locus without records takes its n from its own.
    n = np.zeros(len(extent.names), np.int64)
    np.maximum.at(n, total.keys >> CONTIG_SHIFT, total.n)
    n[n == 0] = total.n.max(initial=scan.copies)
    spectra = assemble(
        extent.path,
        loci,
        total,
        n=n[contig],
        lengths=lengths,
        folded=not scan.polarised,
        invariant_kept=invariant_kept,
    )
    # The model expects more singletons than doubletons. Loci, unlike sites, are independent.
    ones, twos = np.count_nonzero(spectra.counts[:, :1]), np.count_nonzero(spectra.counts[:, 1:2])
    if twos - ones > 3 * np.sqrt(ones + twos):
        notes.append(
            f"{ones:,} loci of {extent.path} have a singleton, but {twos:,} a doubleton. Rare alleles seem"
            " filtered out or undercalled, which biases θ, growth and β."
        )
    return spectra


def _polarised_scan(file: Source, options: Options, window: int | None, drop_samples: bool) -> _Scan:
    """Trust the header on whether records have the AA tag, and read again if it was wrong."""
    by_tag = not (options.folded or file.chosen.outgroup)
    polarise = (file.declares_ancestral or file.tagged) if by_tag else not options.folded
    scan = _scan(file, options, window, polarise, drop_samples)
    if by_tag and polarise != file.tagged:
        file.declares_ancestral = file.tagged
        scan = _scan(file, options, window, file.tagged, drop_samples)
    if by_tag and not file.tagged:
        options.notes.append("Neither an outgroup nor the AA tag gives the ancestral state, so the spectra are folded.")
    return scan


def _scan(file: Source, options: Options, window: int | None, polarise: bool, drop_samples: bool) -> _Scan:
    spans: dict[int, tuple[int, int, int]] = {}  # contig to records, first and last position

    def watched(runs: Iterator[Sites], bar: tqdm) -> Iterator[Sites]:
        for run in runs:
            contigs, opening, counts = np.unique(run.coordinate >> CONTIG_SHIFT, return_index=True, return_counts=True)
            outer = run.coordinate[[opening, opening + counts - 1]] & MAX_POSITION
            for contig, count, first, last in zip(contigs.tolist(), counts.tolist(), *outer.tolist(), strict=True):
                earlier, first, _ = spans.get(contig, (0, first, 0))
                spans[contig] = earlier + count, first, last
                if last - first > LONG_CONTIG and not (window or options.bed):
                    raise _LongContigError
            bar.update(len(run.coordinate))
            yield run

    def window_of(coordinates: NDArray[np.int64]) -> NDArray[np.int64]:
        offsets = (coordinates & MAX_POSITION) % ((window or MAX_POSITION) + options.spacing)
        return np.where(offsets < (window or MAX_POSITION), coordinates - offsets, -1)

    parts, loci = [], 0
    with (
        closing(file.runs()) as runs,
        tqdm(desc=file.path.name, unit=" records", leave=False, disable=not options.progress, delay=0.5) as bar,
    ):
        locate = options.bed.loci.locator() if options.bed else window_of
        for sites in _whole_loci(watched(runs, bar), locate, file):
            locus = locate(sites.coordinate)
            opens = np.diff(locus, prepend=-1) != 0
            keys = sites.coordinate[opens][np.cumsum(opens) - 1]
            sites = sites if file.splits_sites else sites._replace(coordinate=np.arange(len(keys)))
            parts.append(tally(sites, keys, polarise=polarise, drop_samples=drop_samples))
            loci += len(parts[-1].keys)
            require_size(loci, 1, str(file.path))

    total = Tally.join(parts)
    table = np.zeros((4, len(file.contigs)), np.int64)
    table[0, list(file.declared)] = list(file.declared.values())
    table[1:, list(spans)] = np.reshape(list(spans.values()), (-1, 3)).T
    declared = np.isin(np.arange(len(file.contigs)), list(file.declared))
    extent = Extent(file.path, list(file.contigs), declared, *table)
    total.fates[Fate.OUTSIDE] = extent.records.sum() - total.listed.sum()
    return _Scan(extent, total, polarise, file.copies)


def _whole_loci(
    runs: Iterator[Sites], locate: Callable[[NDArray[np.int64]], NDArray[np.int64]], file: Source
) -> Iterator[Sites]:
    """Regroup runs so that none splits a locus, leaving out the sites that no locus holds."""
    held = [Sites.none(len(file.chosen.ingroup))]
    open_locus = calls = 0
    for run in runs:
        locus = locate(run.coordinate)
        if locus.min() < 0:
            run, locus = run.take(np.flatnonzero(locus >= 0)), locus[locus >= 0]
            if not len(locus):
                continue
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
