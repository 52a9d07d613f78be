"""Tell an input's format from its content."""

import math
import re
from enum import Enum
from itertools import takewhile
from pathlib import Path

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.table import header_separator
from jaxsfs.io.text import open_text

_HEAD = 1 << 16
_NOT_ONE_LOCUS = (
    "a genome-wide spectrum sums over many genealogies, so it is not the spectrum of one locus, which this"
    " likelihood needs. Give the VCF or the alignments that it came from"
)


class Format(Enum):
    """The formats, by their names in messages."""

    TABLE = "a spectra table"
    MS = "ms output"
    FASTA = "a FASTA alignment"
    VCF = "a VCF"


def detect_format(path: Path) -> Format:
    """Go by the first line that only one format has, so that titles and file names do not matter."""
    with open_text(path, errors="replace") as text:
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
    if path.suffix.lower() == ".fs" or _is_dadi([line for line in lines if not line.startswith("#")]):
        raise InputError(f"{path} is a dadi spectrum: {_NOT_ONE_LOCUS}")
    raise InputError(
        f"{path}, line 1: not a spectra table (header locus,n,S1,...), ms output, a FASTA alignment or a VCF."
        + f" If it is one spectrum of a whole genome: {_NOT_ONE_LOCUS}" * bool(re.fullmatch(r"[\d\s.,]+", head))
    )


def _is_dadi(lines: list[str]) -> bool:
    """A line with the array's shape, then a line with all its entries."""
    words = lines[0].split() if len(lines) > 1 else []
    shape = [int(word) for word in takewhile(re.compile(r"\d{1,9}").fullmatch, words)]
    flagged = words[len(shape) :][:1] in (["folded"], ["unfolded"])
    return bool(shape) and (flagged or math.prod(shape) == len(lines[1].split()) > 2)
