"""SNPs in several samples from a VCF: genotypes, or the read depths of pools."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.data.sites import ABSENT, MISSING
from jaxsfs.data.snps import KINDS, MAX_DEPTH, UNCALLED, Design, Individuals, Snps, require_kind, require_size
from jaxsfs.data.upstream_filter import ENOUGH_LOCI
from jaxsfs.io.chromosomes import chromosome_kind, chromosome_kinds
from jaxsfs.io.diyabc.snps import Settings
from jaxsfs.io.samples import label_key, read_popmap, sex_code, strangers_of
from jaxsfs.io.selection import NOT_CHOSEN, LocusChoice
from jaxsfs.io.text import some
from jaxsfs.io.vcf.alleles import two_allele_calls, two_allele_reads
from jaxsfs.io.vcf.fields import Fields
from jaxsfs.io.vcf.source import Vcf

_NOT_A_SNP = "not a SNP with two alleles"
_SPARE = 8  # loci kept in memory for each one asked for, at least


class _Loci(NamedTuple):
    """Each one's line and kind, and its alleles or reads by individual. The last axis is the locus."""

    lines: NDArray[np.int64]
    kinds: NDArray[np.str_]
    values: NDArray

    def take(self, index: NDArray) -> "_Loci":
        return _Loci._make(part[..., index] for part in self)

    @staticmethod
    def join(parts: Sequence["_Loci"]) -> "_Loci":
        return _Loci._make(np.concatenate(each, -1) for each in zip(*parts, strict=True))


class _Spread:
    """Every ``stride``-th of the loci that it is offered. The stride doubles whenever it holds over ``most``."""

    def __init__(self, most: float) -> None:
        self.most, self.stride, self.offered, self.held = most, 1, 0, 0
        self.parts: list[_Loci] = []

    def offer(self, loci: _Loci) -> None:
        self.parts.append(loci.take(np.arange(-self.offered % self.stride, len(loci.lines), self.stride)))
        self.offered, self.held = self.offered + len(loci.lines), self.held + len(self.parts[-1].lines)
        while self.held > self.most:
            self.parts = [_Loci.join(self.parts).take(np.arange(0, self.held, 2))]
            self.stride, self.held = 2 * self.stride, len(self.parts[0].lines)


class VcfSnps:
    """A VCF with its samples put into populations.

    Parameters
    ----------
    popmap
        Lines of a VCF sample, its population and perhaps its sex. Without one, each VCF sample is a pool.
    samples
        The populations to use, in order; by default those of ``pools``, or all in the map's order.
    pools
        Gene copies by population. If given, reads are counted, not genotypes.
    contigs
        Locus types by contig, beyond the usual names of sex chromosomes and organelles.
    """

    def __init__(
        self,
        path: Path,
        popmap: Path | None,
        samples: Sequence[str] | None,
        pools: Mapping[str, int] | None,
        contigs: Mapping[str, str],
    ) -> None:
        self._vcf, self._pools = Vcf(path, {}), pools
        declared = list(self._vcf.contigs)
        self._kinds = dict(zip(declared, chromosome_kinds(declared), strict=True))
        self._kinds |= {contig: require_kind(kind) for contig, kind in contigs.items()}
        names = self._vcf.samples
        if popmap is None and pools is None:
            raise InputError(f"{path} is a VCF, so it needs a population map, or the sizes of its pools")
        found = None if popmap is None else read_popmap(popmap, names, path)
        assigned = dict(enumerate(names)) if found is None else found.labels
        known = {label_key(label): label for label in reversed(assigned.values())}
        self._labels = list(samples or pools or dict.fromkeys(known[label_key(x)] for x in assigned.values()))
        order = {label_key(label): i for i, label in enumerate(self._labels)}
        if unknown := [label for label in self._labels if label_key(label) not in known]:
            raise InputError(
                f"unknown population {unknown[0]!r}: {popmap or path} has {some(sorted(known.values()), 20)}"
            )
        if len(order) < len(self._labels) or (pools is not None and not set(self._labels) <= set(pools)):
            raise InputError("each population must be listed once, and each pool needs its gene copies")
        self._columns = np.array([i for i, label in assigned.items() if label_key(label) in order])
        self._people = Individuals(
            tuple(names[i] for i in self._columns),
            np.array([sex_code(found.extras[i] if found else "") for i in self._columns]),
            np.array([order[label_key(assigned[i])] for i in self._columns]),
        )
        self._notes = []
        if unused := sorted(set(range(len(names))) - set(self._columns.tolist())):
            self._notes.append(
                f"Left out samples of {path} in no chosen population: {some([names[i] for i in unused])}."
            )
        if found and (strangers := strangers_of(found, self._labels)):
            self._notes.append(f"Samples in {popmap} that {path} lacks: {some(strangers)}.")

    def read(self, settings: Settings, choice: LocusChoice) -> Snps:
        """The loci that pass the filter. Where far more do than ``choice`` needs, only an even spread is kept."""
        wanted = choice.counts if choice.start is None else None
        spreads = {
            kind: _Spread(math.inf if wanted is None else 2 * _SPARE * wanted.get(kind, 0) + 1) for kind in KINDS
        }
        dropped, doubtful = Counter[str](), 0
        with closing(self._vcf.parsed(partial(self._passing, settings))) as blocks:
            for loci, losses, unfit in blocks:
                dropped, doubtful = dropped + losses, doubtful + unfit
                for kind in set(loci.kinds.tolist()):
                    spreads[kind].offer(loci.take(loci.kinds == kind))
                with located(f"{self._vcf.path} (choose fewer with 'loci')"):
                    require_size(len(self._columns), sum(spread.held for spread in spreads.values()))
        if not (parts := [part for spread in spreads.values() for part in spread.parts]):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
            raise InputError(f"{self._vcf.path} has no usable SNPs" + (f" ({reasons})" if reasons else ""))
        dropped[NOT_CHOSEN] = sum(spread.offered - spread.held for spread in spreads.values())
        loci = _Loci.join(parts)
        notes = list(self._notes)
        if doubtful:
            notes.append(f"Took {doubtful:,} heterozygous calls on a single gene copy as missing.")
        snps = self._build(loci.take(np.argsort(loci.lines)))
        return settings.apply(replace(snps, dropped=dict(+dropped), notes=notes))

    def all_columns(self) -> Snps | None:
        """The file's first SNPs in all its individuals as one sample; or None if no individual was left out."""
        names = self._vcf.samples
        if self._pools is not None or len(self._columns) == len(names):
            return None
        whole, parts = copy(self), list[_Loci]()
        whole._columns, whole._labels = np.arange(len(names)), ["all"]
        whole._people = Individuals(tuple(names), np.full(len(names), "9"), np.zeros(len(names), np.intp))
        # Those who were left out may have another ploidy, which is no fault of the analysis.
        with suppress(InputError), closing(self._vcf.parsed(partial(whole._passing, Settings()))) as blocks:
            for loci, _, _ in blocks:
                parts += [loci] if len(loci.lines) else []
                if sum(len(part.lines) for part in parts) > ENOUGH_LOCI:
                    break
        return whole._build(_Loci.join(parts)) if parts else None

    def _passing(self, settings: Settings, fields: Fields) -> tuple[_Loci, Counter[str], int]:
        """A block's loci that pass the filter, why the others do not, and how many calls were taken as missing."""
        firsts, contigs = zip(*fields.contigs(), strict=True)
        kinds = np.repeat(list(map(self._kind, contigs)), np.diff(firsts, append=len(fields.lines)))
        alleles, single, bases = fields.alleles()
        listed = np.count_nonzero(bases, axis=1)
        flaws = {
            "failed FILTER": ~fields.passed(),
            "monomorphic": (alleles == 1) | (single & (listed < 2)),
            _NOT_A_SNP: listed < 2,
            "on Z or W": np.isin(kinds, ["Z", "W"]),
            "not autosomal": (kinds != "A") & (self._pools is not None),
            "on X or Y, with no sexes in the map": np.isin(kinds, ["X", "Y"]) & (self._people.sexes == "9").all(),
        }
        usable, dropped = np.ones(len(kinds), bool), Counter[str]()
        for reason, flawed in flaws.items():
            dropped[reason] = int((flawed & usable).sum())
            usable &= ~flawed
        fields, kinds = fields.take(usable), kinds[usable]
        if usable.any():
            values, usable = (two_allele_calls if self._pools is None else two_allele_reads)(fields, self._columns)
            dropped[_NOT_A_SNP] += int((~usable).sum())
            if not usable.all():
                fields, kinds, values = fields.take(usable), kinds[usable], values[..., usable]
        if not usable.any():
            return _Loci(fields.lines, kinds, np.zeros(0)), dropped, 0
        if self._pools is None:
            loci, unfit = self._genotypes(fields, kinds, values)
        else:
            fields.refuse(values.max((0, 1)) > MAX_DEPTH, f"a read count is past the limit of {MAX_DEPTH:,}")
            loci, unfit = _Loci(fields.lines, kinds, values[::-1].swapaxes(0, 1).astype(np.int32)), 0
        failures = settings.apply(self._build(loci)).failures()
        dropped.update({reason: int(mask.sum()) for reason, mask in failures.items()})
        return loci.take(~np.any(list(failures.values()), axis=0)), dropped, unfit

    def _kind(self, contig: str) -> str:
        kind = self._kinds.get(contig) or chromosome_kind(contig)
        return "M" if kind == "C" else kind  # both organelles come from the mother, so they share a genealogy

    def _genotypes(self, fields: Fields, kinds: NDArray[np.str_], calls: NDArray) -> tuple[_Loci, int]:
        written, alternate = (calls != ABSENT).sum(0, dtype=np.int16), (calls == 1).sum(0, dtype=np.int8)
        whole = (calls != MISSING).all(0)
        kinds = np.where((kinds == "A") & ~(whole & (written > 1)).any(0), "H", kinds)
        copies = self._people.ploidy(kinds)
        if (wrong := whole & ((written > 2) | (written < copies))).any():
            at = wrong.any(0).argmax()
            who = wrong[:, at].argmax()
            fields.refuse(
                wrong.any(0),
                f"{self._people.names[who]} has {written[who, at]} alleles where type {kinds[at]} gives it"
                f" {copies[who, at]}; check its sex, or give the contig's type in 'contigs'",
            )
        unfit = whole & (copies == 1) & (alternate > 0) & (alternate < written)
        genotypes = np.where(whole & ~unfit, np.minimum(alternate, copies), np.int8(UNCALLED))
        return _Loci(fields.lines, kinds, genotypes), int(unfit.sum())

    def _build(self, loci: _Loci) -> Snps:
        with located(str(self._vcf.path)):
            if self._pools is None:
                return Snps.of_genotypes(self._labels, self._people, loci.kinds, loci.values)
            reads = self._people.totals(loci.values)
            sizes = {label: self._pools[label] for label in self._labels}
            return Snps(Design.of_pools(sizes, len(loci.kinds), depth=reads.sum(1)), reads[:, 0])


def vcf_lines(snps: Snps) -> Iterator[str]:
    """The lines of a VCF. Loci of types X, Y and M lie on contigs of those names, and each other locus on its own."""
    design = snps.design
    kinds = design.kinds.tolist()
    contigs = [f"locus{i}" if kind in "AH" else f"chr{kind}" for i, kind in enumerate(kinds, 1)]
    yield "##fileformat=VCFv4.2"
    yield from (f"##contig=<ID={contig}>" for contig in dict.fromkeys(contigs))
    yield '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">'
    yield '##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Reads of each allele">'
    names = design.labels if design.individuals is None else design.individuals.names
    yield "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *names])
    written = np.array([[".", ".", ".", "."], ["0", "1", "", "."], ["0/0", "0/1", "1/1", "./."]])
    ploidy = None if design.individuals is None else design.individuals.ploidy(design.kinds)
    for i in sorted(range(len(kinds)), key=lambda i: "XYM".find(kinds[i])):
        if ploidy is None or snps.genotypes is None:
            pairs = zip(snps.counts[:, i].tolist(), design.observations[:, i].tolist(), strict=True)
            fields = ["AD", *(f"{depth - count},{count}" for count, depth in pairs)]
        else:
            fields = ["GT", *written[ploidy[:, i], snps.genotypes[:, i]].tolist()]
        yield "\t".join([contigs[i], str(i + 1 if kinds[i] in "XYM" else 1), ".\tA\tT\t.\tPASS\t.", *fields])


def popmap_lines(design: Design) -> Iterator[str]:
    people = design.individuals
    if people is not None:
        for i in np.argsort(people.samples, kind="stable"):
            yield f"{people.names[i]}\t{design.labels[people.samples[i]]}\t{people.sexes[i]}"
