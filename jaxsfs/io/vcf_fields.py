"""The few fields of a VCF that spectra need, from a block of whole lines at once.

Handing records over one by one from htslib is several times slower than all the rest of the reading. Here the usual
forms are array operations, and only unusual records are split in Python.
"""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.sites import ABSENT, MISSING
from jaxsfs.io.vcf_header import BASES, SINGLE_BASES

_CHROM, _POS, _, _REF, _ALT, _, _FILTER, _INFO, _FORMAT, _SAMPLES = range(10)
_TAB, _NEWLINE = 9, 10
_MOST_BASES, _MOST_DIGITS, _LONGEST_NAME = 8, 10, 64
_ODD = 100
_GENOTYPE = re.compile(rb"(\d{1,4}|\.)([/|](\d{1,4}|\.))*")


def _table(values: dict[bytes, int], default: int, dtype: type) -> NDArray:
    """By byte."""
    table: NDArray = np.full(256, default, dtype)
    for letters, value in values.items():
        table[list(letters)] = value
    return table


_UPPER = _table({base.encode(): ord(base.upper()) for base in BASES}, 0, np.uint8)
_IS_SINGLE = _table({"".join(base for base in SINGLE_BASES if len(base) == 1).encode(): 1}, 0, bool)
_ENDS_TAG = _table({b"|;\t": 1}, 0, bool)


class MalformedError(Exception):
    """At this line of the block, from 0."""

    def __init__(self, line: int | np.integer) -> None:
        self.line = int(line)


class Fields:
    """``lines`` has each record's line in the block, from 0. Blank lines hold no record."""

    def __init__(self, block: bytes, samples: int) -> None:
        self.block, self.bytes = block, np.frombuffer(block + bytes(_LONGEST_NAME), np.uint8)
        marks = np.flatnonzero(self.bytes[: len(block)] <= _NEWLINE)
        breaks = np.flatnonzero(self.bytes.take(marks) == _NEWLINE)
        widths, origins = np.diff(breaks, prepend=-1), np.r_[0, marks[breaks] + 1]
        whole = widths == _SAMPLES + samples
        for line in np.flatnonzero(~whole | (self.bytes[origins[:-1]] <= ord(" "))):
            if block[origins[line] : origins[line + 1]].strip():
                raise MalformedError(line)
            whole[line] = False
        self.lines = np.flatnonzero(whole)
        self.ends = (marks if whole.all() else marks[np.repeat(whole, widths)]).reshape(-1, _SAMPLES + samples)
        self.starts = np.vstack([origins[self.lines], self.ends[:, :_FORMAT].T + 1])
        self.lengths = self.ends[:, :_SAMPLES].T - self.starts

    def text(self, record: int, first: int, last: int) -> bytes:
        return self.block[self.starts[first, record] : self.ends[record, last]]

    def contigs(self) -> list[tuple[int, str]]:
        """The first record of each run of one contig, and its name."""
        lengths = self.lengths[_CHROM]
        differs = (np.diff(lengths) != 0) | (lengths[1:] > _LONGEST_NAME)
        for place in range(min(lengths.max(), _LONGEST_NAME)):
            letters = self.bytes.take(self.starts[_CHROM] + np.minimum(place, lengths))
            differs |= letters[1:] != letters[:-1]
        firsts = [0, *(np.flatnonzero(differs) + 1).tolist()]
        return [(record, self.text(record, _CHROM, _CHROM).decode(errors="replace")) for record in firsts]

    def positions(self) -> NDArray[np.int64]:
        lengths, values = self.lengths[_POS], np.zeros(len(self.lines), np.int64)
        faulty = (lengths == 0) | (lengths > _MOST_DIGITS)
        for place in range(min(lengths.max(), _MOST_DIGITS)):
            digits = (self.bytes.take(self.starts[_POS] + place) - np.uint8(ord("0"))) * (place < lengths)
            values, faulty = np.where(place < lengths, 10 * values + digits, values), faulty | (digits > 9)
        self.refuse(faulty)
        return values

    def alleles(self) -> tuple[NDArray, NDArray, NDArray]:
        """How many, whether all are single bases, and [record, allele]: those bases in upper case, or 0."""
        reference, alternate = self.bytes.take(self.starts[[_REF, _ALT]])
        none = alternate == ord(".")
        counts, single = 2 - none.astype(np.int64), _IS_SINGLE[reference] & (_IS_SINGLE[alternate] | none)
        bases = np.zeros((len(counts), _MOST_BASES), np.uint8)
        bases[:, 0], bases[:, 1] = _UPPER[reference], _UPPER[alternate]
        if len(longer := np.flatnonzero((self.lengths[[_REF, _ALT]] != 1).any(axis=0))):
            spans = zip(self.starts[_REF, longer].tolist(), self.ends[longer, _ALT].tolist(), strict=True)
            counts[longer], single[longer], rows = zip(*(_alleles(self.block[a:b]) for a, b in spans), strict=True)
            bases[longer] = np.frombuffer(b"".join(rows), np.uint8).reshape(-1, _MOST_BASES)
        return counts, single, bases

    def passed(self) -> NDArray[np.bool_]:
        return self._is(_FILTER, b".") | self._is(_FILTER, b"PASS")

    def ancestral_bases(self) -> NDArray[np.uint8]:
        """The AA tag's base in upper case, or 0."""
        found = np.zeros(len(self.lines), np.uint8)
        if b"AA=" in self.block:
            signs = np.flatnonzero(self.bytes == ord("="))
            signs = signs[(self.bytes[signs - 1] == ord("A")) & (self.bytes[signs - 2] == ord("A"))]
            records = np.searchsorted(self.starts[_CHROM], signs, side="right") - 1
            opens = (self.bytes[signs - 3] == ord(";")) | (self.bytes[signs - 3] == _TAB)
            inside = (signs > self.starts[_INFO, records]) & (signs < self.ends[records, _INFO])
            tags = opens & inside & _ENDS_TAG[self.bytes[signs + 2]]
            found[records[tags]] = _UPPER[self.bytes[signs[tags] + 1]]
        return found

    def genotypes(self, samples: NDArray[np.intp]) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
        """[copy, sample, record]: the calls. [sample, record]: whether they are phased."""
        # The four bytes after each tab hold a usual genotype and what ends it.
        words = np.ndarray(len(self.block), "<u4", self.bytes, 1, (1,))
        four = words[self.ends[:, _FORMAT + samples]].T.copy().view(np.uint8).reshape(len(samples), -1, 4)
        first, sign, second, after = np.ascontiguousarray(four.transpose(2, 0, 1))
        phased, haploid = sign == ord("|"), _ends_genotype(sign)
        calls = np.stack([_allele(first), np.where(haploid, np.int8(ABSENT), _allele(second))])
        usual = (haploid | ((phased | (sign == ord("/"))) & _ends_genotype(after))) & (calls.max(axis=0) < _ODD)
        leads = self._is(_FORMAT, b"GT") | self._starts_with(_FORMAT, b"GT:")
        for record in np.flatnonzero(~(usual.all(axis=0) & leads)).tolist():
            own, phased[:, record] = self._any_genotypes(record, samples)
            if len(own) > len(calls):
                calls = np.pad(calls, ((0, len(own) - len(calls)), (0, 0), (0, 0)), constant_values=ABSENT)
            calls[: len(own), :, record], calls[len(own) :, :, record] = own, ABSENT
        return (calls[:1] if len(calls) == 2 and calls[1].max() == ABSENT else calls), phased

    def refuse(self, faulty: NDArray[np.bool_]) -> None:
        if faulty.any():
            raise MalformedError(self.lines[faulty.argmax()])

    def _any_genotypes(self, record: int, samples: NDArray[np.intp]) -> tuple[NDArray, list[bool]]:
        tags, *columns = self.text(record, _FORMAT, -1).split(b"\t")
        try:
            place = tags.split(b":").index(b"GT")
            texts = [[*columns[sample].split(b":"), *[b"."] * place][place] for sample in samples.tolist()]
            calls = list(map(_genotype, texts))
        except ValueError as error:
            raise MalformedError(self.lines[record]) from error
        ploidy = max(map(len, calls))
        return np.array([own + (ABSENT,) * (ploidy - len(own)) for own in calls]).T, [b"/" not in t for t in texts]

    def _starts_with(self, field: int, text: bytes) -> NDArray[np.bool_]:
        return np.all([self.bytes.take(self.starts[field] + i) == byte for i, byte in enumerate(text)], axis=0)

    def _is(self, field: int, text: bytes) -> NDArray[np.bool_]:
        return self._starts_with(field, text + b"\t")


def _allele(letters: NDArray[np.uint8]) -> NDArray[np.int8]:
    digits = (letters - np.uint8(ord("0"))).view(np.int8)
    return np.where(digits.view(np.uint8) <= 9, digits, np.where(letters == ord("."), np.int8(MISSING), np.int8(_ODD)))


def _ends_genotype(letters: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (letters <= _NEWLINE) | (letters == ord(":"))


@lru_cache(maxsize=4_096)
def _alleles(text: bytes) -> tuple[int, bool, bytes]:
    reference, alternates = text.decode(errors="replace").split("\t")
    alleles = [reference, *(alternates.split(",") if alternates != "." else [])]
    bases = bytes(ord(allele.upper()) if allele in BASES else 0 for allele in alleles[:_MOST_BASES])
    return len(alleles), SINGLE_BASES.issuperset(alleles), bases.ljust(_MOST_BASES, b"\0")


@lru_cache(maxsize=4_096)
def _genotype(text: bytes) -> tuple[int, ...]:
    if not _GENOTYPE.fullmatch(text):
        raise ValueError(text)
    # Codes past 127 belong to sites with so many alleles that they are not single bases.
    return tuple(MISSING if allele == b"." else min(int(allele), 127) for allele in re.split(rb"[/|]", text))
