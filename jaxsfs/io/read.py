"""Any supported input to spectra."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np

from jaxsfs._runtime.errors import InputError, located, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs.data.sites import Fate
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE, Spectra
from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.bed import read_bed
from jaxsfs.io.combine import combine, common_format
from jaxsfs.io.fasta import read_alignments
from jaxsfs.io.formats import Format, detect_format
from jaxsfs.io.haplotypes import read_haplotypes
from jaxsfs.io.loci import MAX_POSITION, Missing, Options
from jaxsfs.io.ms import read_ms
from jaxsfs.io.samples import Selection
from jaxsfs.io.single import read_dadi, read_plain
from jaxsfs.io.table import read_table
from jaxsfs.io.text import some, stem
from jaxsfs.io.trees import TreeFile
from jaxsfs.io.vcf import read_vcfs
from jaxsfs.io.vcf_records import VcfFile

_SEQUENCES = (Format.FASTA, Format.VCF, Format.TREES)
_SINGLE = (Format.DADI, Format.PLAIN)
FOUR_GAMETE = ("keep", "drop")


def read_spectra(
    inputs: PathLike | Sequence[PathLike],
    *,
    folded: bool = False,
    outgroup: str | None = None,
    popmap: PathLike | None = None,
    pop: str | None = None,
    window: int | None = None,
    spacing: int | None = None,
    bed: PathLike | None = None,
    missing: Missing = "auto",
    omit: int | Iterable[int] = (),
    variable_only: bool = False,
    four_gamete: str = "keep",
    linked: bool = False,
    n: int | None = None,
    progress: bool = False,
) -> Spectra:
    """Read spectra tables, ms output, FASTA alignments, VCFs or BCFs, tree sequences or tables of haplotypes.

    Parameters
    ----------
    inputs
        One file, or several of one format. Text may be gzipped.
    folded
        Count minor alleles even if the ancestral state is known. Without it, spectra are always folded.
    outgroup
        The sequence or sample whose allele is ancestral. It takes precedence over a VCF's AA tag.
    popmap, pop
        A file of samples and their populations, and the population to keep. A tree sequence names its own.
    window, spacing
        Cut loci of this many bases, and leave so many out between them.
    bed
        Cut one locus for each interval of this file.
    missing
        For a missing call, drop the site (``"sites"``), or give each locus a complete sub-sample (``"samples"``).
        ``"auto"`` drops sites unless that loses most of them.
    omit
        Classes to leave out, as in ``Spectra.omit``.
    variable_only
        Say that only variable loci were kept, so that the likelihood is conditional on that.
    four_gamete
        ``"keep"`` the loci that fail the four-gamete test, or ``"drop"`` them, which biases θ downwards.
    linked, n
        Take a file of one spectrum as one non-recombining locus, and give its sequences if the file does not.
    progress
        Show a bar on standard error.

    Returns
    -------
    Spectra
        Its ``dropped``, ``four_gamete_failures`` and ``notes`` say what was left out or decided.

    Raises
    ------
    InputError
        For a bad file, or an option that its format lacks: those from ``outgroup`` to ``missing`` need sequences.
    """
    paths = _paths(inputs)
    kind, notes = common_format(paths), list[str]()
    if four_gamete not in FOUR_GAMETE:
        raise InputError(f"--four-gamete must be {' or '.join(FOUR_GAMETE)}, not {four_gamete!r}")
    if kind is not Format.PLAIN:
        _refuse_options({"n": n}, "a spectrum in plain text", paths[0], kind)
    if kind in _SEQUENCES:
        options = _options(kind, folded, Selection(outgroup, popmap and Path(popmap), pop), window, spacing, bed)  # type: ignore[arg-type]
        if missing not in get_args(Missing):
            raise InputError(f"--missing must be auto, sites or samples, not {missing!r}")
        options = replace(options, missing=missing, progress=progress, notes=notes)
        notes += options.bed.notes if options.bed else []
        if kind is Format.FASTA:
            parts = read_alignments(paths, options)
        else:
            parts = read_vcfs(paths, options, TreeFile if kind is Format.TREES else VcfFile)
    else:
        given = {"outgroup": outgroup, "popmap": popmap, "window": window, "spacing": spacing, "bed": bed}
        given |= {"missing": None if missing == "auto" else missing, "pop": None if kind is Format.DADI else pop}
        _refuse_options(given, "alignments and VCFs", paths[0], kind)
        readers: dict[Format, Callable[[Path], Spectra]] = {
            Format.TABLE: partial(read_table, folded=folded),
            Format.MS: partial(read_ms, progress=progress),
            Format.HAPLOTYPES: read_haplotypes,
        }
        parts = list(map(readers.get(kind, lambda path: _one_locus(path, kind, linked, n, pop, folded)), paths))

    spectra = combine(parts, paths, notes)
    if spacing and (between := spectra.dropped.get(Fate.OUTSIDE.reason)):
        others = {reason: count for reason, count in spectra.dropped.items() if reason != Fate.OUTSIDE.reason}
        spectra = replace(spectra, dropped={"between blocks": between, **others})
    # An alignment can show that a locus is invariant; a VCF without a usable variant shows nothing.
    if not len(spectra) or (kind in (Format.VCF, Format.TREES) and not spectra.sites):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in spectra.dropped.items())
        raise InputError(
            f"no usable site in {some([str(path) for path in paths])}: "
            + (f"dropped {reasons}" if reasons else "there are no records")
        )
    spectra = (spectra.fold() if folded else spectra).omit(omit)
    spectra = _passing(spectra) if four_gamete == "drop" else spectra
    spectra = spectra.variable() if variable_only else spectra
    if not len(spectra):
        raise InputError("no locus is left once the invariant ones, or those that fail the four-gamete test, are out")
    return spectra


def read_unlinked(
    inputs: PathLike | Sequence[PathLike],
    *,
    n: int | None = None,
    pop: str | None = None,
    folded: bool = False,
    omit: int | Iterable[int] = (),
    **options: Any,
) -> Unlinked:
    """Read a genome-wide spectrum, from dadi's ``.fs`` or plain text, or pool any input of ``read_spectra``.

    ``n`` is the number of sequences, if plain text does not show it. ``pop`` picks one population of a joint
    spectrum, by name or by number from 1. Other ``options`` are those of ``read_spectra``.
    """
    paths = _paths(inputs)
    if (kind := common_format(paths)) not in _SINGLE:
        return Unlinked.pooling(read_spectra(paths, n=n, pop=pop, folded=folded, omit=omit, **options))
    if len(paths) > 1:
        raise InputError("give one genome-wide spectrum at a time")
    given = {
        name: value
        for name, value in options.items()
        if value is not False and value not in ("auto", "keep") and name != "progress"
    }
    _refuse_options({**given, **({"n": n} if kind is Format.DADI else {"pop": pop})}, "other inputs", paths[0], kind)
    spectrum = _single(paths[0], kind, n, pop, folded).omit(omit)
    note = "The sites count as unlinked, so the likelihood is the Poisson random field's, and θ is that of all of them."
    return replace(spectrum, notes=(*spectrum.notes, note))


def holds_unlinked_sites(path: PathLike) -> bool:
    """Whether the file's format says so by itself."""
    return detect_format(Path(path)) is Format.DADI


def _paths(inputs: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]


def _options(
    kind: Format, folded: bool, selection: Selection, window: int | None, spacing: int | None, bed: PathLike | None
) -> Options:
    if (selection.popmap is None) != (selection.pop is None) and (selection.popmap or kind is not Format.TREES):
        raise InputError("--popmap and --pop go together: the file of populations, and the one to keep")
    if window is not None and bed is not None:
        raise InputError("--window and --bed are two ways to cut loci; give one")
    if spacing is not None and window is None:
        raise InputError("--spacing is the gap between windows, so it needs --window")
    return Options(
        selection,
        folded,
        None if window is None else require_count("window", window, 1, MAX_POSITION),
        require_count("spacing", spacing or 0, 0, MAX_POSITION),
        None if bed is None else read_bed(Path(bed)),
    )


def _refuse_options(given: Mapping[str, object], suited: str, path: Path, kind: Format) -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} applies to {suited}, but {path} is {kind.value}")


def _single(path: Path, kind: Format, n: int | None, pop: str | None, folded: bool) -> Unlinked:
    n = None if n is None else require_count("n", n, 2, MAX_SAMPLE_SIZE)
    spectrum = read_dadi(path, pop) if kind is Format.DADI else read_plain(path, n, folded)
    return spectrum.fold() if folded else spectrum


def _one_locus(path: Path, kind: Format, linked: bool, n: int | None, pop: str | None, folded: bool) -> Spectra:
    if not linked:
        raise InputError(
            f"{path} is {kind.value}, and a genome-wide spectrum is not the spectrum of one locus. If its sites are"
            " unlinked, fit it with --unlinked (read_unlinked in Python). If they share one genealogy, as in"
            " mitochondria or a clonal species, pass --linked"
        )
    spectrum = _single(path, kind, n, pop, folded)
    with located(str(path)):
        locus = Spectra.from_counts(spectrum.counts, n=spectrum.n, folded=spectrum.folded, names=[stem(path)])
    return replace(locus, notes=spectrum.notes).omit(spectrum.omitted)


def _passing(spectra: Spectra) -> Spectra:
    failed = np.isin(spectra.names, spectra.four_gamete_failures)
    if not failed.any():
        return spectra
    note = (
        f"Left out {failed.sum():,} loci that fail the four-gamete test. Those that pass have fewer sites, and may"
        " still have recombined, so the estimates are biased."
    )
    dropped = {**spectra.dropped, "four-gamete test": int(spectra.counts[failed].sum())}
    return replace(spectra[~failed], dropped=dropped, notes=(*spectra.notes, note))
