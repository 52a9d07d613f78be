"""What a pass over a file notes of its records besides their spectra, for the audit and the callable sequence."""

from functools import cached_property
from itertools import compress, islice

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.sites import Fate, Sites
from jaxsfs.io.audit.individuals import Genotypes
from jaxsfs.io.chromosomes import chromosome_kind, numbers_in_roman
from jaxsfs.io.loci import CONTIG_SHIFT, MAX_POSITION, Bed
from jaxsfs.io.vcf.records import VcfFile
from jaxsfs.io.vcf.trees import TreeFile

type Source = VcfFile | TreeFile

_LEAST_SAMPLED = 20


class Survey:
    """Arrays are by contig number, and are for use after the pass.

    Attributes
    ----------
    kinds
        Each contig's kind of chromosome.
    longest
        The most bases that the records of a kept contig span.
    """

    def __init__(
        self, file: Source, mask: Bed | None, kind: str | None, left_out: frozenset[int], sampled_cells: int
    ) -> None:
        self.file, self._mask, self._kind, self._left_out = file, mask, kind, left_out
        self.kinds: list[str] = []
        self.longest, self._roman = 0, False
        self._spans: dict[int, tuple[int, int, int]] = {}  # records, first and last position
        self._snps = [np.zeros(0, np.int64)]
        self._reach = self._adjacent = self._invariant_bases = self._others = 0
        self._sample, self._stride, self._offered = [Sites.none(len(file.chosen.ingroup))], 1, 0
        self._most_sampled = max(sampled_cells // len(file.chosen.ingroup), _LEAST_SAMPLED)

    def watch(self, run: Sites) -> Sites:
        """Take note of a run. Returns its sites on the contigs that are kept, with no base in the span of two."""
        self._name_kinds()
        contigs, ends = run.coordinate >> CONTIG_SHIFT, run.coordinate + run.span
        opening = np.flatnonzero(np.diff(contigs, prepend=-1))
        counts, lasts = np.diff(opening, append=len(contigs)), np.maximum.reduceat(ends, opening) - 1
        rows = np.stack([contigs[opening], counts, run.coordinate[opening] & MAX_POSITION, lasts & MAX_POSITION], 1)
        kept = []
        for contig, count, first, last in rows.tolist():
            earlier, first, furthest = self._spans.get(contig, (0, first, 0))
            self._spans[contig] = earlier + count, first, max(last, furthest)
            kept.append(self._keeps(contig))
            self.longest = max(self.longest, (last - first) * kept[-1])

        # Contigs come in any order, so each is moved above the one before it.
        shifts = np.repeat((np.arange(len(opening)) - contigs[opening]) << CONTIG_SHIFT, counts)
        carried = self._reach + shifts[0] if self._reach >> CONTIG_SHIFT == contigs[0] else 0
        covered = np.maximum.accumulate(np.r_[carried, ends + shifts])
        self._reach, covered = covered[-1] - shifts[-1], covered[:-1] - shifts
        self._adjacent += (adjacent := np.count_nonzero(run.coordinate <= covered))
        if self.file.splits_sites and 2 * adjacent > len(covered):  # some programs write an ALT at every base
            run = run._replace(substitution=run.substitution & (run.calls.max((0, 1)) > 0))
        starts = np.maximum(run.coordinate, covered)
        run = run._replace(span=np.maximum(ends - starts, 0))
        if not run.substitution.all():  # a block that starts inside another record is what remains of it
            run = run._replace(coordinate=np.where(run.span > 0, starts, run.coordinate))
        if not all(kept):
            run = run.take(np.flatnonzero(np.repeat(kept, counts)))
        invariant = ~run.substitution & (run.fate != Fate.INDEL)
        self._invariant_bases += int(run.span[invariant].sum())
        self._others += len(invariant) - np.count_nonzero(invariant)
        snps = run.substitution if self._mask is None else run.substitution & self._mask.blocks.holds(run.coordinate)
        self._snps.append(run.coordinate[snps])
        self._offer(run, np.flatnonzero(snps & (run.fate == Fate.USED)))
        return run

    @property
    def names(self) -> list[str]:
        return list(self.file.contigs)

    def names_of(self, contigs: NDArray[np.bool_]) -> list[str]:
        return list(compress(self.file.contigs, contigs))

    @cached_property
    def kept(self) -> NDArray[np.bool_]:
        self._name_kinds()
        return np.array(list(map(self._keeps, range(len(self.kinds)))), bool)

    @cached_property
    def declared(self) -> NDArray[np.bool_]:
        """Whether the header lists the contig."""
        return np.isin(np.arange(len(self.file.contigs)), list(self.file.declared))

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """As the header gives them, or 0."""
        lengths = np.zeros(len(self.file.contigs), np.int64)
        lengths[list(self.file.declared)] = list(self.file.declared.values())
        return lengths

    @cached_property
    def extents(self) -> NDArray[np.int64]:
        """Rows of the number of records, and of the zero-based positions of the first and the last base in them."""
        table = np.zeros((3, len(self.file.contigs)), np.int64)
        table[:, list(self._spans)] = np.reshape(list(self._spans.values()), (-1, 3)).T
        return table

    @property
    def seen(self) -> NDArray[np.bool_]:
        """Whether the contig has records, and is kept."""
        return (self.extents[0] > 0) & self.kept

    @cached_property
    def snps(self) -> NDArray[np.int64]:
        """The distinct coordinates of the substitutions, usable or not, in order."""
        coordinates = np.sort(np.concatenate(self._snps), kind="stable")
        self._snps.clear()
        return coordinates[np.diff(coordinates, prepend=-1) > 0]

    @property
    def lists_invariant_sites(self) -> bool:
        """Whether the records tile what was sequenced, as in a gVCF or a VCF of all sites."""
        records = self.extents[0].sum()
        tiled = 2 * self._adjacent >= records - len(self._spans) or self._invariant_bases > 10 * records
        return bool(tiled and self._invariant_bases > self._others)

    @cached_property
    def genotypes(self) -> Genotypes:
        """Of an even spread of the variable sites, in order."""
        genotypes = Genotypes.of(Sites.join(self._sample))
        return genotypes.take(np.argsort(genotypes.coordinate, kind="stable"))

    def _keeps(self, contig: int) -> bool:
        return self._kind in (None, self.kinds[contig]) and contig not in self._left_out

    def _name_kinds(self) -> None:
        names = list(islice(reversed(self.file.contigs), len(self.file.contigs) - len(self.kinds)))[::-1]
        self._roman = self._roman or numbers_in_roman(names)
        self.kinds += [chromosome_kind(name, roman=self._roman) for name in names]

    def _offer(self, run: Sites, snps: NDArray[np.intp]) -> None:
        """Keep every ``_stride``-th site, and double that whenever there are too many."""
        self._sample.append(run.take(snps[-self._offered % self._stride :: self._stride]))
        self._offered += len(snps)
        while self._offered > self._most_sampled * self._stride:
            sample = Sites.join(self._sample)
            self._sample, self._stride = [sample.take(np.arange(0, len(sample.coordinate), 2))], 2 * self._stride


def all_list_invariant_sites(surveys: list[Survey]) -> bool:
    """Of the files that have records."""
    kinds = {survey.lists_invariant_sites: survey.file.path for survey in surveys if survey.seen.any()}
    if len(kinds) > 1:
        raise InputError(f"{kinds[True]} lists invariant sites, but {kinds[False]} does not; their lengths cannot mix")
    return True in kinds


def offsets(surveys: list[Survey]) -> NDArray[np.int64]:
    """What to add to each file's coordinates to keep its contigs apart from those of the others."""
    return np.cumsum([0, *(len(survey.kept) for survey in surveys[:-1])]) << CONTIG_SHIFT
