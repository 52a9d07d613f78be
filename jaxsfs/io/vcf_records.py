"""A VCF's records as runs of sites, streamed through htslib."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.sites import ABSENT, MISSING, Fate, Sites, consensus
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.io.loci import CONTIG_SHIFT, MAX_POSITION
from jaxsfs.io.samples import Selection
from jaxsfs.io.text import fault, open_text

_GENOTYPES_AT_ONCE = 1 << 18
_RECORDS_AT_ONCE = 1 << 13
_BASES = frozenset("ACGTacgt01")  # simulators write 0 and 1
_SINGLE = _BASES | {"<NON_REF>", "<*>", "N", "n"}
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_HTS_LOG_OFF, _HTS_LOG_DEFAULT = 0, 3


class VcfFile:
    """One VCF and the choice among its samples.

    Attributes
    ----------
    contigs
        Name to number. Starts from the given names, and grows with the header and the records.
    declared
        The header's contigs: number to length, 0 if it gives none.
    declares_ancestral, tagged
        Whether the header has the AA tag, and whether a record read so far has a base in it.
    """

    def __init__(self, path: Path, selection: Selection, contigs: dict[str, int]) -> None:
        self.path, self.contigs = path, dict(contigs)
        self.declared: dict[int, int] = {}
        self.declares_ancestral = self.tagged = self._phase_sets = False
        self._header_lines, self.samples = self._read_header()
        self.chosen = selection.choose(self.samples, path)
        _require_whole(path)

    def runs(self) -> Generator[Sites, None, None]:
        """Yield all records in order."""
        import cyvcf2  # only VCFs pay for loading htslib

        wanted = sorted(self.chosen.ingroup + self.chosen.outgroup)
        names = [self.samples[i] for i in wanted]
        # htslib skips unwanted samples fastest, but takes their names as one list with its own syntax.
        subset = len(wanted) < len(self.samples) and not re.search(r",|^[-^]", "\t".join(names))
        columns = np.array(wanted) if subset else np.arange(len(self.samples))
        ingroup, outgroup = (np.searchsorted(columns, group) for group in self.chosen[:2])
        cyvcf2.cyvcf2.set_htslib_log_level(_HTS_LOG_OFF)
        try:
            try:
                # An absolute path keeps htslib from taking the name for a URL.
                reader = cyvcf2.VCF(str(self.path.absolute()), samples=names if subset else None)
            except Exception as error:  # cyvcf2 raises the base class
                raise InputError(
                    f"{self.path}, lines 1 to {self._header_lines}: the VCF header is malformed, or the"
                    " file is truncated; check the #CHROM line and that no sample appears twice"
                ) from error
            with closing(reader):
                self._line, self._contig, self._last = self._header_lines, "", -1
                self._finished: set[str] = set()
                size = min(_RECORDS_AT_ONCE, _GENOTYPES_AT_ONCE // len(columns) + 1)
                while True:
                    before = self._line
                    if rows := self._read_records(islice(reader, size)):
                        yield self._sites(rows, ingroup, outgroup)
                    if self._line - before < size:
                        return
        finally:
            cyvcf2.cyvcf2.set_htslib_log_level(_HTS_LOG_DEFAULT)

    def _read_header(self) -> tuple[int, list[str]]:
        with open_text(self.path, errors="replace") as text:
            if not text.buffer.peek(16).startswith(b"##fileformat=VCF"):  # type: ignore[attr-defined]
                cause = (
                    "a VCF starts with ##fileformat=VCF, with no title, blank line or byte-order mark before"
                )
                raise fault(self.path, 1, cause)
            for number, line in enumerate(text, 1):
                if line.startswith("##contig=") and (name := re.search(r"[<,]\s*ID=([^,>]+)", line)):
                    length = re.search(r"[<,]\s*length=(\d{1,10})\b", line)
                    contig = self.contigs.setdefault(name[1].strip(), len(self.contigs))
                    self.declared[contig] = int(length[1]) if length else 0
                elif line.startswith("#CHROM"):
                    if samples := line.rstrip("\n").split("\t")[9:]:
                        return number, samples
                    raise fault(
                        self.path, number, "no samples follow FORMAT, or the columns are not tab-separated"
                    )
                elif line.strip() and not line.startswith("##"):
                    raise fault(self.path, number, "expected a ## line or the #CHROM line")
                self.declares_ancestral |= line.startswith("##INFO=<ID=AA,")
                self._phase_sets |= line.startswith("##FORMAT=<ID=PS,")
        raise InputError(f"{self.path} is truncated: its header has no #CHROM line")

    def _read_records(self, records: Iterator[Any]) -> list[tuple]:
        """For each record: genotypes, line, coordinate, number of alleles, ancestral allele and fate."""
        rows = []
        line, contig, last = self._line, self._contig, self._last
        origin = self.contigs.get(contig, 0) << CONTIG_SHIFT
        usable, filtered, indel = int(Fate.USED), int(Fate.FILTERED), int(Fate.INDEL)
        try:
            for record in records:
                name, position = record.CHROM, record.POS
                if name != contig or position < last or not name:
                    if not name.strip():
                        line += 1
                        continue
                    if name == contig or name in self._finished:
                        cause = f"{name}:{position} is out of order; sort the file, as with bcftools sort"
                        raise fault(self.path, line + 1, cause)
                    self._finished.add(name)
                    contig, origin = name, self.contigs.setdefault(name, len(self.contigs)) << CONTIG_SHIFT
                genotypes = record.genotype.array()
                if not 0 <= position <= MAX_POSITION:
                    raise fault(
                        self.path, line + 1, "the position is negative or past the limit of 2**31 - 1"
                    )
                alleles = [record.REF, *record.ALT]
                ancestral = MISSING
                if (tag := record.INFO.get("AA")) and (base := str(tag).partition("|")[0]) in _BASES:
                    self.tagged = True
                    upper = [allele.upper() for allele in alleles]
                    ancestral = upper.index(base.upper()) if base.upper() in upper else MISSING
                fate = filtered if record.FILTER else usable if _SINGLE.issuperset(alleles) else indel
                line, last = line + 1, position
                rows.append((genotypes, line, origin + (position or 1) - 1, len(alleles), ancestral, fate))
        except InputError:
            raise
        except Exception as error:  # cyvcf2 raises the base class
            raise fault(
                self.path,
                line + 1,
                "the file is truncated, or this record is malformed: it needs"
                f" {9 + len(self.samples)} tab-separated columns, with a GT for each sample",
            ) from error
        self._line, self._contig, self._last = line, contig, last
        return rows

    def _sites(self, rows: list[tuple], ingroup: NDArray[np.intp], outgroup: NDArray[np.intp]) -> Sites:
        genotypes, lines, coordinates, alleles, ancestral, fates = zip(*rows, strict=True)
        width = max(array.shape[1] for array in genotypes)
        stacked = np.array(
            [array if array.shape[1] == width else _widen(array, width) for array in genotypes]
        )
        # Codes past 127 belong to sites with so many alleles that they are not single bases.
        table = np.ascontiguousarray(np.minimum(stacked, 127).astype(np.int8).T)
        if (unknown := table[:-1].max((0, 1)) >= np.array(alleles)).any():
            raise fault(self.path, lines[unknown.argmax()], "a genotype names an allele that ALT lacks")
        calls, phased = table[:-1, ingroup], table[-1, ingroup] == 1
        if len(ingroup) * len(calls) > MAX_SAMPLE_SIZE:
            n = (calls != ABSENT).sum((0, 1))
            if n.max() > MAX_SAMPLE_SIZE:
                cause = f"n = {n.max():,} is past the limit of {MAX_SAMPLE_SIZE:,} sequences"
                raise fault(self.path, lines[n.argmax()], f"{cause}; choose samples with --popmap and --pop")
        heterozygous = ((calls[1:] != calls[0]) & (calls[1:] >= 0)).any(0)
        # Phase sets are phased only within themselves.
        unphased = (heterozygous if self._phase_sets else heterozygous & ~phased).any(0)
        if len(outgroup):
            states = consensus(table[:-1, outgroup].reshape(-1, len(rows)))
        else:
            states = np.minimum(ancestral, 127).astype(np.int8)
        return Sites(
            np.ascontiguousarray(calls), np.array(coordinates), states, np.array(fates, np.uint8), unphased
        )


def _widen(genotypes: NDArray[np.int16], width: int) -> NDArray[np.int16]:
    """Pad a record of lower ploidy, keeping the phase column last."""
    wide = np.full((len(genotypes), width), ABSENT, np.int16)
    wide[:, : genotypes.shape[1] - 1], wide[:, -1] = genotypes[:, :-1], genotypes[:, -1]
    return wide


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
