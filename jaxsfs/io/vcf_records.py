"""A VCF's records as runs of sites."""

from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.sites import ABSENT, MISSING, Fate, Sites, consensus
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.io.loci import CONTIG_SHIFT
from jaxsfs.io.samples import Selection
from jaxsfs.io.text import fault
from jaxsfs.io.vcf_fields import Fields
from jaxsfs.io.vcf_source import Vcf

_LAST_POSITION = 2**31 - 1


class _Run(NamedTuple):
    """``sites`` still have positions for coordinates. ``contigs`` are as from ``Fields.contigs``."""

    sites: Sites
    lines: NDArray[np.int64]
    contigs: list[tuple[int, str]]
    tagged: bool


class VcfFile(Vcf):
    """One VCF and the choice among its samples. ``tagged`` says whether a record so far has a base in its AA tag."""

    copies = 0  # only the records tell
    splits_sites = True  # records at one position are the alleles of one site

    def __init__(self, path: Path, selection: Selection, contigs: dict[str, int]) -> None:
        super().__init__(path, contigs)
        self.chosen = selection.choose(self.samples, path)
        self.tagged = False

    def runs(self) -> Generator[Sites, None, None]:
        """Yield all records in order."""
        contig, last, finished = "", 0, set()
        for run in self.parsed(self._run):
            positions, origins = run.sites.coordinate, []
            backwards = np.diff(positions, prepend=last) < 0
            for first, name in run.contigs:
                if name != contig:
                    backwards[first] = name in finished
                finished.add(contig := name)
                origins.append(self.contigs.setdefault(name, len(self.contigs)) << CONTIG_SHIFT)
            sizes = np.diff([first for first, _ in run.contigs], append=len(positions))
            if backwards.any():
                record = int(backwards.argmax())
                name = run.contigs[np.searchsorted(np.cumsum(sizes), record, side="right")][1]
                cause = f"{name}:{positions[record]} is out of order; sort the file, as with bcftools sort"
                raise fault(self.path, run.lines[record], cause)
            last, self.tagged = positions[-1], self.tagged or run.tagged
            yield run.sites._replace(coordinate=np.repeat(origins, sizes) + np.maximum(positions, 1) - 1)

    def _run(self, fields: Fields) -> _Run:
        ingroup, outgroup, lines = self.chosen.ingroup, self.chosen.outgroup, fields.lines
        positions, (alleles, single, bases) = fields.positions(), fields.alleles()
        table, phased = fields.genotypes(np.array(ingroup + outgroup))
        calls, phased = np.ascontiguousarray(table[:, : len(ingroup)]), phased[: len(ingroup)]
        fields.refuse(positions > _LAST_POSITION, f"the position is past the limit of {_LAST_POSITION:,}")
        fields.refuse(table.max((0, 1)) >= alleles, "a genotype names an allele that ALT lacks")
        if len(ingroup) * len(calls) > MAX_SAMPLE_SIZE and (n := (calls != ABSENT).sum((0, 1))).max() > MAX_SAMPLE_SIZE:
            cause = f"n = {n.max():,} is past the limit of {MAX_SAMPLE_SIZE:,} sequences"
            fields.refuse(n == n.max(), f"{cause}; choose samples with --popmap and --pop")

        heterozygous = ((calls[1:] != calls[0]) & (calls[1:] >= 0)).any(0)
        # Phase sets are phased only within themselves.
        unphased = (heterozygous if self.declares_phase_sets else heterozygous & ~phased).any(0)
        tags, ancestral = fields.ancestral_bases(), np.full(len(lines), MISSING, np.int8)
        if outgroup:
            ancestral = consensus(table[:, len(ingroup) :].reshape(-1, len(lines)))
        elif tags.any():
            for allele in reversed(range(min(alleles.max(), bases.shape[1]))):
                ancestral[(bases[:, allele] == tags) & (tags > 0)] = allele
        fates = np.where(fields.passed(), np.where(single, Fate.USED, Fate.INDEL), Fate.FILTERED).astype(np.uint8)
        return _Run(Sites(calls, positions, ancestral, fates, unphased), lines, fields.contigs(), bool(tags.any()))
