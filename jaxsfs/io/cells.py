"""The cells of delimited text, and the numbers in them."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from jaxsfs.io.text import Line, filled, plain

THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

_NUMBER_LIKE = re.compile(r"([-+]?[.,]?\d[\d., ]*(e[-+]?\d+)?|[-+]?(nan?|n/a|inf)|#\S+[!?]|#n/a)?", re.IGNORECASE)
# A mark is surely between thousands if it is a space, if it repeats, or if another starts the decimals.
_GROUPED = re.compile(r"[1-9]\d{0,2}([ .,'])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_FIRST_CELL = re.compile(r'"[^"]*"[\t;, ]|[^\t;,]*[\t;,]')


def split_cells(line: str, separator: str) -> list[str]:
    """Split one line, unquoting and trimming its cells. Blanks in a row are one separator."""
    cells = line.split(None if separator == " " else separator)
    if '"' in line:
        with suppress(csv.Error):  # a huge cell, which no caller will accept
            cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    return list(map(str.strip, cells))


def is_number_like(cell: str) -> bool:
    """Whether it is a number, well formed or not, or stands where one is missing."""
    return bool(_NUMBER_LIKE.fullmatch(cell))


def parse_number(text: str, separator: str, *, grouped: bool = True) -> float:
    """Read a finite number, with a decimal point or comma.

    Unless ``grouped``, or the ``separator`` of cells is a comma, a single point always starts decimals.

    Raises
    ------
    ValueError
        With the cause, worded to follow the cell's name.
    """
    if text.isdecimal() and len(text) < 300:
        return float(text)
    if THOUSANDS_OR_DECIMALS.fullmatch(digits := plain(text)):
        if (grouped and separator != ",") or "," in digits:
            raise ValueError(f"is {text!r}, which may have a thousands separator or decimals; write plain digits")
    elif groups := _GROUPED.fullmatch(digits):
        digits = digits.replace(groups[1], "")
    with suppress(ValueError):
        if math.isfinite(value := float(digits.replace(",", "."))):
            return value
    raise ValueError(f"is {text[:40]!r}, not a plain number")


def has_row_labels(header: str, row: str) -> bool:
    """Whether R or pandas saved a table's first two lines with a column of row labels, which has no name."""
    if unnamed := re.match(r'(?:"")?([\t;,])', header):
        _, *names = split_cells(header, unnamed[1])
        numbered = names == list(map(str, range(len(names))))
        label, *cells = split_cells(row, unnamed[1])
        return len(cells) == len(names) and bool(label) and (numbered or not all(map(is_number_like, names)))
    # R's write.table leaves out even the separator.
    first = re.match(r'"1"([\t;, ])', row) if header.startswith('"') else None
    return first is not None and 2 < len(split_cells(row, first[1])) == len(split_cells(header, first[1])) + 1


def table_lines(lines: Iterable[Line]) -> Iterator[Line]:
    """The filled ones, without any row labels."""
    rest = iter(lines)
    opening = list(islice(rest, 2))
    if len(opening) < 2 or not has_row_labels(opening[0][1], opening[1][1]):
        return filled(chain(opening, rest))
    header = re.sub(r'^(?:"")?[\t;,]', "", opening[0][1])
    rows = ((number, _FIRST_CELL.sub("", line, 1)) for number, line in chain(opening[1:], rest))
    # Names that are numbers would pass for a row.
    named = not all(map(is_number_like, re.split(r'[\t;, "]', header)))
    return filled(chain([(opening[0][0], header)] * named, rows))
