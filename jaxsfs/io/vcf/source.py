"""A VCF's header, and its records in blocks."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.workers import stream_jobs
from jaxsfs.io.text import LONGEST_LINE, fault, is_filler, line_blocks, open_text, opening_lines, starts_with
from jaxsfs.io.vcf import bcf
from jaxsfs.io.vcf.fields import Fields, MalformedError

_BYTES_AT_ONCE = 1 << 20
_PROGRAM = re.compile(r"##(?:source=\W*)?(stacks|i?pyrad|tassel)", re.IGNORECASE)
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def opens_vcf(line: str) -> bool:
    return line.lstrip('" ').lower().startswith(("##fileformat=vcf", "#chrom"))


def is_vcf(path: Path) -> bool:
    """A BCF is one too."""
    return starts_with(path, bcf.MAGIC) or any(opens_vcf(line) for _, line in opening_lines(path))


class Vcf:
    """One VCF or BCF.

    Attributes
    ----------
    contigs
        Name to number. Starts from the given names, and grows with the header and the records.
    declared
        The header's contigs: number to length, 0 if it gives none.
    declares_ancestral, declares_phase_sets
        Whether the header has the AA tag, and the PS or PSL tag.
    source
        The assembler of RAD or GBS data that the header names, in lower case, if any.
    """

    def __init__(self, path: Path, contigs: dict[str, int]) -> None:
        self.path, self.contigs = path, dict(contigs)
        self.declared: dict[int, int] = {}
        self.declares_ancestral = self.declares_phase_sets = False
        self.source = ""
        self._is_binary = starts_with(path, bcf.MAGIC)
        self._header_lines, self.samples = self._read_header()
        _require_whole(path, self._is_binary)

    def parsed[Result](self, parse: Callable[[Fields], Result], *, ahead: bool = True) -> Generator[Result, None, None]:
        """The result for each block of records, in order. ``parse`` runs ``ahead`` on several threads."""

        def work(job: tuple[int, bytes]) -> list[Result]:
            try:
                fields = Fields(job[1], job[0], len(self.samples))
                return [parse(fields)] if len(fields.lines) else []
            except MalformedError as error:
                raise fault(self.path, error.line, str(error)) from None

        for results in (stream_jobs if ahead else map)(work, self._blocks()):
            yield from results

    def first_record(self) -> Fields | None:
        """Unless there is none, or it is malformed, which the reading will report."""
        with self._open() as text, suppress(MalformedError):
            lines = islice(iter(partial(text.readline, LONGEST_LINE), ""), self._header_lines, None)
            first = next((line for line in lines if not is_filler(line.strip())), "")
            if len((fields := Fields(f"{first}\n".encode(), 0, len(self.samples))).lines):
                return fields
        return None

    def _open(self) -> AbstractContextManager[TextIO]:
        return bcf.open_bcf(self.path) if self._is_binary else open_text(self.path, errors="replace")

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        """Whole lines, each block after the number of its first."""
        with self._open() as text:
            for _ in range(self._header_lines):
                text.readline(LONGEST_LINE)
            line = self._header_lines + 1
            for block in map(str.encode, line_blocks(text, self.path, _BYTES_AT_ONCE)):
                yield line, block
                line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))

    def _read_header(self) -> tuple[int, list[str]]:
        """What comes before it, such as a program's log, is skipped."""
        begun = False
        with self._open() as text:
            for number, written in enumerate(iter(partial(text.readline, LONGEST_LINE), ""), 1):
                line = written.replace('"', "").strip()
                begun = begun or line.startswith("##")
                if line[:6].upper() == "#CHROM":
                    return number, self._samples(number, line)
                if begun and not line.startswith("#") and not is_filler(line):
                    raise fault(self.path, number, "expected a ## line or the #CHROM line")
                if line.startswith("##contig=") and (name := re.search(r"[<,]\s*ID=([^,>]+)", line)):
                    length = re.search(r"[<,]\s*length=(\d{1,10})\b", line)
                    contig = self.contigs.setdefault(name[1].strip(), len(self.contigs))
                    self.declared[contig] = int(length[1]) if length else 0
                self.declares_ancestral |= line.startswith("##INFO=<ID=AA,")
                self.declares_phase_sets |= line.startswith(("##FORMAT=<ID=PS,", "##FORMAT=<ID=PSL,"))
                if program := _PROGRAM.match(line):
                    self.source = self.source or program[1].lower()
        raise InputError(f"{self.path} is truncated: its header has no #CHROM line")

    def _samples(self, number: int, line: str) -> list[str]:
        samples = [name.strip() for name in line.split("\t")[9:]]
        if not samples:
            raise fault(self.path, number, "no samples follow FORMAT, or the columns are not tab-separated")
        if len(set(samples)) < len(samples):
            raise fault(self.path, number, "the VCF header is malformed: a sample appears twice")
        return samples


def _require_whole(path: Path, is_binary: bool) -> None:
    """Refuse the two truncations that can leave sound records: between bgzip blocks, and inside the last line."""
    with path.open("rb") as file:
        head = file.read(16)
        file.seek(max(0, path.stat().st_size - (1 << 20)))
        tail = file.read()
    if head.startswith(b"\x1f\x8b"):
        if head[12:14] == b"BC" and head[3] & 4 and not tail.endswith(_BGZF_END):
            raise InputError(f"{path} is truncated: it lacks bgzip's end-of-file block")
    elif not is_binary and not tail.endswith((b"\n", b"\r")):
        previous, last = [b"", *tail.splitlines()][-2:]
        if (
            not is_filler(last.decode(errors="replace"))
            and _shape(last) < _shape(previous)
            and not _has_like_samples(last)
        ):
            raise InputError(f"{path} is truncated: its last line stops short, without a line break")


def _has_like_samples(line: bytes) -> bool:
    """Whether the last sample is as long as the others, as on a haploid contig after a diploid one."""
    samples = line.rstrip().split(b"\t")[9:]
    return len(samples) > 1 and len({len(re.findall(rb"[^/|:]+", sample)) for sample in samples}) == 1


def _shape(line: bytes) -> tuple[int, int]:
    *columns, last = line.rstrip().split(b"\t")
    return len(columns), len(re.findall(rb"[^/|:]+", last))
