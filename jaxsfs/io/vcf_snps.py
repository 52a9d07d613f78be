"""SNPs in several samples from a VCF: genotypes, or the read depths of pools."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.data.sites import ABSENT
from jaxsfs.data.snps import KINDS, UNCALLED, Design, Individuals, Snps, require_kind, require_size
from jaxsfs.io.diyabc.snps import Settings
from jaxsfs.io.samples import label_key, read_popmap, sex_code, strangers_of
from jaxsfs.io.selection import NOT_CHOSEN, LocusChoice
from jaxsfs.io.text import fault, some
from jaxsfs.io.vcf_header import BASES
from jaxsfs.io.vcf_stream import VcfStream

_CELLS_AT_ONCE = 1 << 18
_USUAL_KINDS = {"x": "X", "y": "Y", "m": "M", "mt": "M"}
_SPARE = 8  # loci kept in memory for each one asked for, at least

_Row = tuple[str, NDArray[Any]]  # a locus's kind, and its alleles or reads by individual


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
        Locus types by contig, beyond the usual names of X, Y and M.
    """

    def __init__(
        self,
        path: Path,
        popmap: Path | None,
        samples: Sequence[str] | None,
        pools: Mapping[str, int] | None,
        contigs: Mapping[str, str],
    ) -> None:
        self._vcf, self._pools = VcfStream(path, {}), pools
        self._kinds = {contig: require_kind(kind) for contig, kind in contigs.items()}
        self._dropped = Counter[str]()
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
        kept: dict[str, list[tuple[int, NDArray[Any]]]] = {}
        seen, strides, passed = Counter[str](), dict[str, int](), 0
        with closing(self._vcf.records(None)) as records:
            rows = self._rows(records)
            while run := list(islice(rows, _CELLS_AT_ONCE // len(self._columns) + 1)):
                failures = settings.apply(self._build(run)).failures()
                self._dropped.update({reason: int(mask.sum()) for reason, mask in failures.items()})
                for i in np.flatnonzero(~np.any(list(failures.values()), axis=0)):
                    kind, values = run[i]
                    held = kept.setdefault(kind, [])
                    if seen[kind] % strides.setdefault(kind, 1) == 0:
                        held.append((passed, values))
                    seen[kind], passed = seen[kind] + 1, passed + 1
                    spread = choice.counts is not None and choice.start is None
                    if spread and len(held) > 2 * _SPARE * (choice.counts or {}).get(kind, 0) + 1:
                        del held[1::2]
                        strides[kind] *= 2
                with located(f"{self._vcf.path} (choose fewer with 'loci')"):
                    require_size(len(self._columns), sum(map(len, kept.values())))
        loci = sorted((place, kind, values) for kind, held in kept.items() for place, values in held)
        if not loci:
            losses = ", ".join(f"{count:,} {reason}" for reason, count in (+self._dropped).items())
            raise InputError(f"{self._vcf.path} has no usable SNPs" + (f" ({losses})" if losses else ""))
        self._dropped[NOT_CHOSEN] += passed - len(loci)
        snps = self._build([(kind, values) for _, kind, values in loci])
        return settings.apply(replace(snps, dropped=dict(+self._dropped), notes=self._notes))

    def _rows(self, records: Iterator[tuple[int, str, Any]]) -> Iterator[_Row]:
        sexed, doubtful = (self._people.sexes != "9").any(), 0
        ploidy = {kind: self._people.ploidy(np.array([kind]))[:, 0] for kind in KINDS}
        for line, contig, record in records:
            if contig not in self._kinds:
                self._kinds[contig] = _USUAL_KINDS.get(re.sub("^chr", "", contig.casefold()), "A")
            kind, alleles = self._kinds[contig], [record.REF, *record.ALT]
            if reason := self._reason(record, alleles, kind, sexed):
                self._dropped[reason] += 1
            elif self._pools is not None:
                yield kind, self._reads(line, record)
            else:
                kind, genotypes, unfit = self._genotypes(line, record, kind, ploidy)
                doubtful += unfit
                yield kind, genotypes
        if doubtful:
            self._notes.append(f"Took {doubtful:,} heterozygous calls on a single gene copy as missing.")

    def _reason(self, record: Any, alleles: list[str], kind: str, sexed: bool) -> str | None:
        if record.FILTER:
            return "failed FILTER"
        if len(alleles) == 1:
            return "monomorphic"
        if len(alleles) > 2 or not BASES.issuperset(alleles):
            return "not a SNP with two alleles"
        if self._pools is not None and kind != "A":
            return "not autosomal"
        return "on X or Y, with no sexes in the map" if kind in "XY" and not sexed else None

    def _genotypes(
        self, line: int, record: Any, kind: str, ploidy: Mapping[str, NDArray[np.int8]]
    ) -> tuple[str, NDArray[np.int8], int]:
        try:
            calls = record.genotype.array()[self._columns, :-1]
        except Exception as error:  # cyvcf2 raises the base class
            raise self._vcf.malformed(line) from error
        if calls.max() > 1:
            raise fault(self._vcf.path, line, "a genotype names an allele that ALT lacks")
        written, alternate = (calls != ABSENT).sum(1), (calls == 1).sum(1)
        whole = (calls >= 0).sum(1) == written
        kind = "H" if kind == "A" and (written[whole] == 1).all() else kind
        copies = ploidy[kind]
        if (wrong := whole & ((written > 2) | (written < copies))).any():
            who = wrong.argmax()
            cause = f"{self._people.names[who]} has {written[who]} alleles where type {kind} gives it {copies[who]}"
            raise fault(self._vcf.path, line, f"{cause}; check its sex, or give the contig's type in 'contigs'")
        unfit = whole & (copies == 1) & (alternate % written != 0)
        genotypes = np.where(whole & ~unfit, np.minimum(alternate, copies), UNCALLED).astype(np.int8)
        return kind, genotypes, int(unfit.sum())

    def _reads(self, line: int, record: Any) -> NDArray[np.int32]:
        """Reads of ALT and of REF, from the fields of GATK and bcftools, VarScan or freebayes."""
        found = {tag: record.format(tag) for tag in self._vcf.formats & {"RD", "AD", "RO", "AO"}}
        options = ([found.get(tag) for tag in tags] for tags in (("RD", "AD"), ("AD",), ("RO", "AO")))
        tables: list[Any] = next((tables for tables in options if all(table is not None for table in tables)), [])
        if not tables or any(table.dtype.kind != "i" for table in tables):
            raise fault(self._vcf.path, line, "pools need read counts: an AD field, declared as Integer in the header")
        reads = np.maximum(np.hstack(tables)[self._columns], 0)
        if reads.shape[1] != 2 and reads.any():
            raise fault(self._vcf.path, line, "AD needs one count for each of the two alleles")
        return np.broadcast_to(reads, (len(reads), 2))[:, ::-1]

    def _build(self, rows: list[_Row]) -> Snps:
        kinds, table = np.array([kind for kind, _ in rows]), np.stack([values for _, values in rows], -1)
        with located(str(self._vcf.path)):
            if self._pools is None:
                return Snps.of_genotypes(self._labels, self._people, kinds, table)
            reads = self._people.totals(table)
            sizes = {label: self._pools[label] for label in self._labels}
            return Snps(Design.of_pools(sizes, len(rows), depth=reads.sum(1)), reads[:, 0])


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
