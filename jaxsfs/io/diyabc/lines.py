"""A header's lines, read from the front."""

import re
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.io.text import Line, fault, filled_lines, place

COUNT = r"(\d{1,9})"

_MAX_LINES = 200_000


class Lines:
    """Those that are not blank, with single spaces. ``written`` has each by its number, as it is."""

    def __init__(self, path: Path) -> None:
        self.path, self.next = path, 0
        self.written = dict(islice(filled_lines(path), _MAX_LINES))
        self.lines = [(number, " ".join(line.split())) for number, line in self.written.items()]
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

    def until(self, pattern: str) -> list[Line]:
        start = self.next
        while self.next < len(self.lines) and not self.peek(pattern):
            self.next += 1
        return self.lines[start : self.next]

    def place(self, number: int) -> str:
        return place(self.path, number)

    def at(self, number: int) -> AbstractContextManager[None]:
        return located(self.place(number))

    def require_count(self, number: int, stated: str | int, found: int, what: str) -> None:
        if int(stated) != found:
            raise fault(self.path, number, f"the count of {what} is {stated} here, but the file has {found}")
