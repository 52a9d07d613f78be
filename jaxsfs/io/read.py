"""Any supported input to spectra."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs.data.omission import checked_classes
from jaxsfs.data.sites import Fate
from jaxsfs.data.spectra import LEAST_BLOCKS, MAX_SAMPLE_SIZE, Spectra
from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.alignments.read import read_alignments
from jaxsfs.io.audit.rare_alleles import without_emptied_classes
from jaxsfs.io.bed import read_bed, read_mask
from jaxsfs.io.combine import combine, common_format
from jaxsfs.io.formats import Format
from jaxsfs.io.lengths import require_length, with_total_length
from jaxsfs.io.loci import MAX_POSITION, Missing, Options
from jaxsfs.io.readers import SEQUENCES, SINGLE, check_n_and_pop, read_loci, read_single, refuse_options
from jaxsfs.io.samples import Selection
from jaxsfs.io.text import some
from jaxsfs.io.vcf.read import read_vcfs
from jaxsfs.io.vcf.records import VcfFile
from jaxsfs.io.vcf.trees import TreeFile

FOUR_GAMETE = ("keep", "drop")
_MOST_PIECES, _SITES_IN_A_PIECE = 100, 20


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
    mask: PathLike | None = None,
    total_length: float | None = None,
    unthinned: int | None = None,
    missing: Missing = "auto",
    audit: bool = True,
    omit: int | Iterable[int] = (),
    variable_only: bool = False,
    four_gamete: str = "keep",
    linked: bool = False,
    n: int | None = None,
    progress: bool = False,
) -> Spectra:
    """Read spectra tables, ms output, alignments, VCFs or BCFs, tree sequences or tables of haplotypes.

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
    mask, total_length
        What was sequenced: a BED file of the stretches, or the sum of their bases if only that is known.
    unthinned
        With ``total_length``, for a VCF whose SNPs were thinned: how many there were before.
    missing
        For a missing call, drop the site (``"sites"``), or give each locus a complete sub-sample (``"samples"``).
        ``"auto"`` drops sites unless that loses most of them.
    audit
        Look for inbreeding, filtered rare alleles, sex chromosomes, thinning, tags and gaps, and allow for them.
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
    check_n_and_pop(paths[0], kind, n, pop)
    require_length(total_length)
    if unthinned is not None and (total_length is None or kind is not Format.VCF):
        raise InputError("--unthinned applies to a VCF, and needs --total-length")
    unthinned = None if unthinned is None else require_count("unthinned", unthinned, 1, MAX_POSITION)
    omit = checked_classes(omit, (), MAX_SAMPLE_SIZE)
    if kind in SEQUENCES:
        selection = Selection(outgroup, None if popmap is None else Path(popmap), pop)
        options = _options(kind, folded, selection, window, spacing, bed, mask)
        if missing not in get_args(Missing):
            raise InputError(f"--missing must be auto, sites or samples, not {missing!r}")
        options = replace(options, total_length=total_length, unthinned=unthinned, omitted=omit, audit=audit)
        options = replace(options, missing=missing, progress=progress, notes=notes)
        notes += [note for own in (options.bed, options.mask) if own for note in own.notes]
        if kind is Format.ALIGNMENT:
            parts = read_alignments(paths, options)
        else:
            parts = read_vcfs(paths, options, TreeFile if kind is Format.TREES else VcfFile)
    else:
        given = {"outgroup": outgroup, "popmap": popmap, "window": window, "spacing": spacing, "bed": bed}
        given |= {"mask": mask, "missing": None if missing == "auto" else missing}
        refuse_options(given, "alignments and VCFs", paths[0], kind)
        parts = [read_loci(path, kind, n=n, pop=pop, folded=folded, linked=linked, progress=progress) for path in paths]

    spectra = combine(parts, paths, notes)
    if bed is None:
        names = {Fate.OUTSIDE.reason: "between blocks" if spacing else "outside the tags"}
        spectra = replace(spectra, dropped={names.get(reason, reason): k for reason, k in spectra.dropped.items()})
    # An alignment can show that a locus is invariant; a VCF without a usable variant shows nothing.
    if not len(spectra) or (kind in (Format.VCF, Format.TREES) and not spectra.sites):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in spectra.dropped.items())
        raise InputError(
            f"no usable site in {some([str(path) for path in paths])}: "
            + (f"dropped {reasons}" if reasons else "there are no records")
        )
    if kind is Format.ALIGNMENT and len(paths) == 1:  # most often of mitochondria or a clonal species
        spectra = replace(spectra, ploidy=spectra.ploidy or 1)
    if total_length is not None and kind not in (Format.VCF, Format.TREES):
        spectra = with_total_length(spectra.variable() if variable_only else spectra, total_length)
    spectra = (spectra.fold() if folded else spectra).omit(omit)
    spectra = _passing(spectra) if four_gamete == "drop" else spectra
    spectra = spectra.variable() if variable_only else spectra
    if not len(spectra):
        raise InputError("no locus is left once the invariant ones, or those that fail the four-gamete test, are out")
    if kind in SEQUENCES and (size := _piece_size(spectra, window)):
        shared: dict[str, Any] = {
            "folded": folded,
            "outgroup": outgroup,
            "popmap": popmap,
            "pop": pop,
            "missing": missing,
        }
        shared |= {"mask": mask or bed, "total_length": total_length, "audit": audit, "omit": omit}
        pieces = read_spectra(paths, window=size, **shared)
        if spacing and (places := pieces.coordinates) and spectra.coordinates:
            pieces = pieces[places.overlaps(spectra.coordinates).max(axis=1) >= (places.ends - places.starts) / 2]
        spectra = replace(spectra, pieces=pieces if pieces.lengths is not None and len(pieces) else None)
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
    """Read a genome-wide spectrum, or pool any input of ``read_spectra``.

    The file is dadi's, fastsimcoal2's, ANGSD's, a Stairway Plot blueprint, or plain text.

    ``n`` is the number of sequences, if plain text does not show it. ``pop`` picks one population of a joint
    spectrum, by name or by number from 1. Other ``options`` are those of ``read_spectra``.
    """
    paths = _paths(inputs)
    if (kind := common_format(paths)) not in SINGLE:
        return Unlinked.pooling(read_spectra(paths, n=n, pop=pop, folded=folded, omit=omit, **options))
    if len(paths) > 1:
        raise InputError("give one genome-wide spectrum at a time")
    total_length = require_length(options.pop("total_length", None))
    given = {
        name: value
        for name, value in options.items()
        if value is not False and value not in ("auto", "keep") and name not in ("progress", "audit")
    }
    refuse_options(given, "other inputs", paths[0], kind)
    check_n_and_pop(paths[0], kind, n, pop)
    spectrum = read_single(paths[0], kind, n=n, pop=pop, folded=folded).omit(omit)
    spectrum = without_emptied_classes(spectrum) if options.get("audit", True) else spectrum
    if total_length is not None:
        spectrum = replace(spectrum, length=with_total_length(spectrum.as_row(), total_length).callable_bases)
    note = "The sites count as unlinked, so the likelihood is the Poisson random field's, and θ is that of all of them."
    return replace(spectrum, notes=(*spectrum.notes, note))


def _piece_size(spectra: Spectra, window: int | None) -> int:
    """The bases in a window that would cut a few recombining loci into enough blocks for a variance, or 0."""
    if len(spectra) >= LEAST_BLOCKS or not spectra.four_gamete_failures or spectra.callable_bases is None:
        return 0
    size = int(spectra.callable_bases / np.clip(spectra.sites / _SITES_IN_A_PIECE, LEAST_BLOCKS, _MOST_PIECES))
    return size if 2 * size <= (window or MAX_POSITION) else 0


def _paths(inputs: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]


def _options(
    kind: Format,
    folded: bool,
    selection: Selection,
    window: int | None,
    spacing: int | None,
    bed: PathLike | None,
    mask: PathLike | None,
) -> Options:
    if (selection.popmap is None) != (selection.pop is None) and (selection.popmap or kind is not Format.TREES):
        raise InputError("--popmap and --pop go together: the file of populations, and the one to keep")
    if window is not None and bed is not None:
        raise InputError("--window and --bed are two ways to cut loci; give one")
    if spacing is not None and window is None:
        raise InputError("--spacing is the gap between windows, so it needs --window")
    loci = None if bed is None else read_bed(Path(bed), {})
    sequenced = None if mask is None else read_mask(Path(mask), loci.contigs if loci else {})
    # Between the blocks of a BED12 line lie introns, which are in the locus but not in its length.
    if loci and (loci.blocks.ends - loci.blocks.starts).sum() < (loci.loci.ends - loci.loci.starts).sum():
        sequenced = sequenced._replace(blocks=sequenced.blocks.within(loci.blocks)) if sequenced else loci
    return Options(
        selection,
        folded,
        None if window is None else require_count("window", window, 1, MAX_POSITION),
        require_count("spacing", spacing or 0, 0, MAX_POSITION),
        loci,
        sequenced,
    )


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
