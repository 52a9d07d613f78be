"""Text files, their fields and their numbers."""

import csv
import gzip
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import require_inside

SEPARATORS = "\t;,| "
_NUMBER_LIKE = re.compile(r"([-+]?\.?\d[\d., ]*(e[-+]?\d+)?|nan?|n/a|-?inf|#\S+[!?])?", re.IGNORECASE)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def fault(path: Path, line: int, cause: str) -> InputError:
    """The error for one line of a file."""
    return InputError(f"{path}, line {line}: {cause}")


@contextmanager
def open_text(path: Path, *, errors: str = "strict") -> Iterator[TextIO]:
    """Open UTF-8 text, gzipped or not. A failure to read it becomes an ``InputError``."""
    try:
        if not require_inside(path).is_file():
            raise InputError(f"{path} is not a regular file" if path.exists() else f"{path} does not exist")
        with path.open("rb") as raw:
            opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
        with opener(path, "rt", encoding="utf-8-sig", errors=errors) as text:
            yield text
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def split_fields(line: str, separator: str) -> list[str]:
    """Split one line, unquoting and trimming its fields."""
    if '"' in line or separator == " ":
        line = line.strip(" \n")[: csv.field_size_limit()]
        return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return [field.strip() for field in line.split(separator)]


def parse_number(text: str, separator: str, *, grouped: bool = True) -> float:
    """Read a finite number. Files that are not comma-separated may have decimal commas.

    Unless ``grouped``, a point always starts decimals, as where counts need not be whole.

    Raises
    ------
    ValueError
        With the cause, worded to follow the cell's name.
    """
    if _THOUSANDS_OR_DECIMALS.fullmatch(text) and ((grouped and separator != ",") or "," in text):
        raise ValueError(f"is {text!r}, which may have a thousands separator or decimals; write plain digits")
    try:
        value = float(text if separator == "," else text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"is {text[:40]!r}, not a plain number")
    return value


def some(names: list[str], most: int = 5) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def stem(path: Path) -> str:
    """A file's name without its extension, or its two if it is gzipped."""
    return Path(path.name.removesuffix(".gz")).stem


def filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that holds more than blanks and separators, with its number and without those at its end."""
    with open_text(path, errors="replace") as text:
        for number, line in enumerate(text, 1):
            if "\0" in line:
                raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
            if kept := line.rstrip(SEPARATORS + "\n\x1a\xa0").lstrip():
                yield number, kept


def number_fields(line: str) -> tuple[list[str], str]:
    """A line's fields and their separator, if each is a number or stands where one is missing."""
    spaced = "," not in line or re.search(r"\d +\d", line)
    separator = next((s for s in "\t;|" if s in line), " " if spaced else ",")
    fields = split_fields(line.strip(SEPARATORS), separator)
    return (fields if all(map(_NUMBER_LIKE.fullmatch, fields)) else []), separator


def number_rows(path: Path, most: int) -> Iterator[tuple[int, list[float]]]:
    """Each line of numbers, with its number. Titles and headers may come before the first."""
    rows: list[tuple[int, list[str], str]] = []
    for number, line in filled_lines(path):
        fields, separator = number_fields(line)
        if fields or (rows and not line.startswith("#")):
            rows.append((number, fields or [line], separator))
        if len(rows) > most:
            raise fault(path, number, f"the rows are past the limit of {most:,}")
    # 1.900 has decimals if another number shows that points mark them, or if all have one.
    pointed = [field for _, fields, _ in rows for field in fields if "." in field]
    decimal = len(pointed) == sum(len(row[1]) for row in rows) or not all(
        map(_THOUSANDS_OR_DECIMALS.fullmatch, pointed)
    )
    for number, fields, separator in rows:
        try:
            yield number, [parse_number(field, separator, grouped=not decimal) for field in fields]
        except ValueError as error:
            raise fault(path, number, f"a value {error}") from error
