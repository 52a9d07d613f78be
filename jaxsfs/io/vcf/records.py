"""A VCF's records as runs of sites."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.sites import ABSENT, MISSING, Fate, Sites, consensus
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.io.loci import CONTIG_SHIFT
from jaxsfs.io.samples import Selection
from jaxsfs.io.stretches import Stretches
from jaxsfs.io.text import fault
from jaxsfs.io.vcf.fields import Fields
from jaxsfs.io.vcf.source import Vcf
from jaxsfs.io.vcf.tags import LONGEST_TAG, TagIds, tags_as_contigs

_LAST_POSITION = 2**31 - 1


class _Run(NamedTuple):
    """``sites`` still have positions for coordinates. ``contigs`` are as from ``Fields.contigs``."""

    sites: Sites
    lines: NDArray[np.int64]
    contigs: list[tuple[int, str]]
    has_ancestral: bool
    tags: NDArray[np.int64] | None


class VcfFile(Vcf):
    """One VCF and the choice among its samples.

    Attributes
    ----------
    has_ancestral
        Whether a record so far has a base in its AA tag.
    tags
        After the runs, if the IDs name RAD tags: the first and last record of each, merged where they overlap.
    """

    copies = 0  # only the records tell
    ploidy = None
    sequenced = None
    splits_sites = True  # records at one position are the alleles of one site

    def __init__(self, path: Path, selection: Selection, contigs: dict[str, int]) -> None:
        super().__init__(path, contigs)
        self.chosen = selection.choose(self.samples, path)
        self.has_ancestral = False
        self.tags: Stretches | None = None
        first = self.first_record()
        self._tag_ids = first and TagIds.of(first, self.source)

    def runs(self) -> Generator[Sites, None, None]:
        """Yield all records in order."""
        with closing(self.parsed(self._run)) as runs:
            placed = self._placed(runs)
            yield from _sorted(placed) if self._tag_ids else placed

    def whole_sample(self) -> Generator[Sites, None, None]:
        """Runs of all the file's samples, chosen or not, with positions for coordinates."""
        return self.parsed(lambda fields: self._sites(fields, list(range(len(self.samples))), [])[0], ahead=False)

    def _placed(self, runs: Iterator[_Run]) -> Iterator[Sites]:
        contig, last, finished, tags = "", 0, set(), []
        # Stacks writes tag by tag, and a tag on the minus strand backwards.
        slack = LONGEST_TAG if self._tag_ids else 0
        for run in runs:
            positions, origins, returns = run.sites.coordinate, [], np.zeros(len(run.lines), bool)
            for first, name in run.contigs:
                returns[first] = name != contig and name in finished
                finished.add(contig := name)
                origins.append(self.contigs.setdefault(name, len(self.contigs)) << CONTIG_SHIFT)
            sizes = np.diff([first for first, _ in run.contigs], append=len(positions))
            coordinates = np.repeat(origins, sizes) + np.maximum(positions, 1) - 1
            # Contigs come in any order, so the furthest position is followed within each run of one.
            continues = last >> CONTIG_SHIFT == origins[0] >> CONTIG_SHIFT
            rising = np.repeat(np.arange(len(sizes)) << CONTIG_SHIFT, sizes) + positions
            furthest = np.maximum(np.maximum.accumulate(rising), (last - origins[0]) * continues)
            if (backwards := returns | (rising < furthest - slack)).any():
                record = int(backwards.argmax())
                name = run.contigs[np.searchsorted(np.cumsum(sizes), record, side="right")][1]
                cause = f"{name}:{positions[record]} is out of order; sort the file, as with bcftools sort"
                raise fault(self.path, run.lines[record], cause)
            last = origins[-1] + int(furthest[-1] - rising[-1] + positions[-1])
            self.has_ancestral |= run.has_ancestral
            if run.tags is not None:
                tags.append(_tag_extents(np.stack([coordinates >> CONTIG_SHIFT, run.tags, coordinates, coordinates])))
            yield run.sites._replace(coordinate=coordinates)
        if tags:
            _, _, firsts, lasts = _tag_extents(np.hstack(tags))
            self.tags = Stretches.union(firsts, lasts + 1)

    def _run(self, fields: Fields) -> _Run:
        sites, has_ancestral = self._sites(fields, self.chosen.ingroup, self.chosen.outgroup)
        if np.prod(sites.calls.shape[:2]) > MAX_SAMPLE_SIZE:
            n = (sites.calls != ABSENT).sum((0, 1))
            cause = f"n = {n.max():,} is past the limit of {MAX_SAMPLE_SIZE:,} sequences"
            fields.refuse((n == n.max()) & (n > MAX_SAMPLE_SIZE), f"{cause}; choose samples with --popmap and --pop")
        contigs, tags = fields.contigs(), self._tag_ids.numbers(fields) if self._tag_ids else None
        return _Run(
            sites, fields.lines, contigs if tags is None else tags_as_contigs(contigs, tags), has_ancestral, tags
        )

    def _sites(self, fields: Fields, ingroup: list[int], outgroup: list[int]) -> tuple[Sites, bool]:
        """The sites, and whether any has a base in its AA tag."""
        positions, (alleles, single, bases) = fields.positions(), fields.alleles()
        substitution, block_ends = fields.changes()
        table, phased = fields.genotypes(np.array(ingroup + outgroup))
        fields.refuse(
            np.maximum(positions, block_ends) > _LAST_POSITION, f"the position is past the limit of {_LAST_POSITION:,}"
        )
        fields.refuse(table.max((0, 1)) >= alleles, "a genotype names an allele that ALT lacks")
        if len(mixed := np.flatnonzero((alleles > 2) & substitution & (bases[:, 0] > 0))):
            single[mixed] = _only_bases_called(fields, table, len(ingroup), bases, mixed)
        calls, phased = np.ascontiguousarray(table[:, : len(ingroup)]), phased[: len(ingroup)]

        heterozygous = ((calls[1:] != calls[0]) & (calls[1:] >= 0)).any(0)
        # Phase sets are phased only within themselves.
        unphased = (
            heterozygous if self.declares_phase_sets or fields.has_phase_sets() else heterozygous & ~phased
        ).any(0)
        tags, ancestral = fields.ancestral_bases(), np.full(len(positions), MISSING, np.int8)
        if outgroup:
            ancestral = consensus(table[:, len(ingroup) :].reshape(-1, len(positions)))
        elif tags.any():
            for allele in reversed(range(min(alleles.max(), bases.shape[1]))):
                ancestral[(bases[:, allele] == tags) & (tags > 0)] = allele
        fates = np.where(fields.passed(), np.where(single, Fate.USED, Fate.INDEL), Fate.FILTERED).astype(np.uint8)
        span = np.maximum(block_ends - positions, 0) + 1
        return Sites(calls, positions, ancestral, fates, unphased, substitution, span), bool(tags.any())


def _only_bases_called(
    fields: Fields, calls: NDArray[np.int8], ingroup: int, bases: NDArray[np.uint8], records: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Whether the ingroup has only single bases at these records. Calls of no allele of their own become missing."""
    own, known = calls[..., records], np.pad(bases[records] > 0, ((0, 0), (0, 1)))
    other = (own >= 0) & ~known[np.arange(len(records)), np.clip(own, 0, bases.shape[1])]
    for index in np.flatnonzero(other.any((0, 1))).tolist():
        lacking = np.isin(own[..., index], fields.uncalled_alleles(records[index]))
        calls[lacking, records[index]], other[lacking, index] = MISSING, False
    return ~other[:, :ingroup].any((0, 1))


def _tag_extents(records: NDArray[np.int64]) -> NDArray[np.int64]:
    """Columns of a contig, a tag, and a first and last coordinate, merged into one for each tag."""
    records = records[:, np.lexsort(records[1::-1])]
    starts = np.flatnonzero(np.diff(records[:2], prepend=-1).any(0))
    firsts, lasts = np.minimum.reduceat(records[2], starts), np.maximum.reduceat(records[3], starts)
    return np.vstack([records[:2, starts], firsts, lasts])


def _sorted(runs: Iterator[Sites]) -> Iterator[Sites]:
    """In order within each contig, if no record is more than a tag's length out of place."""
    held: list[Sites] = []
    for run in runs:
        run = Sites.join([*held, run])
        visit = np.cumsum(np.diff(run.coordinate >> CONTIG_SHIFT, prepend=-1) != 0)
        run = run.take(np.lexsort((run.coordinate, visit)))
        cut = int(np.argmax((visit == visit[-1]) & (run.coordinate >= run.coordinate[-1] - LONGEST_TAG)))
        held = [run.take(slice(cut, None))]
        if cut:
            yield run.take(slice(cut))
    yield from held
