"""PHYLIP alignments. A file does not say if it is strict or relaxed, sequential or interleaved, so each is tried."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice
from pathlib import Path

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.bases import INVALID, MAX_ALIGNMENT_BASES, Record, encode, not_dna
from jaxsfs.io.text import Line, fault, numbered_lines, plain

_HEADER = re.compile(r"(\d{1,9})\s+(\d{1,10})(\s+[A-Za-z]{1,2})*")
_NAME_WIDTH = 10
_TITLE_LINES = 3
# The parser holds several copies of the text.
MAX_PHYLIP_BASES = MAX_ALIGNMENT_BASES // 4


def opens_phylip(lines: Iterable[Line]) -> bool:
    """Whether the first numbers are two counts, and letters follow them, which they do in no spectrum."""
    rest = (line for _, line in _filled(lines))
    header = _HEADER.fullmatch(
        next((line.strip() for line in islice(rest, _TITLE_LINES + 1) if _starts_numbers(line)), "")
    )
    first, second = next(rest, ""), next(rest, "")
    opening = first + second if len(first.split()) == 1 else first  # a name may have a line to itself
    letters = re.sub(r"\bnan\b|\s", "", opening[:1_000].lower())
    return bool(header and int(header[2]) and re.search(f"[a-z?-]{{{min(int(header[2]), 5)}}}", letters))


def phylip_records(path: Path) -> list[Record]:
    lines = _filled(numbered_lines(path, errors="replace", longest=MAX_PHYLIP_BASES))
    first, header = next(line for line in lines if _starts_numbers(line[1]))
    count, length = map(int, header.split()[:2])
    if count * length > MAX_PHYLIP_BASES:
        raise fault(
            path, first, f"the alignment is past PHYLIP's limit of {MAX_PHYLIP_BASES:,} bases; save it as FASTA"
        )
    body, characters = list[Line](), 0
    for number, line in lines:
        if _HEADER.fullmatch(line.strip()) and not line[-1].isalpha():
            raise fault(path, number, "a second alignment starts here; save each in a file of its own")
        if (characters := characters + len(line)) > 2 * MAX_PHYLIP_BASES:
            raise _misfit(path, first, count, length, body)
        body.append((number, line))
    readings = list(_readings(count, length, [line for _, line in body]))
    if not readings:
        raise _misfit(path, first, count, length, body)
    if any(list(letters) != list(readings[0][1]) for _, letters in readings):
        raise fault(path, first, "these lines fit both the sequential and the interleaved layout; save them as FASTA")
    records, rest = [], iter(body)
    for name, letters in zip(*readings[0], strict=True):
        number = next((number for number, line in rest if line.lstrip().startswith(name)), first)
        records.append(Record(name, number, [letters]))
    return records


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    """A line of hyphens is a run of gaps here, and leading blanks may belong to a strict name."""
    for number, line in lines:
        if (line := plain(line).replace("\t", " ").rstrip(" \x1a")) and not line.startswith("```"):
            yield number, line


def _starts_numbers(line: str) -> bool:
    return bool(re.match(r"\s*[\d.]+(\s+\d|\s*$)", line))


def _readings(count: int, length: int, lines: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """The names and sequences under each layout that makes DNA of the stated size, and leaves nothing over."""
    from Bio.AlignIO.PhylipIO import PhylipIterator, RelaxedPhylipIterator, SequentialPhylipIterator

    class RelaxedSequential(RelaxedPhylipIterator, SequentialPhylipIterator):
        pass

    text = "\n".join([f"{count} {length}", *lines, ""])
    characters = sum(len(line) - line.count(" ") for line in lines)
    layouts = [RelaxedPhylipIterator, PhylipIterator, RelaxedSequential, SequentialPhylipIterator]
    # With one line for each sequence, sequential and interleaved are the same.
    for layout in layouts[: 2 * (len(lines) >= count) + 2 * (len(lines) > count)]:
        with suppress(ValueError):
            records = next(layout(StringIO(text)))
            names, letters = [record.id for record in records], [str(record.seq) for record in records]
            whole = len("".join(names).replace(" ", "")) + count * length == characters
            if whole and all(names) and all(len(own) == length and INVALID not in encode(own) for own in letters):
                yield names, letters


def _misfit(path: Path, first: int, count: int, length: int, body: list[Line]) -> InputError:
    """Name the likeliest line."""
    for number, line in body:
        if INVALID in encode(letters := line[max(_NAME_WIDTH, len(re.split(r"(?<=\S) ", line, maxsplit=1)[0])) :]):
            return fault(path, number, not_dna(letters))
    for number, line in islice(body, count if len(body) == count else 0):
        relaxed, strict = "".join(line.split()[1:]), line[_NAME_WIDTH:].replace(" ", "")
        if length not in (len(relaxed), len(strict)):
            cause = f"this sequence has {len(relaxed or strict):,} columns, but line {first} says {length:,}"
            return fault(path, number, f"ragged alignment: {cause}")
    return fault(path, first, f"the lines below are not {count:,} named DNA sequences of {length:,} columns")
