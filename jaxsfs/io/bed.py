"""BED files, as loci or as a mask."""

import re
from array import array
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import MAX_LOCI
from jaxsfs.io.cells import parse_number, split_cells, table_lines
from jaxsfs.io.loci import CONTIG_SHIFT, MAX_POSITION, Bed, Loci, named
from jaxsfs.io.spectra.number_rows import skipped_note
from jaxsfs.io.stretches import Stretches
from jaxsfs.io.text import SEPARATORS, fault, numbered_lines

MAX_INTERVALS = 50_000_000

_LACKS_END = re.compile(r"[^\s;,|]+[\t;,|]\d+")
_PLAIN = re.compile(r"([^\s#;,|\"]+)\t(\d{1,10})\t(\d{1,10})")
_LIST = re.compile(r"\d{1,10}(,\d{1,10})*,?")
_BLOCK_COUNT, _BLOCK_SIZES, _BLOCK_STARTS = 9, 10, 11


def read_bed(path: Path, contigs: dict[str, int]) -> Bed:
    """One locus for each interval. A fourth column names the loci if its names are distinct."""
    bed = _read(path, contigs, MAX_LOCI)
    starts, ends, labels = bed.loci
    order = np.argsort(starts, kind="stable")
    if (overlaps := starts[order[1:]] < ends[order[:-1]]).any():
        earlier, later = sorted(order[overlaps.argmax() :][:2])
        cause = f"this interval overlaps that of line {bed.lines[earlier]}, so sites would count twice; merge them"
        raise fault(path, bed.lines[later], cause)
    distinct = len(set(labels) - {"", "."}) == len(labels)
    return bed if distinct else bed._replace(loci=named(starts, ends, list(bed.contigs)))


def read_mask(path: Path, contigs: dict[str, int]) -> Bed:
    """The stretches that were sequenced, which may overlap."""
    return _read(path, contigs, MAX_INTERVALS)


def _read(path: Path, contigs: dict[str, int], most: int) -> Bed:
    """Zero-based, half-open intervals. Contigs are numbered on from those given."""
    contigs, labels, skipped = dict(contigs), list[str](), list[int]()
    starts, ends, lines, edges = (array("q") for _ in range(4))
    for number, line in table_lines(numbered_lines(path)):
        if plain := _PLAIN.fullmatch(line):  # a genome's mask has millions of these
            fields, separator = list(plain.groups()), "\t"
        elif line.startswith(("#", "track ", "browser ")):
            continue
        else:
            fields, separator = _interval_fields(line)
        if not fields and not starts and not _LACKS_END.fullmatch(line):
            skipped.append(number)
            continue
        if not fields:
            raise fault(path, number, f"expected a contig, a start and an end, not {line[:40]!r}")
        try:
            start, end = parse_number(fields[1], separator), parse_number(fields[2], separator)
        except ValueError as error:
            raise fault(path, number, f"a position {error}") from error
        if not (0 <= start < end <= MAX_POSITION and start.is_integer() and end.is_integer()):
            cause = f"positions are whole numbers with 0 ≤ start < end ≤ {MAX_POSITION:,}"
            raise fault(path, number, f"{cause}, not {fields[1]} and {fields[2]}")
        if len(starts) == most:
            raise fault(path, number, f"the intervals are past the limit of {most:,}")
        origin = contigs.setdefault(fields[0], len(contigs)) << CONTIG_SHIFT
        starts.append(origin + int(start))
        ends.append(origin + int(end))
        lines.append(number)
        labels.append("".join(fields[3:4]))
        try:
            edges.extend(_block_edges(fields, starts[-1], ends[-1]))
        except ValueError as error:
            raise fault(path, number, str(error)) from error
    if not starts:
        raise InputError(f"{path} has no interval; each line holds a contig, a start and an end")
    blocks = Stretches.union(*np.reshape(edges, (-1, 2)).T)
    return Bed(
        path, contigs, Loci(np.array(starts), np.array(ends), labels), lines, skipped_note(path, skipped), blocks
    )


def _block_edges(fields: list[str], start: int, end: int) -> list[int]:
    """Each block's start and end in turn. Outside BED12, whose first block starts at 0, an interval is one block."""
    lists = fields[_BLOCK_SIZES : _BLOCK_STARTS + 1]
    if len(lists) < 2 or not all(map(_LIST.fullmatch, lists)):
        return [start, end]
    sizes, offsets = (list(map(int, text.rstrip(",").split(","))) for text in lists)
    if fields[_BLOCK_COUNT] != str(len(sizes)) or offsets[0]:
        if "," not in lists[1]:  # other columns of numbers
            return [start, end]
    elif len(offsets) == len(sizes) and max(map(sum, zip(offsets, sizes, strict=True))) == end - start:
        return [start + edge for offset, size in zip(offsets, sizes, strict=True) for edge in (offset, offset + size)]
    raise ValueError("its blocks must be as many as column 10 says, and run from its start to its end")


def require_within(bed: Bed, lengths: NDArray[np.int64], source: Path) -> None:
    """Refuse an interval past the end of its contig. ``lengths`` is by contig number, 0 where unknown."""
    length = lengths[bed.loci.starts >> CONTIG_SHIFT]
    if (past := (length > 0) & (bed.loci.ends & MAX_POSITION > length)).any():
        cause = f"this interval ends past the {length[past.argmax()]:,} bases that {source} gives its contig"
        raise fault(bed.path, bed.lines[past.argmax()], cause)


def _interval_fields(line: str) -> tuple[list[str], str]:
    """The fields and their separator; no fields unless the line has something like a start or an end."""
    for separator in SEPARATORS:
        fields = split_cells(line.lstrip(SEPARATORS), separator)
        if len(fields) >= 3 and any(_is_numeric(field) for field in fields[1:3]):
            return fields, separator
    return [], ""


def _is_numeric(field: str) -> bool:
    return field.lstrip("-+")[:1].isdigit() and not field[1:].strip("0123456789.,eE+ ")
