"""Tell an input's format from its content."""

import re
from enum import Enum
from pathlib import Path

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.single import dadi_shape
from jaxsfs.io.table import header_separator
from jaxsfs.io.text import number_fields, open_text
from jaxsfs.io.trees import MAGIC

_HEAD = 1 << 16


class Format(Enum):
    """The formats, by their names in messages."""

    TABLE = "a spectra table"
    MS = "ms output"
    FASTA = "a FASTA alignment"
    VCF = "a VCF"
    TREES = "a tree sequence"
    HAPLOTYPES = "a table of haplotypes"
    DADI = "a dadi spectrum"
    PLAIN = "a single spectrum"


def detect_format(path: Path) -> Format:
    """Go by the first line that only one format has, so that titles and file names do not matter."""
    with open_text(path, errors="replace") as text:
        if text.buffer.peek(len(MAGIC)).startswith(MAGIC):  # type: ignore[attr-defined]
            return Format.TREES
        head = text.read(_HEAD)
    lines = [line.strip() for line in head.split("\n") if line.strip()]
    for line in lines:
        if line.lower().startswith(("##fileformat=vcf", "#chrom")):
            return Format.VCF
        if line.startswith(">"):
            return Format.FASTA
        if line.lower().startswith("segsites") or re.fullmatch(r"//[\s\d.e+-]*", line):
            return Format.MS
        if header_separator(line):
            return Format.TABLE
    if not lines:
        raise InputError(f"{path} is empty")
    if "\0" in head:
        raise InputError(f"{path} is not UTF-8 text; save a table as CSV in UTF-8, or convert a BCF to VCF")
    if dadi_shape([line for line in lines if not line.startswith("#")]):
        return Format.DADI
    rows = [fields for fields, _ in map(number_fields, lines) if fields]
    if len(rows) > 1 and len(rows[0]) > 2 and set(rows[0][:-1]) <= {"0", "1"}:
        return Format.HAPLOTYPES
    if rows and (len(rows) == 1 or len(rows[0]) <= 2) and path.suffix.lower() != ".fs":
        return Format.PLAIN
    raise InputError(
        f"{path}, line 1: not a spectra table (header locus,n,S1,...), ms output, a FASTA alignment, a VCF,"
        " a tree sequence, a table of haplotypes or a single spectrum"
    )
