"""One of several independent runs that share a job."""

import re
from typing import Any, NamedTuple

from jaxsfs._runtime.errors import InputError, require_count

MAX_SHARDS = 100_000


class Shard(NamedTuple):
    """``number`` runs from 1 to ``total``."""

    number: int
    total: int

    @classmethod
    def parse(cls, given: str | tuple[int, int]) -> "Shard":
        if isinstance(given, str):
            if not (match := re.fullmatch(r" *(\d{1,9}) */ *(\d{1,9}) *", given)):
                raise InputError(f"a shard is written as 3/10, for the third of ten, not {given[:40]!r}")
            given = int(match[1]), int(match[2])
        total = require_count("the number of shards", given[1], 1, MAX_SHARDS)
        return cls(require_count("a shard's number", given[0], 1, total), total)

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def owns(self, index: Any) -> Any:
        """Pieces of work, numbered from 0, are dealt in turn."""
        return index % self.total == self.number - 1
