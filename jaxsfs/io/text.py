"""Text files and their lines."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import require_inside

SEPARATORS = "\t;,| "
LONGEST_LINE = 1 << 28

Line = tuple[int, str]  # its number from 1, and its text without the line break

_CHARACTERS_AT_ONCE = 1 << 18
_OPENING_LINES = 2_000
_FILLER = SEPARATORS + '"-:=\x1a'  # the last ends a DOS file
_FENCE = re.compile(r"```\w*[\s;,]*")
# What word processors and web pages put in place of plain characters.
_TYPOGRAPHY = str.maketrans("\xa0\u2007\u2009\u202f\u3000“”„−", '     """-', "\u200b\ufeff")


def place(path: Path, line: int) -> str:
    return f"{path}, line {line}"


def fault(path: Path, line: int, cause: str) -> InputError:
    """The error for one line of a file."""
    return InputError(f"{place(path, line)}: {cause}")


def not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not UTF-8 text; save a spreadsheet as CSV UTF-8 and other text as UTF-8, or unpack an archive"
    )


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
        raise not_text(path) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def starts_with(path: Path, magic: bytes) -> bool:
    with open_text(path) as text:
        return text.buffer.read(len(magic)) == magic


def line_blocks(text: TextIO, path: Path, size: int, longest: int = LONGEST_LINE) -> Iterator[str]:
    """Whole lines, about ``size`` characters at a time. A small gzipped file can hold a line that no memory would."""
    while block := text.read(size):
        rest = text.readline(longest)
        if len(rest) == longest:
            raise InputError(f"{path} has a line past the limit of {longest:,} characters")
        block += rest
        yield block if block.endswith("\n") else block + "\n"


def numbered_lines(path: Path, *, errors: str = "strict", longest: int = LONGEST_LINE) -> Iterator[Line]:
    with open_text(path, errors=errors) as text:
        first = 1
        for block in line_blocks(text, path, _CHARACTERS_AT_ONCE, longest):
            if "\0" in block:
                raise not_text(path)
            lines = block.split("\n")[:-1]
            yield from enumerate(lines, first)
            first += len(lines)


def plain(text: str) -> str:
    """With typographic spaces, quotes and minus signs as they are typed."""
    return text if text.isascii() else text.translate(_TYPOGRAPHY)


def typography_hint(text: str) -> str:
    """For a fault in a format that allows no such characters, and whose parser does not show them."""
    for number, line in enumerate(text.split("\n"), 1):
        if plain(code := line.partition("#")[0]) != code:
            odd = next(letter for letter in code if ord(letter) in _TYPOGRAPHY)
            return f"; line {number} has the typographic character {odd!r}, so retype it"
    return ""


def is_filler(line: str) -> bool:
    """Whether it holds only separators, a rule, or the fence around copied code."""
    kept = line.lstrip(_FILLER)
    return not kept or kept.isspace() or bool(_FENCE.fullmatch(kept))


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    """Those that are no filler, in plain characters and without blanks or empty cells at their end."""
    for number, line in lines:
        if not is_filler(line := plain(line)):
            yield number, line.rstrip(SEPARATORS + "\x1a").strip()


def filled_lines(path: Path) -> Iterator[Line]:
    """For formats whose titles and names older programs wrote in any encoding."""
    return filled(numbered_lines(path, errors="replace"))


def opening_lines(path: Path) -> list[Line]:
    """Enough to tell the format by, if the file is text. The last may be cut short."""
    with open_text(path, errors="replace") as text:
        return list(enumerate(text.read(2 * _CHARACTERS_AT_ONCE).split("\n", _OPENING_LINES)[:_OPENING_LINES], 1))


def some(names: list[str], most: int = 5) -> str:
    """The first few names, for a message."""
    shown = ", ".join(name if len(name) <= 300 else f"{name[:300]}..." for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def stem(path: Path) -> str:
    """A file's name without its extension, or its two if it is gzipped."""
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem
