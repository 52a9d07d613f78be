"""Alignments of DNA: one locus a file, unless cut."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.sites import MISSING, Fate, Sites, Tally, consensus, tally
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE, Spectra
from jaxsfs.io.bed import require_within
from jaxsfs.io.fasta import read_sequences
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


class _Counted(NamedTuple):
    spectra: Spectra
    tally: Tally


def read_alignments(paths: list[Path], options: Options) -> list[Spectra]:
    """Read each file as the contig that its name, less the extension, gives."""
    contigs = [stem(path) for path in paths]
    if bed := options.bed:
        if len(paths) == len(bed.contigs) == 1:
            contigs = list(bed.contigs)
        if unknown := sorted(bed.contigs.keys() - contigs):
            raise InputError(f"{bed.path} names {some(unknown)}, but the alignments are {some(contigs)}")
    if options.selection.outgroup is None and not options.folded:
        options.notes.append("No outgroup gives the ancestral state, so the spectra are folded.")

    def read(drop_samples: bool) -> list[_Counted]:
        files = tqdm(paths, "alignments", leave=False, disable=not options.progress, delay=0.5)
        return [_count(path, contig, options, drop_samples) for path, contig in zip(files, contigs, strict=True)]

    return [part.spectra for part in with_missing_rule(options, read, lambda parts: [p.tally for p in parts])]


def _count(path: Path, contig: str, options: Options, drop_samples: bool) -> _Counted:
    sequences = read_sequences(path)
    chosen = options.selection.choose(list(sequences), path)
    options.notes.extend(chosen.notes)
    rows = list(sequences.values())
    ingroup, length = [rows[i] for i in chosen.ingroup], len(rows[0])
    if not 2 <= len(ingroup) <= MAX_SAMPLE_SIZE:
        raise InputError(
            f"{path}: n must be from 2 to {MAX_SAMPLE_SIZE:,} sequences, not {len(ingroup):,}"
            + (f", in population {pop}" if (pop := options.selection.pop) else "")
            + "; choose some with --popmap and --pop" * (len(ingroup) > 1)
        )
    polarise = bool(chosen.outgroup) and not options.folded
    ancestral = consensus(np.stack([rows[i] for i in chosen.outgroup])) if polarise else ingroup[0]

    # Most columns are the same in every sequence, and add only to the length.
    notable = (ingroup[0] == MISSING) | (ancestral == MISSING)
    for row in ingroup[1:]:
        notable |= row != ingroup[0]
    loci, origin = _cut(path, contig, length, options)
    columns = np.flatnonzero(notable)
    locate = loci.locator()
    locus = locate(origin + columns)
    columns, keys = columns[locus >= 0], loci.starts[locus[locus >= 0]]

    step, lengths = _CELLS_AT_ONCE // len(ingroup), loci.ends - loci.starts
    cuts = np.unique(np.searchsorted(keys, keys[step::step]))
    parts = []
    for run, run_keys in zip(np.split(columns, cuts), np.split(keys, cuts), strict=True):
        if len(run) * len(ingroup) > MAX_CALLS_PER_LOCUS:
            raise InputError(
                f"{path}: a locus is past the limit of {MAX_CALLS_PER_LOCUS:,} bases in columns that vary"
                " or have gaps; cut it smaller with --window or --bed"
            )
        # Invariant columns without an ancestral state must go too, or θ per base would be too low.
        fate = np.where(polarise & (ancestral[run] == MISSING), Fate.UNPOLARISED, Fate.USED).astype(np.uint8)
        calls = np.stack([row[run] for row in ingroup])[None]
        sites = Sites(calls, run, ancestral[run], fate, np.zeros(len(run), bool))
        parts.append(
            tally(sites, run_keys, polarise=polarise, drop_samples=drop_samples, bases=lengths[locate(run_keys)])
        )
    total = Tally.join(parts)

    total.fates[Fate.OUTSIDE] = length - lengths.sum()
    total.fates[Fate.MONOMORPHIC] = 0
    lengths[locate(total.keys)] -= total.listed - total.callable
    n = np.full(len(lengths), len(ingroup))
    spectra = assemble(path, loci, total, n=n, lengths=lengths, folded=not polarise)
    return _Counted(spectra, total)


def _cut(path: Path, contig: str, length: int, options: Options) -> tuple[Loci, int]:
    """The alignment's loci, and the coordinate of its first column."""
    if bed := options.bed:
        number = bed.contigs.get(contig, len(bed.contigs))
        require_within(bed, np.where(np.arange(len(bed.contigs)) == number, length, 0), path)
        return bed.loci.select(bed.loci.starts >> CONTIG_SHIFT == number), number << CONTIG_SHIFT
    starts, ends = np.array([0]), np.array([length])
    if options.window:
        return windows(starts, ends, options.window, options.spacing, [contig], str(path)), 0
    return Loci(starts, ends, [contig]), 0
