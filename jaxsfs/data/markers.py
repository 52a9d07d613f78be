"""Microsatellites and sequences in several samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located, require_count
from jaxsfs.data.snps import MAX_SAMPLES, Design, require_kind, require_sex_ratio

BASES = "ACGTN"
UNKNOWN = BASES.index("N")

MAX_LOCI = 20_000
MAX_INDIVIDUALS = 20_000
MAX_GENOTYPES = 5_000_000
MAX_RANGE = 1023  # bases from the shortest allele that a microsatellite allows to the longest
MAX_SITES = 1_000_000
MAX_BASES = 500_000_000
MAX_SEQUENCE_PAIRS = 400_000_000  # over all loci


@dataclass(frozen=True, eq=False)
class _Locus:
    """``ploidy`` is each individual's gene copies, and ``called``, of shape (individuals, 2), those not missing.

    ``kind`` is a locus type, as for SNPs, and groups are numbered from 1.
    """

    name: str
    kind: str
    group: int
    ploidy: NDArray[np.int8]
    called: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Microsatellite(_Locus):
    """``alleles`` are lengths in bases, of shape (individuals, 2). Mutation keeps them within so many ``states``."""

    alleles: NDArray[np.int32]
    motif: int
    states: int

    def __post_init__(self) -> None:
        with located(f"locus {self.name}"):
            require_count("the motif's length", self.motif, 1, MAX_RANGE)
            require_count("the number of states", self.states, 2, MAX_RANGE // self.motif + 1)
            if (span := self._extremes[1] - self._extremes[0]) > self.width:
                raise InputError(
                    f"alleles from {self._extremes[0]} to {self._extremes[1]} need {-(-span // self.motif) + 1} states"
                    f" with a motif of {self.motif}, not {self.states}"
                )

    @property
    def width(self) -> int:
        return (self.states - 1) * self.motif

    @property
    def shortest(self) -> int:
        """The range's lower end: centred as in DIYABC, but moved if that would leave an allele out."""
        least, most = self._extremes
        return int(np.clip((least + most) // 2 - (self.states // 2 - 1) * self.motif, most - self.width, least))

    @cached_property
    def _extremes(self) -> tuple[int, int]:
        seen = self.alleles[self.called]
        return (int(seen.min()), int(seen.max())) if len(seen) else (500, 500)


@dataclass(frozen=True, eq=False)
class Alignment(_Locus):
    """``alleles`` are positions in ``BASES``, of shape (individuals, 2, sites)."""

    alleles: NDArray[np.int8]

    @property
    def sites(self) -> int:
        return self.alleles.shape[-1]

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """Of the four bases over all samples."""
        counts = np.bincount(self.alleles[self.called].ravel(), minlength=UNKNOWN)[:UNKNOWN]
        return counts / counts.sum() if counts.any() else np.full(UNKNOWN, 1 / UNKNOWN)


type Locus = Microsatellite | Alignment


@dataclass(frozen=True)
class Loci:
    """A group of loci to simulate: microsatellites with a ``motif``, or sequences of so many ``sites``."""

    count: int
    kind: str = "A"
    motif: int | None = None
    states: int = 40
    sites: int | None = None


@dataclass(frozen=True, eq=False)
class Markers:
    """Observed or simulated loci. Simulations copy their samples, missing data, ranges and base frequencies.

    Attributes
    ----------
    labels
        The samples' names.
    names, samples
        Each individual's name, and its sample from 0. Individuals are in order of sample.
    observed
        False if these only describe what to simulate.
    """

    labels: tuple[str, ...]
    names: tuple[str, ...]
    samples: NDArray[np.intp]
    loci: tuple[Locus, ...]
    males_per_female: float = 1.0
    notes: Sequence[str] = field(default=(), repr=False)
    observed: bool = True

    def __post_init__(self) -> None:
        require_count("the number of samples", len(self.labels), 1, MAX_SAMPLES)
        require_marker_size(len(self.names), len(self.loci))
        require_sex_ratio(self.males_per_female)
        if alignments := self.alignments:
            copies = int(np.max([locus.ploidy for locus in alignments], 0).sum())
            require_sequence_size(len(alignments), copies, max(locus.sites for locus in alignments))

    @classmethod
    def of_design(
        cls, individuals: Sequence[int] | Mapping[str, int], groups: Sequence[Loci], *, males_per_female: float = 1.0
    ) -> "Markers":
        """Complete genotypes of so many ``individuals`` in each sample, to simulate without any data."""
        design = Design.of_individuals(individuals, 1, males_per_female=males_per_female)
        people, loci = design.individuals, list[Locus]()
        assert people is not None
        require_marker_size(len(people.names), sum(require_count("loci", g.count, 1, MAX_LOCI) for g in groups))
        for number, group in enumerate(groups, 1):
            ploidy = people.ploidy(np.array([kind := require_kind(group.kind)]))[:, 0]
            common = f"G{number}", kind, number, ploidy, np.arange(2) < ploidy[:, None]
            if (group.motif is None) == (group.sites is None):
                raise InputError(f"group {number} needs a motif, for microsatellites, or else a number of sites")
            if group.motif is not None:
                locus: Locus = Microsatellite(
                    *common, np.full((len(ploidy), 2), 500, np.int32), group.motif, group.states
                )
            else:
                sites = require_count("sites", group.sites or 0, 1, MAX_SITES)
                require_sequence_size(group.count, int(ploidy.sum()), sites)
                bases = np.tile((np.arange(sites) % 4).astype(np.int8), (len(ploidy), 2, 1))
                locus = Alignment(*common, bases)
            loci += [replace(locus, name=f"G{number}_{i + 1}") for i in range(group.count)]
        return cls(design.labels, people.names, people.samples, tuple(loci), males_per_female, observed=False)

    @property
    def microsatellites(self) -> list[Microsatellite]:
        return [locus for locus in self.loci if isinstance(locus, Microsatellite)]

    @property
    def alignments(self) -> list[Alignment]:
        return [locus for locus in self.loci if isinstance(locus, Alignment)]

    def totals(self, each: NDArray) -> NDArray[np.int32]:
        """Sum a number for each individual by sample."""
        return np.bincount(self.samples, each, len(self.labels)).astype(np.int32)

    def in_order(self, labels: Sequence[str], own: Sequence[str]) -> "Markers":
        """With these samples, among which its own are spelled as in ``own``."""
        samples = np.array([labels.index(label) for label in own])[self.samples]
        order = np.argsort(samples, kind="stable")
        loci = (replace(x, ploidy=x.ploidy[order], called=x.called[order], alleles=x.alleles[order]) for x in self.loci)  # type: ignore[arg-type]
        names = tuple(self.names[i] for i in order)
        return replace(self, labels=tuple(labels), names=names, samples=samples[order], loci=tuple(loci))

    def digest(self) -> str:
        """A checksum of all that simulations and statistics depend on."""
        total = sha256(self.samples.astype("<i4").tobytes())
        for locus in self.loci:
            shape = (locus.motif, locus.states) if isinstance(locus, Microsatellite) else locus.sites
            total.update(
                f"{locus.kind} {locus.group} {shape}".encode() + locus.ploidy.tobytes() + locus.called.tobytes()
            )
            total.update(locus.alleles[locus.called].astype("<i2").tobytes())
        return total.hexdigest()


def require_marker_size(individuals: int, loci: int) -> None:
    if not loci:
        raise InputError("there are no loci")
    if individuals > MAX_INDIVIDUALS or loci > MAX_LOCI or individuals * loci > MAX_GENOTYPES:
        raise InputError(
            f"the data are past the limit of {MAX_INDIVIDUALS:,} individuals, {MAX_LOCI:,} loci or"
            f" {MAX_GENOTYPES:,} genotypes"
        )


def require_sequence_size(loci: int, copies: int, sites: int) -> None:
    if sites > MAX_SITES or loci * copies * sites > MAX_BASES or loci * copies**2 > MAX_SEQUENCE_PAIRS:
        raise InputError(
            f"{loci:,} loci of {copies:,} sequences and up to {sites:,} sites are past the limit of"
            f" {MAX_SITES:,} sites, {MAX_BASES:,} bases, or {MAX_SEQUENCE_PAIRS:,} for loci × sequences²"
        )
