"""SNPs in several samples, from individuals or pools, and the design that simulations copy from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError, require_count

KINDS = "AHXYM"  # autosomal, haploid, X-linked, Y-linked, mitochondrial
LINKED_KINDS = "YM"
UNCALLED = -1

MAX_SAMPLES = 24
MAX_LOCI = 2_000_000
MAX_COPIES = 100_000
MAX_GENOTYPES = 500_000_000
MAX_DEPTH = 100_000

_PLOIDY = {"A": (2, 2), "H": (1, 1), "X": (1, 2), "Y": (1, 0), "M": (1, 1)}  # of a male or unknown, and of a female


@dataclass(frozen=True, eq=False)
class Individuals:
    """Who was genotyped: each one's name, sex (M, F, or 9 for unknown) and sample, numbered from 0."""

    names: tuple[str, ...]
    sexes: NDArray[np.str_]
    samples: NDArray[np.intp]

    def ploidy(self, kinds: NDArray[np.str_]) -> NDArray[np.int8]:
        """Gene copies, of shape (individuals, loci)."""
        table = np.zeros((2, len(kinds)), np.int8)
        for kind, copies in _PLOIDY.items():
            table[:, kinds == kind] = np.array(copies)[:, None]
        return table[(self.sexes == "F").astype(np.intp)]

    def totals(self, table: NDArray[np.int8]) -> NDArray[np.int32]:
        """Sum the rows of each sample."""
        return np.stack([table[self.samples == i].sum(0, dtype=np.int32) for i in range(self.samples.max() + 1)])


@dataclass(frozen=True, eq=False)
class Design:
    """What was sampled and how SNPs were chosen. Make one with ``of_individuals`` or ``of_pools``.

    Attributes
    ----------
    labels
        The samples' names.
    kinds
        One letter of ``KINDS`` for each locus.
    copies
        Gene copies that are not missing, of shape (samples, loci).
    depths
        Reads, of the same shape, for pools alone.
    individuals, called
        For genotypes alone: who they are, and the gene copies called in each at each locus.
    maf, mac, mrc
        The rarer allele's least frequency, gene copies (individuals) or reads (pools), over all samples together.
    call_rate, sample_call_rate
        The least share of individuals called, or of pools with reads: over all samples, and within each.
    filtered_upstream
        Whether the data showed a stricter filter than was stated, which is then the one given here.
    inbreeding
        For each sample, the chance that a simulated individual's two gene copies are the same one; or empty.
    """

    labels: tuple[str, ...]
    kinds: NDArray[np.str_]
    copies: NDArray[np.int32]
    depths: NDArray[np.int32] | None = None
    individuals: Individuals | None = None
    called: NDArray[np.int8] | None = None
    maf: float = 0.0
    mrc: int = 1
    males_per_female: float = 1.0
    mac: int = 1
    call_rate: float = 0.0
    sample_call_rate: float = 0.0
    filtered_upstream: bool = False
    inbreeding: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        require_count("the number of samples", len(self.labels), 1, MAX_SAMPLES)
        require_count("the number of gene copies at a locus", int(self.copies.sum(0).max(initial=0)), 0, MAX_COPIES)
        require_count("the depth of a pool", int(self.observations.max(initial=0)), 0, MAX_DEPTH)
        require_count("MRC", self.mrc, 0, MAX_DEPTH)
        require_count("MAC", self.mac, 0, MAX_COPIES // 2)
        for name in ("call_rate", "sample_call_rate"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be a share from 0 to 1, such as 0.8, not {getattr(self, name)}")
        if not 0 <= self.maf <= 0.5:
            raise InputError(f"MAF must be from 0 to 0.5, not {self.maf}")
        require_sex_ratio(self.males_per_female)

    @classmethod
    def of_individuals(
        cls,
        individuals: Sequence[int] | Mapping[str, int],
        loci: int | Mapping[str, int],
        *,
        maf: float = 0.0,
        mac: int = 1,
        males_per_female: float = 1.0,
    ) -> "Design":
        """Complete genotypes of so many ``individuals`` in each sample, at so many ``loci``, autosomal or by kind.

        Each sample has males and females in the population's ratio.
        """
        labels, sizes = _sized(individuals, "a sample's individuals")
        by_kind = loci if isinstance(loci, Mapping) else {"A": loci}
        counts = [require_count(f"the loci of type {require_kind(k)}", n, 0, MAX_LOCI) for k, n in by_kind.items()]
        require_size(sum(sizes), require_count("the number of loci", sum(counts), 1, MAX_LOCI))
        kinds = np.repeat([kind.upper() for kind in by_kind], counts)
        names = tuple(f"{label}_{i + 1}" for label, size in zip(labels, sizes, strict=True) for i in range(size))
        female = np.concatenate([np.arange(size) + 0.5 < size / (1 + abs(males_per_female)) for size in sizes])
        people = Individuals(names, np.where(female, "F", "M"), np.repeat(np.arange(len(sizes)), sizes))
        called = people.ploidy(kinds)
        return cls(labels, kinds, people.totals(called), None, people, called, maf, 1, males_per_female, mac)

    @classmethod
    def of_pools(
        cls,
        copies: Sequence[int] | Mapping[str, int],
        loci: int,
        *,
        depth: ArrayLike,
        mrc: int = 1,
        males_per_female: float = 1.0,
    ) -> "Design":
        """Pools of so many gene ``copies``, read at a ``depth`` that broadcasts to (pools, loci)."""
        labels, sizes = _sized(copies, "a pool's gene copies")
        shape = len(sizes), require_count("the number of loci", loci, 1, MAX_LOCI)
        if np.min(depth) < 0:
            raise InputError("a depth cannot be negative")
        depths = np.broadcast_to(np.minimum(depth, 2**31 - 1), shape).astype(np.int32)
        pooled = np.broadcast_to(np.array(sizes, np.int32)[:, None], shape)
        return cls(labels, np.full(loci, "A"), pooled, depths, mrc=mrc, males_per_female=males_per_female)

    @property
    def observations(self) -> NDArray[np.int32]:
        """What allele counts are out of: reads in pools, gene copies otherwise."""
        return self.copies if self.depths is None else self.depths

    @property
    def least_count(self) -> int:
        """MRC for pools, and MAC otherwise."""
        return max(self.mac, 1) if self.depths is None else self.mrc

    @cached_property
    def least_minor(self) -> NDArray[np.int64]:
        """The smallest count of its rarer allele at which each locus passes the filter."""
        return np.maximum(least_of(self.maf, self.observations.sum(0)), self.least_count)

    @property
    def filter_text(self) -> str:
        """Such as "MAF 0.05" or "MAC 3, call rate 0.8"."""
        pools = self.depths is not None
        shown = {
            f"MAF {self.maf:g}": self.maf or (not pools and self.mac < 2),
            f"{'MRC' if pools else 'MAC'} {self.least_count}": pools or self.mac > 1,
            f"call rate {self.call_rate:g}": self.call_rate,
            f"call rate {self.sample_call_rate:g} in each sample": self.sample_call_rate,
        }
        return ", ".join(text for text, applies in shown.items() if applies)

    def poorly_called(self) -> NDArray[np.bool_]:
        """The loci below either call rate. An individual with no copy of a locus is not missing there."""
        if not (self.call_rate or self.sample_call_rate):
            return np.zeros(len(self.kinds), bool)
        called: NDArray = self.observations > 0
        possible: NDArray = np.ones_like(called)
        if (people := self.individuals) and self.called is not None:
            called, possible = (people.totals(np.sign(table)) for table in (self.called, people.ploidy(self.kinds)))
        in_a_sample = (called < least_of(self.sample_call_rate, possible)).any(0)
        return in_a_sample | (called.sum(0) < least_of(self.call_rate, possible.sum(0)))

    def take(self, loci: NDArray[np.intp]) -> "Design":
        depths = None if self.depths is None else self.depths[:, loci]
        called = None if self.called is None else self.called[:, loci]
        return replace(self, kinds=self.kinds[loci], copies=self.copies[:, loci], depths=depths, called=called)

    def in_order(self, samples: list[int], labels: tuple[str, ...]) -> "Design":
        """With its samples, given by their present positions, in this order and under these ``labels``."""
        people = self.individuals and replace(self.individuals, samples=np.argsort(samples)[self.individuals.samples])
        depths = None if self.depths is None else self.depths[samples]
        ordered = replace(self, labels=labels, copies=self.copies[samples], depths=depths, individuals=people)
        return replace(ordered, inbreeding=tuple(self.inbreeding[i] for i in samples)) if self.inbreeding else ordered

    def digest(self, *tables: NDArray[np.int32]) -> str:
        """A checksum of the loci's kinds and sizes, and of further ``tables``."""
        numbers = (table.astype("<i4").tobytes() for table in (self.copies, self.observations, *tables))
        return sha256(b"".join(["".join(self.kinds.tolist()).encode(), *numbers])).hexdigest()


@dataclass(frozen=True, eq=False)
class Snps:
    """Observed or simulated SNPs.

    Attributes
    ----------
    counts
        Observations of one allele, of shape (samples, loci).
    genotypes
        Its copies in each individual, or ``UNCALLED``; None for pools.
    dropped
        Reason to the number of the file's loci left out.
    """

    design: Design
    counts: NDArray[np.int32]
    genotypes: NDArray[np.int8] | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @classmethod
    def of_genotypes(
        cls, labels: Sequence[str], individuals: Individuals, kinds: NDArray[np.str_], genotypes: NDArray[np.int8]
    ) -> "Snps":
        require_count("the number of samples", len(labels), 1, MAX_SAMPLES)  # before a pass over each
        called = individuals.ploidy(kinds) * (genotypes != UNCALLED)
        design = Design(tuple(labels), kinds, individuals.totals(called), None, individuals, called)
        genotypes = np.where(called, genotypes, np.int8(UNCALLED))
        return cls(design, individuals.totals(np.maximum(genotypes, 0)), genotypes)

    @property
    def minor(self) -> NDArray[np.int64]:
        """Each locus's count of its rarer allele, over all samples."""
        carrying = self.counts.sum(0)
        return np.minimum(carrying, self.design.observations.sum(0) - carrying)

    def failures(self) -> dict[str, NDArray[np.bool_]]:
        """The loci that the filter drops, each under its first reason."""
        design, minor = self.design, self.minor
        reasons = {
            "monomorphic": (minor == 0) & (design.least_minor > 0),
            "below the call rate": design.poorly_called(),
            f"below {'MAC' if design.depths is None else 'MRC'}": minor < design.least_count,
            "below MAF": minor < design.least_minor,
        }
        kept = np.ones(len(minor), bool)
        for fails in reasons.values():
            fails &= kept
            kept &= ~fails
        return reasons

    def take(self, loci: NDArray[np.intp]) -> "Snps":
        genotypes = None if self.genotypes is None else self.genotypes[:, loci]
        return replace(self, design=self.design.take(loci), counts=self.counts[:, loci], genotypes=genotypes)

    def in_order(self, samples: list[int], labels: tuple[str, ...]) -> "Snps":
        return replace(self, design=self.design.in_order(samples, labels), counts=self.counts[samples])


def least_of(share: float, totals: NDArray) -> NDArray[np.int64]:
    """The smallest counts that make up this share of the ``totals``: 7 of 100 reach 0.07, though 0.07 × 100 > 7."""
    least = np.floor(share * totals)
    return (least + ((least / np.maximum(totals, 1) < share) & (totals > 0))).astype(np.int64)


def copies_per_individual(kind: str, males_per_female: float) -> float:
    """G/N: a pair of lineages coalesces at rate 1/G in a population of N individuals of both sexes."""
    males = males_per_female / (1 + males_per_female)
    pairs = males * (1 - males)
    return {"A": 8 * pairs, "H": 1.0, "X": 9 * pairs / (1 + males), "Y": males, "M": 1 - males}[kind]


def require_sex_ratio(males_per_female: float) -> None:
    if not 1e-6 <= males_per_female <= 1e6:
        raise InputError(f"the number of males per female must be from 1e-6 to 1e6, not {males_per_female}")


def require_kind(letter: str) -> str:
    if len(letter) != 1 or letter.upper() not in KINDS:
        raise InputError(f"unknown locus type {letter[:20]!r}; the types are {', '.join(KINDS)}")
    return letter.upper()


def require_size(individuals: int, loci: int) -> None:
    if loci > MAX_LOCI or individuals * loci > MAX_GENOTYPES:
        raise InputError(f"the data are past the limit of {MAX_LOCI:,} loci or {MAX_GENOTYPES:,} genotypes")


def _sized(sizes: Sequence[int] | Mapping[str, int], what: str) -> tuple[tuple[str, ...], list[int]]:
    named = sizes if isinstance(sizes, Mapping) else {f"P{i}": size for i, size in enumerate(sizes, 1)}
    require_count("the number of samples", len(named), 1, MAX_SAMPLES)
    return tuple(named), [require_count(what, size, 1, MAX_COPIES) for size in named.values()]
