"""The few fields of a VCF that the analyses need, from a block of whole lines at once.

Handing records over one by one from htslib is several times slower than all the rest of the reading. Here the usual
forms are array operations, and only unusual records are split in Python.
"""

import re
from collections.abc import Sequence
from copy import copy
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.sites import ABSENT, MISSING
from jaxsfs.io.text import is_filler

_BASES = frozenset("ACGTacgt01")  # simulators write 0 and 1
_ANY_OTHER = frozenset({"<NON_REF>", "<*>"})
_SINGLE_BASES = _BASES | _ANY_OTHER | {"N", "n"}
_CHROM, _POS, _ID, _REF, _ALT, _, _FILTER, _INFO, _FORMAT, _SAMPLES = range(10)
_TAB, _NEWLINE = 9, 10
_MOST_BASES, _MOST_DIGITS, _LONGEST_NAME, _LONGEST_FORMAT = 8, 10, 64, 256
_ODD = 100
_GENOTYPE = re.compile(rb"(\d{1,4}|\.)([/|](\d{1,4}|\.)){0,1023}")
_TAGS = re.compile(rb"\.|[A-Z_][\w.]*(:[A-Za-z_][\w.]*)*")
_READ_TAGS = ((b"RD", b"AD"), (b"AD",), (b"RO", b"AO"))  # of VarScan; of GATK and bcftools; of freebayes


def _table(values: dict[bytes, int], default: int, dtype: type) -> NDArray:
    """By byte."""
    table: NDArray = np.full(256, default, dtype)
    for letters, value in values.items():
        table[list(letters)] = value
    return table


_UPPER = _table({base.encode(): ord(base.upper()) for base in _BASES}, 0, np.uint8)
_IS_SINGLE = _table({"".join(base for base in _SINGLE_BASES if len(base) == 1).encode(): 1}, 0, bool)
_ENDS_TAG = _table({b"|;\t": 1}, 0, bool)


class MalformedError(Exception):
    """The cause of a fault at this line of the file."""

    def __init__(self, line: int | np.integer, cause: str) -> None:
        super().__init__(cause)
        self.line = int(line)


class Fields:
    """``lines`` has each record's line in the file. Blank lines hold no record."""

    def __init__(self, block: bytes, first_line: int, samples: int) -> None:
        if b'"' in block or not self._split(block, first_line, samples):
            # Editors and spreadsheets add blanks, empty columns and quotes.
            lines = (line.replace(b'"', b"").strip() for line in block.split(b"\n"))
            tidy = [b"" if is_filler(line[:99].decode(errors="replace")) else line for line in lines]
            for number, line in enumerate(tidy, first_line):
                if line and (line.count(b"\t") != _FORMAT + samples or re.search(rb"^[\0- ]|[\0-\x08]", line)):
                    needs = f"{_SAMPLES + samples:,} tab-separated columns of text"
                    raise MalformedError(
                        number, f"the file is truncated, or this record is malformed: it needs {needs}"
                    )
            self._split(b"\n".join(tidy), first_line, samples)

    def _split(self, block: bytes, first_line: int, samples: int) -> bool:
        """Whether each line is empty, or has its columns and no blank at either end."""
        self.block, self.bytes = block, np.frombuffer(block + bytes(_LONGEST_FORMAT), np.uint8)
        marks = np.flatnonzero(self.bytes[: len(block)] <= _NEWLINE)
        breaks = np.flatnonzero(self.bytes.take(marks) == _NEWLINE)
        widths, origins = np.diff(breaks, prepend=-1), np.r_[0, marks[breaks] + 1]
        whole = widths == _SAMPLES + samples
        self.lines = first_line + np.flatnonzero(whole)
        self.ends = (marks if whole.all() else marks[np.repeat(whole, widths)]).reshape(-1, _SAMPLES + samples)
        self.starts = np.vstack([origins[:-1][whole], self.ends[:, :_FORMAT].T + 1])
        self.lengths = self.ends[:, :_SAMPLES].T - self.starts
        outer = self.bytes[[self.starts[_CHROM], self.ends[:, -1] - 1]]
        return bool((whole | (np.diff(origins) == 1)).all() and (outer > ord(" ")).all())

    def take(self, records: NDArray[np.bool_]) -> "Fields":
        part = copy(self)
        part.lines, part.ends = self.lines[records], self.ends[records]
        part.starts, part.lengths = self.starts[:, records], self.lengths[:, records]
        return part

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
        values, ends = self._integers(self.starts[_POS])
        self.refuse((ends != self.ends[:, _POS]) | (self.lengths[_POS] == 0), "POS is malformed: write up to 10 digits")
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

    def changes(self) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        """Whether an ALT replaces bases one for one, and each record's last position if it is a gVCF's block, or 0."""
        alternate = self.bytes.take(self.starts[_ALT])
        substitution, invariant = _IS_SINGLE[alternate], alternate == ord(".")
        if len(longer := np.flatnonzero((self.lengths[[_REF, _ALT]] != 1).any(axis=0))):
            spans = zip(self.starts[_REF, longer].tolist(), self.ends[longer, _ALT].tolist(), strict=True)
            substitution[longer], invariant[longer] = zip(*(_changes(self.block[a:b]) for a, b in spans), strict=True)
        ends = np.zeros(len(alternate), np.int64)
        if invariant.any():
            records, places = self._info_values(b"END=")
            ends[records] = self._integers(places)[0]
        return substitution, ends * invariant

    def uncalled_alleles(self, record: int) -> list[int]:
        """Those that stand for no base of the sample's own: an upstream deletion, or any other allele."""
        alternates = self.text(record, _ALT, _ALT).decode(errors="replace").split(",")
        return [code for code, allele in enumerate(alternates, 1) if allele == "*" or allele in _ANY_OTHER]

    def identifier(self, record: int) -> str:
        return self.text(record, _ID, _ID).decode(errors="replace")

    def leading_numbers(self, skipped: int) -> NDArray[np.int64]:
        """The digits that open each ID after so many characters, or -1."""
        starts = np.minimum(self.starts[_ID] + skipped, self.ends[:, _ID])
        values, ends = self._integers(starts)
        return np.where(ends > starts, values, -1)

    def has_phase_sets(self) -> bool:
        listed = self.lengths[_FORMAT].max() > len("GT") and b":PS" in self.block
        return listed and any((self._format_places(tag) >= 0).any() for tag in (b"PS", b"PSL"))

    def passed(self) -> NDArray[np.bool_]:
        return self._is(_FILTER, b".") | self._is(_FILTER, b"PASS")

    def ancestral_bases(self) -> NDArray[np.uint8]:
        """The AA tag's base in upper case, or 0."""
        found = np.zeros(len(self.lines), np.uint8)
        records, places = self._info_values(b"AA=")
        single = _ENDS_TAG[self.bytes[places + 1]]
        found[records[single]] = _UPPER[self.bytes[places[single]]]
        return found

    def genotypes(self, samples: NDArray[np.intp]) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
        """[copy, sample, record]: the calls. [sample, record]: whether they are phased.

        A call is missing if it has no reads, or failed its own filter, whatever its GT says.
        """
        # The four bytes after each tab hold a usual genotype and what ends it.
        words = np.ndarray(len(self.block), "<u4", self.bytes, 1, (1,))
        four = words[self.ends.take(_FORMAT + samples, 1)].T.copy().view(np.uint8).reshape(len(samples), -1, 4)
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
        if (unsupported := self._unsupported()) is not None:
            calls[(calls != ABSENT) & unsupported[samples]] = MISSING
        return (calls[:1] if len(calls) == 2 and calls[1].max() == ABSENT else calls), phased

    def reads(self, samples: NDArray[np.intp]) -> NDArray[np.int64]:
        """[allele, sample, record]: the reads of REF and of the one ALT, 0 where they are missing."""
        places = np.array([_read_places(self.text(i, _FORMAT, _FORMAT)) for i in range(len(self.lines))]).T
        self.refuse(places[0] < 0, "pools need read counts: AD, RD and AD, or RO and AO in FORMAT")
        first, second = self._sample_values(places[:, None], samples)
        reference, after = self._counts(first)
        listed = self.bytes[after] == ord(",")
        alternate, end = self._counts(np.where(places[0] == places[1], after + listed, second))
        paired = np.where(places[0] == places[1], listed | (reference == 0), ~listed)
        sound = paired & (listed | _ends_genotype(self.bytes[after])) & _ends_genotype(self.bytes[end])
        self.refuse(~sound.all(0), "the read counts are malformed: each of the two alleles needs one whole number")
        return np.stack([reference, alternate])

    def refuse(self, faulty: NDArray[np.bool_], cause: str) -> None:
        if faulty.any():
            raise MalformedError(self.lines[faulty.argmax()], cause)

    def _info_values(self, key: bytes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The records whose INFO has this key, and where each one's value starts."""
        listed = self.lengths[_INFO].max(initial=0) > len(key) and key in self.block
        places = np.flatnonzero(self.bytes == key[-1]) + 1 if listed else np.zeros(0, np.intp)
        for back, letter in enumerate(key[-2::-1], 2):
            places = places[self.bytes[places - back] == letter]
        records, before = np.searchsorted(self.starts[_CHROM], places, "right") - 1, self.bytes[places - len(key) - 1]
        inside = (places > self.starts[_INFO, records]) & (places <= self.ends[records, _INFO])
        found = inside & ((before == ord(";")) | (before == _TAB))
        return records[found], places[found]

    def _format_places(self, tag: bytes) -> NDArray[np.int64]:
        """Where in each record's FORMAT the tag is, or -1."""
        width = min(int(self.lengths[_FORMAT].max()), _LONGEST_FORMAT)
        texts = np.ndarray(len(self.block), f"S{width}", self.bytes, 0, (1,))[self.starts[_FORMAT]]
        texts = np.strings.partition(texts, b"\t")[0]
        # Neighbours nearly always share a FORMAT, so only the first of each run is looked at.
        opens = np.r_[True, texts[1:] != texts[:-1]]
        places = np.array([_place_in(text, tag) for text in texts[opens].tolist()])
        return places[np.cumsum(opens) - 1]

    def _sample_values(self, places: NDArray[np.int64], samples: NDArray[np.intp]) -> NDArray[np.int64]:
        """[..., sample, record]: where the values at these places of FORMAT start."""
        starts, ends = self.ends[:, _FORMAT + samples].T + 1, self.ends[:, _SAMPLES + samples].T
        colons = np.r_[np.flatnonzero(self.bytes == ord(":")), len(self.block)]
        before = np.searchsorted(colons, starts) - 1
        # A sample may leave out its last fields, which are then read as an empty one at its end.
        return np.minimum(np.where(places > 0, colons.take(before + places, mode="clip") + 1, starts), ends)

    def _unsupported(self) -> NDArray[np.bool_] | None:
        """[sample of the file, record]: whether DP is 0 or FT failed. None if no call is so."""
        if self.lengths[_FORMAT].max(initial=0) <= len("GT"):
            return None
        found = np.zeros((self.ends.shape[1] - _SAMPLES, len(self.lines)), bool)
        found[self._without_reads()] = True
        if b"F" in self.block and b"FT" in self.block and ((places := self._format_places(b"FT")) >= 0).any():
            starts = self._sample_values(places, np.arange(len(found)))
            first, words = self.bytes.take(starts), np.ndarray(len(self.block), "S4", self.bytes, 0, (1,))
            passed = (words[starts] == b"PASS") | (first == ord(".")) | _ends_genotype(first)
            found |= (places >= 0) & ~passed
        return found if found.any() else None

    def _without_reads(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The sample and record of each call whose DP is 0. Zeros are few, so the search starts from them."""
        colons = self.bytes == ord(":")
        zeros = (
            np.flatnonzero(colons[:-2] & (self.bytes[1:-1] == ord("0")) & (colons | (self.bytes <= _NEWLINE))[2:]) + 1
        )
        cells = np.searchsorted(self.ends.ravel(), zeros)
        records, columns = np.divmod(cells, self.ends.shape[1])
        inside = (columns >= _SAMPLES) & (records < len(self.lines))
        zeros, records, samples = zeros[inside], records[inside], columns[inside] - _SAMPLES
        if not len(zeros):
            return samples, records
        places = self._format_places(b"DP")
        if b"MIN_DP" in self.block and (places < 0).any():  # all that some callers give a block
            places = np.where(places < 0, self._format_places(b"MIN_DP"), places)
        # Walk back to the start of the cell, counting off the colons that DP has before it.
        left, walking = places[records], np.arange(len(zeros))
        while len(walking := walking[left[walking] >= 0]):
            zeros[walking] -= 1
            letters = self.bytes.take(zeros[walking])
            left[walking] -= letters == ord(":")
            walking = walking[letters != _TAB]
        return samples[left == 0], records[left == 0]

    def _integers(self, starts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The value of the digits from each start, and where they end."""
        values, ends = np.zeros(starts.shape, np.int64), starts.copy()
        for _ in range(_MOST_DIGITS):
            digits = self.bytes.take(ends) - np.uint8(ord("0"))
            if not (more := digits <= 9).any():
                break
            values, ends = np.where(more, 10 * values + digits, values), ends + more
        return values, ends

    def _counts(self, starts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        values, ends = self._integers(starts)
        return values, ends + (self.bytes.take(starts) == ord("."))

    def _any_genotypes(self, record: int, samples: NDArray[np.intp]) -> tuple[NDArray, list[bool]]:
        tags, *columns = self.text(record, _FORMAT, -1).split(b"\t")
        if _place_in(tags, b"GT") < 0 and _TAGS.fullmatch(tags):
            return np.full((1, len(samples)), MISSING), [False] * len(samples)
        try:
            place = tags.split(b":").index(b"GT")
            texts = [[*columns[sample].split(b":"), *[b"."] * place][place] for sample in samples.tolist()]
            calls = list(map(_genotype, texts))
        except ValueError as error:
            cause = "this record is truncated or malformed: each sample needs a GT such as 0/1 or ./., with no spaces"
            raise MalformedError(self.lines[record], cause) from error
        ploidy = max(map(len, calls))
        return np.array([own + (ABSENT,) * (ploidy - len(own)) for own in calls]).T, [b"/" not in t for t in texts]

    def _starts_with(self, field: int, text: bytes) -> NDArray[np.bool_]:
        return np.all([self.bytes.take(self.starts[field] + i) == byte for i, byte in enumerate(text)], axis=0)

    def _is(self, field: int, text: bytes) -> NDArray[np.bool_]:
        return self._starts_with(field, text + b"\t")


def _allele(letters: NDArray[np.uint8]) -> NDArray[np.int8]:
    digits = (letters - np.uint8(ord("0"))).view(np.int8)
    if digits.view(np.uint8).max(initial=0) <= 9:
        return digits
    return np.where(digits.view(np.uint8) <= 9, digits, np.where(letters == ord("."), np.int8(MISSING), np.int8(_ODD)))


def _ends_genotype(letters: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (letters <= _NEWLINE) | (letters == ord(":"))


@lru_cache(maxsize=4_096)
def _alleles(text: bytes) -> tuple[int, bool, bytes]:
    reference, alternates = text.decode(errors="replace").split("\t")
    alleles = [reference, *(alternates.split(",") if alternates != "." else [])]
    bases = bytes(ord(allele.upper()) if allele in _BASES else 0 for allele in alleles[:_MOST_BASES])
    return len(alleles), _SINGLE_BASES.issuperset(alleles), bases.ljust(_MOST_BASES, b"\0")


@lru_cache(maxsize=4_096)
def _changes(text: bytes) -> tuple[bool, bool]:
    """Whether an ALT is a substitution, and whether there is no ALT but any other allele."""
    reference, listed = text.decode(errors="replace").split("\t")
    alternates = set(listed.split(",")) - _ANY_OTHER - {"."}
    return any(len(allele) == len(reference) and allele.isalnum() for allele in alternates), not alternates


@lru_cache(maxsize=4_096)
def _place_in(text: bytes, tag: bytes) -> int:
    return tags.index(tag) if tag in (tags := text.split(b":")) else -1


@lru_cache(maxsize=4_096)
def _read_places(text: bytes) -> Sequence[int]:
    """Where in FORMAT the reads of REF and of ALT are, or -1."""
    tags = text.split(b":")
    found = next((option for option in _READ_TAGS if set(option) <= set(tags)), None)
    return (tags.index(found[0]), tags.index(found[-1])) if found else (-1, -1)


@lru_cache(maxsize=4_096)
def _genotype(text: bytes) -> tuple[int, ...]:
    if not _GENOTYPE.fullmatch(text := text.lstrip(b"/|")):  # from VCF 4.4 on, the first allele has a phase too
        raise ValueError(text)
    # Codes past 127 belong to sites with so many alleles that they are not single bases.
    return tuple(MISSING if allele == b"." else min(int(allele), 127) for allele in re.split(rb"[/|]", text))
