"""Files that hold only rows of numbers, perhaps under a title or a header."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jaxsfs.io.cells import THOUSANDS_OR_DECIMALS, is_number_like, parse_number, split_cells, table_lines
from jaxsfs.io.text import SEPARATORS, Line, fault, numbered_lines, some

_MOST_TITLE_LINES = 1_000


class Row(NamedTuple):
    line: int
    cells: list[str]
    separator: str


class Numbers(NamedTuple):
    """Each row's line and values, and what to tell the user."""

    lines: list[int]
    rows: list[list[float]]
    notes: list[str]


def read_numbers(path: Path, most_rows: int, longest_line: int) -> Numbers:
    lines = numbered_lines(path, errors="replace", longest=longest_line)
    titles, rows = find_rows(islice(uncommented(lines), most_rows + _MOST_TITLE_LINES + 1))
    if not rows or len(titles) > _MOST_TITLE_LINES:
        raise fault(path, 1, f"expected rows of numbers within {_MOST_TITLE_LINES:,} lines")
    if len(rows) > most_rows:
        raise fault(path, rows[most_rows].line, f"the rows are past the limit of {most_rows:,}")
    return Numbers([row.line for row in rows], parse_rows(path, rows), skipped_note(path, titles))


def parse_rows(path: Path, rows: list[Row]) -> list[list[float]]:
    # 1.900 has decimals if another number shows that points mark them, or if all have one.
    texts = {cell for row in rows for cell in row.cells}
    pointed = [text for text in texts if "." in text]
    grouped = len(pointed) < len(texts) and all(map(THOUSANDS_OR_DECIMALS.fullmatch, pointed))
    values = []
    for line, cells, separator in rows:
        try:
            known = {cell: parse_number(cell, separator, grouped=grouped) for cell in dict.fromkeys(cells)}
        except ValueError as error:
            raise fault(path, line, f"a value {error}") from error
        values.append(list(map(known.__getitem__, cells)))
    return values


def skipped_note(path: Path, lines: list[int]) -> list[str]:
    return [f"Skipped as a title or header: line {some(list(map(str, lines)))} of {path}."] if lines else []


def uncommented(lines: Iterable[Line]) -> Iterator[Line]:
    """A spreadsheet's errors, such as #DIV/0!, are no comments."""
    return (line for line in table_lines(lines) if not re.match(r"#(?![A-Z/0]+[!?]|N/A)", line[1]))


def find_rows(lines: Iterable[Line]) -> tuple[list[int], list[Row]]:
    """The numbers of the lines above the first row, and all from there on. Every row may start with a name."""
    rows = [_row(*line) for line in lines]
    first = next((i for i, row in enumerate(rows) if _are_numbers(row.cells)), None)
    if first is None:
        rows = [row._replace(cells=row.cells[1:]) for row in rows]
        first = next((i for i, row in enumerate(rows) if len(row.cells) > 2 and _are_numbers(row.cells)), len(rows))
    elif first and len(rows[first - 1].cells) == len(rows[first].cells) > 1:
        # A row with one mistyped number is no header.
        words = [cell for cell in rows[first - 1].cells if not is_number_like(cell)]
        first -= len(words) == 1 and bool(re.search(r"\d", words[0]))
    return [row.line for row in rows[:first]], rows[first:]


def spaced_row(number: int, line: str) -> Row:
    """For formats that mix tabs with spaces, and say how many cells there are."""
    return _row(number, line.replace("\t", " "))


def _row(number: int, line: str) -> Row:
    spaced = "," not in line or re.search(r"\d +\d", line)
    separator = next((mark for mark in "\t;|" if mark in line), " " if spaced else ",")
    cells = split_cells(line.lstrip(SEPARATORS), separator)
    while cells and not cells[-1]:
        cells.pop()
    return Row(number, cells, separator)


def _are_numbers(cells: list[str]) -> bool:
    return any(cells) and all(map(is_number_like, set(cells)))
