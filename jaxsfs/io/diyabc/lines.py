"""A header's lines, read from the front."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.io.text import fault, filled_lines

COUNT = r"(\d{1,9})"

_MAX_LINES = 200_000


class Lines:
    """Those that are not blank."""

    def __init__(self, path: Path) -> None:
        self.path, self.next = path, 0
        self.lines = [(number, " ".join(line.split())) for number, line in islice(filled_lines(path), _MAX_LINES)]
        if len(self.lines) in (0, _MAX_LINES):
            raise InputError(f"{path} is " + (f"past the limit of {_MAX_LINES:,} lines" if self.lines else "empty"))

    @property
    def number(self) -> int:
        return self.lines[min(self.next, len(self.lines) - 1)][0]

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, self.lines[self.next][1], re.IGNORECASE) if self.next < len(self.lines) else None

    def take(self, pattern: str, example: str) -> tuple[int, re.Match[str]]:
        if not (match := self.peek(pattern)):
            found = repr(self.lines[self.next][1][:60]) if self.next < len(self.lines) else "the end of the file"
            raise fault(self.path, self.number, f"expected a line such as '{example}', but found {found}")
        self.next += 1
        return self.lines[self.next - 1][0], match

    def until(self, pattern: str) -> list[tuple[int, str]]:
        start = self.next
        while self.next < len(self.lines) and not self.peek(pattern):
            self.next += 1
        return self.lines[start : self.next]

    def place(self, number: int) -> str:
        return f"{self.path}, line {number}"

    @contextmanager
    def at(self, number: int) -> Iterator[None]:
        with located(self.place(number)):
            yield

    def require_count(self, number: int, stated: str | int, found: int, what: str) -> None:
        if int(stated) != found:
            raise fault(self.path, number, f"the count of {what} is {stated} here, but the file has {found}")
