"""Any supported input to spectra."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs.data.spectra import Spectra, require_size
from jaxsfs.io.bed import read_bed
from jaxsfs.io.fasta import read_alignments
from jaxsfs.io.formats import Format, detect_format
from jaxsfs.io.loci import MAX_POSITION, Missing, Options
from jaxsfs.io.ms import read_ms
from jaxsfs.io.samples import Selection
from jaxsfs.io.table import read_table
from jaxsfs.io.text import some, stem
from jaxsfs.io.vcf import read_vcfs


def read_spectra(
    inputs: PathLike | Sequence[PathLike],
    *,
    folded: bool = False,
    outgroup: str | None = None,
    popmap: PathLike | None = None,
    pop: str | None = None,
    window: int | None = None,
    bed: PathLike | None = None,
    missing: Missing = "auto",
    progress: bool = False,
) -> Spectra:
    """Read spectra tables, ms output, FASTA alignments or VCFs, gzipped or not.

    Parameters
    ----------
    inputs
        One file, or several of one format.
    folded
        Count minor alleles even if the ancestral state is known. Without it, spectra are always folded.
    outgroup
        The sequence or sample whose allele is ancestral. It takes precedence over a VCF's AA tag.
    popmap, pop
        A file of samples and their populations, and the population to keep.
    window
        Cut loci of this many bases.
    bed
        Cut one locus for each interval of this file.
    missing
        For a missing call, drop the site (``"sites"``), or the sample from that locus (``"samples"``).
        ``"auto"`` drops sites unless that loses most of them.
    progress
        Show a bar on standard error.

    Returns
    -------
    Spectra
        Its ``dropped``, ``four_gamete_failures`` and ``notes`` say what was left out or decided.

    Raises
    ------
    InputError
        For a bad file, or an option that its format lacks: those from ``outgroup`` to ``missing`` need an
        alignment or a VCF.
    """
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    kind = _common_format(paths)
    notes: list[str] = []
    if kind in (Format.TABLE, Format.MS):
        given = {"outgroup": outgroup, "popmap": popmap, "pop": pop, "window": window, "bed": bed}
        for name, value in {**given, "missing": None if missing == "auto" else missing}.items():
            if value is not None:
                raise InputError(f"--{name} applies to alignments and VCFs, but {paths[0]} is {kind.value}")
        parts = [read_ms(p, progress=progress) if kind is Format.MS else read_table(p, folded=folded) for p in paths]
    else:
        if (popmap is None) != (pop is None):
            raise InputError("--popmap and --pop go together: the file of populations, and the one to keep")
        if window is not None and bed is not None:
            raise InputError("--window and --bed are two ways to cut loci; give one")
        if missing not in get_args(Missing):
            raise InputError(f"--missing must be auto, sites or samples, not {missing!r}")
        options = Options(
            Selection(outgroup, None if popmap is None else Path(popmap), pop),
            folded,
            None if window is None else require_count("window", window, 1, MAX_POSITION),
            None if bed is None else read_bed(Path(bed)),
            missing,
            progress,
            notes,
        )
        notes += options.bed.notes if options.bed else []
        parts = (read_vcfs if kind is Format.VCF else read_alignments)(paths, options)

    spectra = _combine(parts, paths, notes)
    # An alignment can show that a locus is invariant; a VCF without a usable variant shows nothing.
    if not len(spectra) or (kind is Format.VCF and not spectra.sites):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in spectra.dropped.items())
        raise InputError(
            f"no usable site in {some([str(path) for path in paths])}: "
            + (f"dropped {reasons}" if reasons else "there are no records")
        )
    return spectra.fold() if folded else spectra


def _common_format(paths: list[Path]) -> Format:
    if not paths:
        raise InputError("no input file was given")
    formats = [detect_format(path) for path in paths]
    seen = set()
    for path, kind in zip(paths, formats, strict=True):
        if kind is not formats[0]:
            raise InputError(f"inputs must share a format: {paths[0]} is {formats[0].value}, {path} is {kind.value}")
        if path.resolve() in seen:
            raise InputError(f"{path} is given twice, so its loci would count twice")
        seen.add(path.resolve())
    return formats[0]


def _combine(parts: list[Spectra], paths: list[Path], notes: list[str]) -> Spectra:
    if len(parts) > 1:
        require_size(sum(map(len, parts)), max(part.counts.shape[1] for part in parts), "the inputs together")
        by_lengths = {part.lengths is None: path for part, path in zip(parts, paths, strict=True) if len(part)}
        if len(by_lengths) > 1:
            raise InputError(f"{by_lengths[False]} gives the lengths of its loci, but {by_lengths[True]} does not")
        if len({part.invariant_kept for part in parts}) > 1:
            notes.append("Some inputs lack their invariant loci, so those of the others are left out too.")
        if max(Counter(name for part in parts for name in set(part.names)).values(), default=0) > 1:
            stems = [stem(path) for path in paths]
            labels = stems if len(set(stems)) == len(stems) else [str(path) for path in paths]
            parts = [_prefixed(part, label) for part, label in zip(parts, labels, strict=True)]
    spectra = Spectra.concatenate(parts)
    return replace(spectra, notes=tuple(dict.fromkeys([*notes, *spectra.notes])))


def _prefixed(spectra: Spectra, label: str) -> Spectra:
    return replace(
        spectra,
        names=[f"{label}/{name}" for name in spectra.names],
        four_gamete_failures=[f"{label}/{name}" for name in spectra.four_gamete_failures],
    )
