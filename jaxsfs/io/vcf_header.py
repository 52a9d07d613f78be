"""A VCF's header, and the faults that both of its readers report."""

import re
from pathlib import Path

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.text import fault, open_text

BASES = frozenset("ACGTacgt01")  # simulators write 0 and 1
SINGLE_BASES = BASES | {"<NON_REF>", "<*>", "N", "n"}
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


class VcfHeader:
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
        self.header_lines, self.samples = self._read_header()
        _require_whole(path)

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
                    if samples := line.rstrip("\t\n").split("\t")[9:]:
                        if len(set(samples)) < len(samples):
                            raise fault(self.path, number, "the VCF header is malformed: a sample appears twice")
                        return number, samples
                    raise fault(self.path, number, "no samples follow FORMAT, or the columns are not tab-separated")
                elif line.strip() and not line.startswith("##"):
                    raise fault(self.path, number, "expected a ## line or the #CHROM line")
                self.declares_ancestral |= line.startswith("##INFO=<ID=AA,")
                self.formats.update(re.findall(r"^##FORMAT=<ID=(\w+),", line))
        raise InputError(f"{self.path} is truncated: its header has no #CHROM line")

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
