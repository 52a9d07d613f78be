"""BED files: one locus for each interval."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import MAX_LOCI
from jaxsfs.io.cells import parse_number, split_cells, table_lines
from jaxsfs.io.loci import CONTIG_SHIFT, MAX_POSITION, Bed, Loci
from jaxsfs.io.number_rows import skipped_note
from jaxsfs.io.text import SEPARATORS, fault, numbered_lines

_LACKS_END = re.compile(r"[^\s;,|]+[\t;,|]\d+")


def read_bed(path: Path) -> Bed:
    """Read zero-based, half-open intervals. A fourth column names the loci if its names are distinct."""
    contigs: dict[str, int] = {}
    starts: list[int] = []
    ends, lines, places, labels, skipped = [], [], [], [], []
    for number, line in table_lines(numbered_lines(path)):
        if line.startswith(("#", "track ", "browser ")):
            continue
        fields, separator = _interval_fields(line)
        if not fields and not starts and not _LACKS_END.fullmatch(line):
            skipped.append(number)
            continue
        if not fields:
            raise fault(path, number, f"expected a contig, a start and an end, not {line[:40]!r}")
        try:
            start, end = (parse_number(field, separator) for field in fields[1:3])
        except ValueError as error:
            raise fault(path, number, f"a position {error}") from error
        if not (0 <= start < end <= MAX_POSITION and start.is_integer() and end.is_integer()):
            cause = f"positions are whole numbers with 0 ≤ start < end ≤ {MAX_POSITION:,}"
            raise fault(path, number, f"{cause}, not {fields[1]} and {fields[2]}")
        if len(starts) == MAX_LOCI:
            raise fault(path, number, f"the intervals are past the limit of {MAX_LOCI:,} loci")
        origin = contigs.setdefault(fields[0], len(contigs)) << CONTIG_SHIFT
        starts.append(origin + int(start))
        ends.append(origin + int(end))
        lines.append(number)
        places.append(f"{fields[0]}:{int(start) + 1}-{int(end)}")
        labels.append("".join(fields[3:4]))
    if not starts:
        raise InputError(f"{path} has no interval; each line holds a contig, a start and an end")
    named = len(set(labels) - {"", "."}) == len(labels)
    loci = Loci(np.array(starts), np.array(ends), labels if named else places)
    order = np.argsort(loci.starts, kind="stable")
    if (overlaps := loci.starts[order[1:]] < loci.ends[order[:-1]]).any():
        earlier, later = sorted(order[overlaps.argmax() :][:2])
        cause = f"this interval overlaps that of line {lines[earlier]}, so sites would count twice; merge them"
        raise fault(path, lines[later], cause)
    return Bed(path, contigs, loci, lines, skipped_note(path, skipped))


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
