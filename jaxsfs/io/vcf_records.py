"""A VCF's records as runs of sites."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.sites import ABSENT, MISSING, Fate, Sites, consensus
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.io.loci import CONTIG_SHIFT
from jaxsfs.io.samples import Selection
from jaxsfs.io.text import fault
from jaxsfs.io.vcf_stream import BASES, SINGLE_BASES, VcfStream

_GENOTYPES_AT_ONCE = 1 << 18
_RECORDS_AT_ONCE = 1 << 13


class VcfFile(VcfStream):
    """One VCF and the choice among its samples. ``tagged`` says whether a record so far has a base in its AA tag."""

    copies = 0  # only the records tell
    splits_sites = True  # records at one position are the alleles of one site

    def __init__(self, path: Path, selection: Selection, contigs: dict[str, int]) -> None:
        super().__init__(path, contigs)
        self.chosen = selection.choose(self.samples, path)
        self.tagged = False

    def runs(self) -> Generator[Sites, None, None]:
        """Yield all records in order."""
        wanted = sorted(self.chosen.ingroup + self.chosen.outgroup)
        names = [self.samples[i] for i in wanted]
        # htslib skips unwanted samples fastest, but takes their names as one list with its own syntax.
        subset = len(wanted) < len(self.samples) and not any("," in name or name[:1] in "-^" for name in names)
        columns = np.array(wanted) if subset else np.arange(len(self.samples))
        ingroup, outgroup = (np.searchsorted(columns, group) for group in self.chosen[:2])
        size = min(_RECORDS_AT_ONCE, _GENOTYPES_AT_ONCE // len(columns) + 1)
        with closing(self.records(names if subset else None)) as records:
            rows = self._rows(records)
            while run := list(islice(rows, size)):
                yield self._sites(run, ingroup, outgroup)

    def _rows(self, records: Iterator[tuple[int, str, Any]]) -> Iterator[tuple]:
        """For each record: genotypes, line, coordinate, number of alleles, ancestral allele and fate."""
        contig, origin, last, finished = "", 0, 0, set()
        usable, filtered, indel = int(Fate.USED), int(Fate.FILTERED), int(Fate.INDEL)
        for line, name, record in records:
            try:
                genotypes = record.genotype.array()
                position, alleles, tag = record.POS, [record.REF, *record.ALT], record.INFO.get("AA")
            except Exception as error:  # cyvcf2 raises the base class
                raise self.malformed(line) from error
            if position < 0:  # cyvcf2 holds it in 32 bits
                raise fault(self.path, line, "the position is negative or past the limit of 2,147,483,647")
            if name != contig or position < last:
                if name in finished:
                    cause = f"{name}:{position} is out of order; sort the file, as with bcftools sort"
                    raise fault(self.path, line, cause)
                finished.add(name)
                contig, origin = name, self.contigs.setdefault(name, len(self.contigs)) << CONTIG_SHIFT
            last, ancestral = position, MISSING
            if tag and (base := str(tag).partition("|")[0].upper()) in BASES:
                self.tagged = True
                upper = alleles if base in alleles else [allele.upper() for allele in alleles]
                ancestral = upper.index(base) if base in upper else MISSING
            fate = filtered if record.FILTER else usable if SINGLE_BASES.issuperset(alleles) else indel
            yield genotypes, line, origin + (position or 1) - 1, len(alleles), ancestral, fate

    def _sites(self, rows: list[tuple], ingroup: NDArray[np.intp], outgroup: NDArray[np.intp]) -> Sites:
        genotypes, lines, coordinates, alleles, ancestral, fates = zip(*rows, strict=True)
        width = max(array.shape[1] for array in genotypes)
        stacked = np.array([array if array.shape[1] == width else _widen(array, width) for array in genotypes])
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
        unphased = (heterozygous if "PS" in self.formats else heterozygous & ~phased).any(0)
        if len(outgroup):
            states = consensus(table[:-1, outgroup].reshape(-1, len(rows)))
        else:
            states = np.minimum(ancestral, 127).astype(np.int8)
        return Sites(np.ascontiguousarray(calls), np.array(coordinates), states, np.array(fates, np.uint8), unphased)


def _widen(genotypes: NDArray[np.int16], width: int) -> NDArray[np.int16]:
    """Pad a record of lower ploidy, keeping the phase column last."""
    wide = np.full((len(genotypes), width), ABSENT, np.int16)
    wide[:, : genotypes.shape[1] - 1], wide[:, -1] = genotypes[:, :-1], genotypes[:, -1]
    return wide
