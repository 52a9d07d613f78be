"""Alignments of DNA to spectra: one locus a file, unless cut."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.sites import MISSING, Fate, Sites, Tally, consensus, tally
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE, Spectra
from jaxsfs.io.alignments.heterozygotes import Copies, Evidence
from jaxsfs.io.alignments.sequences import read_genotypes
from jaxsfs.io.bases import FIRST_HETEROZYGOTE, single_bases
from jaxsfs.io.bed import require_within
from jaxsfs.io.loci import (
    CONTIG_SHIFT,
    MAX_CALLS_PER_LOCUS,
    Loci,
    Options,
    assemble,
    windows,
    with_missing_rule,
)
from jaxsfs.io.text import some, stem

_CELLS_AT_ONCE = 1 << 22
_BASES_KEPT_IN_MEMORY = 1 << 28
# An alignment of SNPs: of so many columns or more, at least this share vary.
_MANY_COLUMNS, _SNP_SHARE = 100, 0.9


class _Alignment(NamedTuple):
    """A file's chosen sequences.

    ``ancestral`` is None for folded spectra. The ``notable`` columns vary or lack a base; the rest only add to the
    length. ``variable`` counts the columns that vary among all the file's sequences.
    """

    path: Path
    names: list[str]
    rows: list[NDArray[np.int8]]
    ancestral: NDArray[np.int8] | None
    notable: NDArray[np.intp]
    variable: int

    @property
    def length(self) -> int:
        return len(self.rows[0])


class _Counted(NamedTuple):
    """``shortest`` names the sequence with the fewest bases, if short ones had to be left out."""

    spectra: Spectra
    tally: Tally
    shortest: str | None


def read_alignments(paths: list[Path], options: Options) -> list[Spectra]:
    """Read each file as the contig that its name, less the extension, gives."""
    contigs = [stem(path) for path in paths]
    if bed := options.bed or options.mask:
        if len(paths) == len(bed.contigs) == 1:
            contigs = list(bed.contigs)
        # A mask may cover more than the files do.
        unknown = sorted(bed.contigs.keys() - contigs)
        if unknown and (options.bed or len(unknown) == len(bed.contigs)):
            raise InputError(f"{bed.path} names {some(unknown)}, but the alignments are {some(contigs)}")
    if options.selection.outgroup is None and not options.folded:
        options.notes.append("No outgroup gives the ancestral state, so the spectra are folded.")
    kept: dict[Path, _Alignment] = {}

    def alignments() -> Iterator[_Alignment]:
        for path in tqdm(paths, "alignments", leave=False, disable=not options.progress, delay=0.5):
            yield kept.get(path) or _load(path, options)

    # One locus may have no heterozygote, so the files decide together what a sequence stands for.
    evidence, bases, variable = Evidence(), 0, 0
    for alignment in alignments():
        evidence.add(alignment.names, alignment.rows, alignment.notable)
        variable += alignment.variable
        if (bases := bases + len(alignment.rows) * alignment.length) <= _BASES_KEPT_IN_MEMORY:
            kept[alignment.path] = alignment
    copies = evidence.copies()
    options.notes.extend(evidence.notes())

    def read(drop_samples: bool) -> list[_Counted]:
        return [_count(*file, copies, options, drop_samples) for file in zip(alignments(), contigs, strict=True)]

    parts = with_missing_rule(options, read, lambda parts: [part.tally for part in parts])
    if short := [f"{part.shortest} in {path}" for part, path in zip(parts, paths, strict=True) if part.shortest]:
        options.notes.append(
            "Left out short sequences where they would have cost an alignment most of its columns; --missing sites"
            f" keeps them. The shortest: {some(short)}."
        )
    spectra = [replace(part.spectra, ploidy=None if copies is Copies.HAPLOID else 2) for part in parts]
    if evidence.columns < _MANY_COLUMNS or variable < _SNP_SHARE * evidence.columns:
        return spectra
    options.notes.append(
        f"{variable:,} of {evidence.columns:,} columns vary, so the alignment holds only SNPs, and does not show how"
        " many bases were sequenced."
    )
    return [replace(part, lengths=None, length_source="unknown") for part in spectra]


def _load(path: Path, options: Options) -> _Alignment:
    sequences = read_genotypes(path)
    names, rows = list(sequences), list(sequences.values())
    chosen = options.selection.choose(names, path)
    options.notes.extend(chosen.notes)
    ingroup, ancestral = [rows[i] for i in chosen.ingroup], None
    notable = (ingroup[0] == MISSING) | (ingroup[0] >= FIRST_HETEROZYGOTE)
    for row in ingroup[1:]:
        notable |= row != ingroup[0]
    if chosen.outgroup and not options.folded:
        ancestral = consensus(single_bases(np.stack([rows[i] for i in chosen.outgroup])))
        notable |= ancestral == MISSING
    # Read as unsigned, a missing base sorts last.
    lowest, highest = rows[0].view(np.uint8).copy(), rows[0].copy()
    for row in rows[1:]:
        np.minimum(lowest, row.view(np.uint8), out=lowest)
        np.maximum(highest, row, out=highest)
    variable = np.count_nonzero((lowest.view(np.int8) < highest) | (highest >= FIRST_HETEROZYGOTE))
    names = [names[i] for i in chosen.ingroup]
    return _Alignment(path, names, ingroup, ancestral, np.flatnonzero(notable), int(variable))


def _count(alignment: _Alignment, contig: str, copies: Copies, options: Options, drop_samples: bool) -> _Counted:
    path, _, rows, ancestral, columns, _ = alignment
    n, polarise = copies.counted * len(rows), ancestral is not None
    if not 2 <= n <= MAX_SAMPLE_SIZE:
        raise InputError(
            f"{path}: n must be from 2 to {MAX_SAMPLE_SIZE:,} sequences, not {n:,}"
            + " (two for each diploid)" * (n > len(rows))
            + (f", in population {pop}" if (pop := options.selection.pop) else "")
            + "; choose some with --popmap and --pop" * (n > 1)
        )
    shortest = _costly_sequence(alignment) if options.missing == "auto" and not drop_samples else None
    drop_samples = drop_samples or shortest is not None
    loci, origin = _cut(path, contig, alignment.length, options)
    locate = loci.locator()
    locus = locate(origin + columns)
    wanted, lengths, widths = locus >= 0, loci.ends - loci.starts, np.sum(loci.ends - loci.starts)
    if options.mask:
        wanted &= options.mask.blocks.holds(origin + columns)
        lengths = options.mask.blocks.bases_in(loci.starts, loci.ends)
    columns, keys = columns[wanted], loci.starts[locus[wanted]]

    step = _CELLS_AT_ONCE // n
    cuts = np.unique(np.searchsorted(keys, keys[step::step]))
    parts = []
    for run, run_keys in zip(np.split(columns, cuts), np.split(keys, cuts), strict=True):
        if len(run) * n > MAX_CALLS_PER_LOCUS:
            raise InputError(
                f"{path}: a locus is past the limit of {MAX_CALLS_PER_LOCUS:,} bases in columns that vary"
                " or have gaps; cut it smaller with --window or --bed"
            )
        calls = copies.calls(np.stack([row[run] for row in rows]), run)
        states = calls[0, 0] if ancestral is None else ancestral[run]
        # Invariant columns without an ancestral state must go too, or θ per base would be too low.
        fate = np.where(polarise & (states == MISSING), Fate.UNPOLARISED, Fate.USED).astype(np.uint8)
        ones = np.ones(len(run), np.int64)
        sites = Sites(calls, run, states, fate, (calls[0] != calls[-1]).any(0), ones > 0, ones)
        parts.append(
            tally(sites, run_keys, polarise=polarise, drop_samples=drop_samples, bases=lengths[locate(run_keys)])
        )
    total = Tally.join(parts)

    total.fates[[Fate.OUTSIDE, Fate.UNMASKED]] = alignment.length - widths, widths - lengths.sum()
    total.fates[Fate.MONOMORPHIC] = 0
    lengths[locate(total.keys)] -= total.listed - total.callable
    contigs, sizes = [contig] * ((origin >> CONTIG_SHIFT) + 1), np.full(len(lengths), n)
    spectra = assemble(path, loci, total, contigs=contigs, n=sizes, lengths=lengths, folded=not polarise)
    return _Counted(spectra, total, shortest if (spectra.n < n).any() else None)


def _costly_sequence(alignment: _Alignment) -> str | None:
    """The shortest one, if a minority of sequences leaves most columns incomplete."""
    gaps, sizes = np.zeros(len(alignment.notable), np.int16), []
    for row in alignment.rows:
        gaps += (lacks := row[alignment.notable] == MISSING)
        sizes.append(-np.count_nonzero(lacks))
    complete = alignment.length - np.count_nonzero(gaps)
    covered = alignment.length - np.count_nonzero(2 * gaps > len(alignment.rows))
    return alignment.names[np.argmin(sizes)] if 2 * complete < covered else None


def _cut(path: Path, contig: str, length: int, options: Options) -> tuple[Loci, int]:
    """The alignment's loci, and the coordinate of its first column."""
    numbers = regions.contigs if (regions := options.mask or options.bed) else {}
    number = numbers.get(contig, len(numbers))
    origin = number << CONTIG_SHIFT
    for bed in filter(None, (options.bed, options.mask)):
        require_within(bed, np.where(np.arange(len(numbers)) == number, length, 0), path)
    if options.bed:
        return options.bed.loci.select(options.bed.loci.starts >> CONTIG_SHIFT == number), origin
    starts, ends = np.array([origin]), np.array([origin + length])
    if options.window:
        return windows(starts, ends, options.window, options.spacing, [contig] * (number + 1), str(path)), origin
    return Loci(starts, ends, [contig]), origin
