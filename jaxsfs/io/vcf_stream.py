"""A VCF's header and records, streamed through htslib, with the line of any fault."""

import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count, islice
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import Any

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.text import fault, open_text

_CONTIGS_ADDED_SINGLY = 5_000  # htslib takes quadratic time over that, so more go into a copy's header
BASES = frozenset("ACGTacgt01")  # simulators write 0 and 1
SINGLE_BASES = BASES | {"<NON_REF>", "<*>", "N", "n"}
_CONTIG_NAME = re.compile(r'[^\s,<>"]+')
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_HTS_LOG_OFF, _HTS_LOG_DEFAULT = 0, 3


class VcfStream:
    """One VCF.

    Attributes
    ----------
    contigs
        Name to number. Starts from the given names, and grows with the header and the records.
    declared
        The header's contigs: number to length, 0 if it gives none.
    declares_ancestral
        Whether the header has the AA tag.
    formats
        The header's FORMAT tags.
    """

    def __init__(self, path: Path, contigs: dict[str, int]) -> None:
        self.path, self.contigs = path, dict(contigs)
        self.declared: dict[int, int] = {}
        self.declares_ancestral, self.formats = False, set[str]()
        self._header_lines, self.samples = self._read_header()
        _require_whole(path)
        self._known = {name for name, number in self.contigs.items() if number in self.declared}
        self._undeclared: list[str] = []
        self._blank_lines: set[int] | None = None
        if not self.declared:
            self._survey()

    def _read_header(self) -> tuple[int, list[str]]:
        with open_text(self.path, errors="replace") as text:
            if not text.buffer.peek(16).startswith(b"##fileformat=VCF"):  # type: ignore[attr-defined]
                cause = "a VCF starts with ##fileformat=VCF, with no title, blank line or byte-order mark before"
                raise fault(self.path, 1, cause)
            for number, line in enumerate(text, 1):
                if line.startswith("##contig=") and (name := re.search(r"[<,]\s*ID=([^,>]+)", line)):
                    length = re.search(r"[<,]\s*length=(\d{1,10})\b", line)
                    contig = self.contigs.setdefault(name[1].strip(), len(self.contigs))
                    self.declared[contig] = int(length[1]) if length else 0
                elif line.startswith("#CHROM"):
                    if samples := line.rstrip("\n").split("\t")[9:]:
                        return number, samples
                    raise fault(self.path, number, "no samples follow FORMAT, or the columns are not tab-separated")
                elif line.strip() and not line.startswith("##"):
                    raise fault(self.path, number, "expected a ## line or the #CHROM line")
                self.declares_ancestral |= line.startswith("##INFO=<ID=AA,")
                self.formats.update(re.findall(r"^##FORMAT=<ID=(\w+),", line))
        raise InputError(f"{self.path} is truncated: its header has no #CHROM line")

    def _survey(self) -> None:
        """Find the blank lines and the contigs that the header lacks."""
        names, self._blank_lines = set(), set()
        with open_text(self.path, errors="replace") as text:
            for number, line in islice(enumerate(text, 1), self._header_lines, None):
                if line.isspace():
                    self._blank_lines.add(number)
                else:
                    names.add(line.partition("\t")[0])
        self._undeclared = [name for name in names - self._known if _CONTIG_NAME.fullmatch(name)]
        self._known.update(self._undeclared)

    @contextmanager
    def _open(self, samples: list[str] | None) -> Iterator[Any]:
        import cyvcf2  # only VCFs pay for loading htslib

        with ExitStack() as stack:
            cyvcf2.cyvcf2.set_htslib_log_level(_HTS_LOG_OFF)
            stack.callback(cyvcf2.cyvcf2.set_htslib_log_level, _HTS_LOG_DEFAULT)
            source = self.path.absolute()  # so that htslib cannot take the name for a URL
            declarations = [f"##contig=<ID={name}>" for name in self._undeclared]
            if len(declarations) > _CONTIGS_ADDED_SINGLY:
                source = Path(stack.enter_context(TemporaryDirectory())) / "declared.vcf"
                with (
                    open_text(self.path, errors="replace") as text,
                    source.open("w", encoding="utf-8") as copy,
                ):
                    copy.write(text.readline() + "\n".join(declarations) + "\n")
                    copyfileobj(text, copy)
                declarations = []
            try:
                reader = stack.enter_context(closing(cyvcf2.VCF(str(source), lazy=True, samples=samples)))
                for declaration in declarations:
                    reader.add_to_header(declaration)
            except Exception as error:  # cyvcf2 raises the base class
                self._survey()  # reports a truncation
                raise InputError(
                    f"{self.path}, lines 1 to {self._header_lines}: the VCF header is malformed;"
                    " check the #CHROM line, that lines end in LF or CRLF, and that no sample appears twice"
                ) from error
            yield reader

    def records(self, samples: list[str] | None) -> Generator[tuple[int, str, Any], None, None]:
        """Yield the line, contig and record of each line that is not blank.

        On a contig that the header lacks, cyvcf2 hands over a record even if htslib failed to parse it, and
        reading its genotypes can crash the process. So the first irregular line triggers a survey, and the
        reading resumes there with every contig declared.
        """
        resume = 0
        while True:
            with self._open(samples) as reader:
                for line in count(self._header_lines + 1):
                    try:
                        record = next(reader)
                        contig = record.CHROM
                    except StopIteration:
                        return
                    except Exception:  # cyvcf2 raises the base class
                        contig = ""
                    if contig in self._known:
                        if line >= resume:
                            yield line, contig, record
                    elif self._blank_lines is None:
                        break
                    elif line not in self._blank_lines:
                        raise self.malformed(line)
            self._survey()
            resume = line

    def malformed(self, line: int) -> InputError:
        needs = f"{9 + len(self.samples)} tab-separated columns, with a GT for each sample and no stray spaces"
        return fault(self.path, line, f"the file is truncated, or this record is malformed: it needs {needs}")


def _require_whole(path: Path) -> None:
    """Refuse the two truncations that htslib lets through: between bgzip blocks, and inside the last line."""
    with path.open("rb") as file:
        head = file.read(16)
        file.seek(max(0, path.stat().st_size - (1 << 20)))
        tail = file.read()
    if head.startswith(b"\x1f\x8b"):
        if head[12:14] == b"BC" and head[3] & 4 and not tail.endswith(_BGZF_END):
            raise InputError(f"{path} is truncated: it lacks bgzip's end-of-file block")
        return
    previous, last = [b"", *tail.split(b"\n")][-2:]

    def shape(line: bytes) -> tuple[int, int]:
        return line.count(b"\t"), len(re.findall(rb"[^/|:]+", line.rpartition(b"\t")[2]))

    if last.strip() and shape(last) < shape(previous):
        raise InputError(f"{path} is truncated: its last line stops short, without a line break")
