"""Whether an alignment's codes for two bases, such as R and Y, are heterozygotes or unclear reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from jaxsfs.io.bases import ALLELES, FIRST_HETEROZYGOTE, single_bases

# How often a column that varies between sequences holds a matching code, in diploids and by mishap.
_IN_DIPLOIDS, _BY_MISHAP = 0.8, 0.1
_LONE_ODDS = 2  # weak evidence: diploids have many lone codes, but so do poor reads
_LEAST_ODDS = 10


class Copies(Enum):
    """What a sequence stands for."""

    HAPLOID = "one gene copy"
    DIPLOID = "an individual with two"
    INBRED = "an individual whose two are too alike to count twice"

    @property
    def counted(self) -> int:
        return 2 if self is Copies.DIPLOID else 1

    def calls(self, codes: NDArray[np.int8], columns: NDArray[np.intp]) -> NDArray[np.int8]:
        """From codes [sequence, site] in these ``columns`` to alleles [copy, sequence, site]."""
        if self is Copies.HAPLOID:
            return single_bases(codes)[None]
        if self is Copies.DIPLOID:
            return ALLELES[:, codes]
        return ALLELES[np.random.default_rng(columns[:1]).integers(2, size=codes.shape, dtype=np.int8), codes][None]


@dataclass
class Evidence:
    """Columns of two alleles, over all the files of a data set.

    Attributes
    ----------
    lone
        Those in which one code is the only sign of an allele, as it would be for an unclear read too.
    confirmed
        Those with a code, and two copies or more of each allele.
    homozygous
        Those with no code.
    columns
        All columns, the invariant ones too.
    codes, carriers, sequences
        The codes in any column, the names of the sequences that hold one, and the most sequences in a file.
    """

    lone: int = 0
    confirmed: int = 0
    homozygous: int = 0
    codes: int = 0
    carriers: set[str] = field(default_factory=set)
    sequences: int = 0
    columns: int = 0

    def add(self, names: Sequence[str], rows: Sequence[NDArray[np.int8]], columns: NDArray[np.intp]) -> None:
        """Count those ``columns`` of an alignment that are not one base throughout."""
        copies, codes = np.zeros((5, len(columns)), np.int32), np.zeros(len(columns), np.int32)
        sites = np.arange(len(columns))
        for name, row in zip(names, rows, strict=True):
            own = row[columns]
            for alleles in ALLELES:
                copies[alleles[own], sites] += 1
            codes += (coded := own >= FIRST_HETEROZYGOTE)
            if coded.any():
                self.carriers.add(name)
        _, third, minor, _ = np.sort(copies[:4], axis=0)
        biallelic = (third == 0) & (minor > 0)
        self.lone += int((biallelic & (minor == 1)).sum())
        self.confirmed += int((biallelic & (minor > 1) & (codes > 0)).sum())
        self.homozygous += int((biallelic & (codes == 0)).sum())
        self.codes += int(codes.sum())
        self.columns += len(rows[0])
        self.sequences = max(self.sequences, len(rows))

    def copies(self) -> Copies:
        """Haploid, unless the codes show otherwise."""
        lone, confirmed, homozygous = self.lone, self.confirmed, self.homozygous
        # A contaminated sample has codes just where the others vary, so one carrier shows nothing.
        if not self.codes or len(self.carriers) < min(2, self.sequences):
            return Copies.HAPLOID
        # So few diploids often share no allele that they could confirm.
        if self.sequences == 1 or (self.sequences <= 3 and lone >= max(4, 2 * homozygous)):
            return Copies.DIPLOID
        # Unclear reads that fall at random meet a variable column, or each other, about so often.
        by_chance = lone * (lone / 2 + homozygous) / self.columns
        if not confirmed or confirmed < min(lone / 10, 10 * by_chance):
            return Copies.HAPLOID
        if not homozygous:
            return Copies.DIPLOID
        if len(self.carriers) < self.sequences / 5:
            return Copies.HAPLOID
        log_odds = confirmed * math.log(_IN_DIPLOIDS / _BY_MISHAP) + min(lone, 2 * confirmed) * math.log(_LONE_ODDS)
        log_odds += homozygous * math.log((1 - _IN_DIPLOIDS) / (1 - _BY_MISHAP))
        if log_odds > math.log(_LEAST_ODDS):
            return Copies.DIPLOID
        inbred = confirmed >= max(10, lone / 2, _BY_MISHAP * (confirmed + homozygous))
        return Copies.INBRED if inbred else Copies.HAPLOID

    def notes(self) -> list[str]:
        if not self.codes:
            return []
        coded = self.confirmed + self.lone
        found = f"IUPAC codes for two bases are in {coded:,} of {coded + self.homozygous:,} columns with two alleles"
        return [
            {
                Copies.DIPLOID: f"{found}, so each sequence is a diploid individual, and gives two unphased copies.",
                Copies.INBRED: f"{found}, as in inbred diploids, so each sequence gives one copy, drawn at random.",
                Copies.HAPLOID: f"IUPAC codes for two bases ({self.codes:,} in all) do not show that the sequences are"
                " diploid, so each sequence is one copy, and such a code is a missing base.",
            }[self.copies()]
        ]
