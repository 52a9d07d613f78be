"""FASTA: each sequence follows a line of > and its name."""

from collections.abc import Iterator
from pathlib import Path

from jaxsfs.io.bases import INVALID, MAX_ALIGNMENT_BASES, Record, encode
from jaxsfs.io.text import fault, is_filler, numbered_lines


def fasta_records(path: Path) -> Iterator[Record]:
    record = None
    for number, line in numbered_lines(path, errors="replace", longest=MAX_ALIGNMENT_BASES // 2):
        line = line.lstrip()
        first = line[:1]
        if first == ">":
            if record:
                yield record
            record = Record(line[1:].strip(), number, [""])
        elif record:
            record.letters.append("" if first in ";#" or (first == "`" and is_filler(line)) else line)
        elif len(line) > 20 and INVALID not in encode(line):
            raise fault(path, number, "this sequence has no > line above it")
    if record:
        yield record
