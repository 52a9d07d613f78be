"""The reader of each format that has no coordinates to cut by, and the options that each format takes."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from jaxsfs._runtime.errors import InputError, located, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE, Spectra
from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.formats import Format, detect_format
from jaxsfs.io.haplotypes import read_haplotypes
from jaxsfs.io.ms import read_ms
from jaxsfs.io.spectra.angsd import read_realsfs
from jaxsfs.io.spectra.dadi import read_dadi
from jaxsfs.io.spectra.fastsimcoal import read_obs
from jaxsfs.io.spectra.joint import Request
from jaxsfs.io.spectra.single import read_plain
from jaxsfs.io.spectra.stairway import read_blueprint
from jaxsfs.io.spectra.table import read_table
from jaxsfs.io.text import stem

SEQUENCES = (Format.ALIGNMENT, Format.VCF, Format.TREES)
SINGLE = {
    Format.DADI: read_dadi,
    Format.OBS: read_obs,
    Format.REALSFS: read_realsfs,
    Format.BLUEPRINT: read_blueprint,
    Format.PLAIN: read_plain,
}
_WITH_N = (Format.PLAIN, Format.OBS, Format.REALSFS)
_WITH_POPULATIONS = (*SEQUENCES, Format.MS, Format.DADI, Format.OBS)


def holds_unlinked_sites(path: PathLike) -> bool:
    """Whether the file's format says so by itself."""
    return detect_format(Path(path)) in SINGLE.keys() - {Format.PLAIN}


def refuse_options(given: Mapping[str, object], suited: str, path: Path, kind: Format) -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} applies to {suited}, but {path} is {kind.value}")


def check_n_and_pop(path: Path, kind: Format, n: int | None, pop: str | None) -> None:
    """Refuse either option where the format has no use for it."""
    if kind not in _WITH_N:
        refuse_options({"n": n}, "a spectrum in plain text", path, kind)
    if kind not in _WITH_POPULATIONS:
        refuse_options({"pop": pop}, "inputs that can hold several populations", path, kind)


def read_loci(
    path: Path, kind: Format, *, n: int | None, pop: str | None, folded: bool, linked: bool, progress: bool
) -> Spectra:
    """Read a file of any format outside ``SEQUENCES``."""
    if kind is Format.TABLE:
        return read_table(path, folded=folded)
    if kind is Format.MS:
        return read_ms(path, pop=pop, progress=progress)
    if kind is Format.HAPLOTYPES:
        return read_haplotypes(path)
    if not linked:
        raise InputError(
            f"{path} is {kind.value}, and a genome-wide spectrum is not the spectrum of one locus. If its sites are"
            " unlinked, fit it with --unlinked (read_unlinked in Python). If they share one genealogy, as in"
            " mitochondria or a clonal species, pass --linked"
        )
    spectrum = read_single(path, kind, n=n, pop=pop, folded=folded, linked=True)
    with located(str(path)):
        locus = Spectra.from_counts(
            spectrum.counts, n=spectrum.n, folded=spectrum.folded, names=[stem(path)], lengths=spectrum.length
        )
    return replace(locus, notes=spectrum.notes).omit(spectrum.omitted)


def read_single(
    path: Path, kind: Format, *, n: int | None, pop: str | None, folded: bool, linked: bool = False
) -> Unlinked:
    """Read a file of a format in ``SINGLE``."""
    n = None if n is None else require_count("n", n, 2, MAX_SAMPLE_SIZE)
    spectrum = SINGLE[kind](path, Request(n, pop, folded, linked))
    return spectrum.fold() if folded else spectrum
