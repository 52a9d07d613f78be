"""Tell an input's format from its content."""

import re
from enum import Enum
from pathlib import Path

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.alignments.nexus import opens_nexus
from jaxsfs.io.alignments.phylip import opens_phylip
from jaxsfs.io.spectra.angsd import is_realsfs
from jaxsfs.io.spectra.dadi import dadi_shape
from jaxsfs.io.spectra.fastsimcoal import opens_obs
from jaxsfs.io.spectra.number_rows import find_rows, uncommented
from jaxsfs.io.spectra.stairway import opens_blueprint
from jaxsfs.io.spectra.table import header_separator
from jaxsfs.io.text import Line, fault, not_text, opening_lines, starts_with
from jaxsfs.io.vcf import bcf, trees
from jaxsfs.io.vcf.source import opens_vcf


class Format(Enum):
    """The formats, by their names in messages."""

    TABLE = "a spectra table"
    MS = "ms output"
    ALIGNMENT = "an alignment"
    VCF = "a VCF"
    TREES = "a tree sequence"
    HAPLOTYPES = "a table of haplotypes"
    DADI = "a dadi spectrum"
    OBS = "a fastsimcoal2 spectrum"
    REALSFS = "a realSFS spectrum"
    BLUEPRINT = "a Stairway Plot blueprint"
    PLAIN = "a single spectrum"


def detect_format(path: Path) -> Format:
    """Go by the first line that only one format has, so that titles and file names do not matter."""
    if starts_with(path, trees.MAGIC):
        return Format.TREES
    if starts_with(path, bcf.MAGIC):
        return Format.VCF
    lines = opening_lines(path)
    for _, line in lines:
        if "\0" in line:
            raise not_text(path)
        if opens_vcf(line := line.strip()):
            return Format.VCF
        if line.startswith(">") or opens_nexus(line):
            return Format.ALIGNMENT
        if line.lower().startswith("segsites") or re.fullmatch(r"//[\s\d.e+-]*", line):
            return Format.MS
        if opens_obs(line):
            return Format.OBS
        if opens_blueprint(line):
            return Format.BLUEPRINT
        if header_separator(line):
            return Format.TABLE
    if opens_phylip(lines):
        return Format.ALIGNMENT
    if not any(line.strip() for _, line in lines):
        raise InputError(f"{path} is empty")
    return _format_of_numbers(path, list(uncommented(lines)))


def _format_of_numbers(path: Path, lines: list[Line]) -> Format:
    if dadi_shape([line for _, line in lines[:2]]):
        return Format.DADI
    _, rows = find_rows(lines)
    if rows and path.suffix.lower() != ".fs" and is_realsfs(path, rows[0]):
        return Format.REALSFS
    if len(rows) > 1 and len(rows[0].cells) > 2:
        # One sound row is enough, so that the reader can name the fault in another.
        sites = (set(row.cells[:-1]) for row in rows[:2])
        if any(own and all(re.fullmatch(r"[01]([.,]0*)?(e[-+]?0+)?", x, re.IGNORECASE) for x in own) for own in sites):
            return Format.HAPLOTYPES
    elif rows and path.suffix.lower() != ".fs":
        return Format.PLAIN
    raise fault(
        path,
        rows[0].line if rows else 1,
        "not a spectra table (header locus,n,S1,...), ms output, an alignment, a VCF, a tree sequence,"
        " a table of haplotypes or a single spectrum",
    )
