"""The letters of DNA as codes: 0 to 3 for ACGT, then the IUPAC codes for two bases, and ``MISSING``."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.markers import UNKNOWN
from jaxsfs.data.sites import MISSING
from jaxsfs.io.text import plain

MAX_ALIGNMENT_BASES = 2_000_000_000
FIRST_HETEROZYGOTE = 4
INVALID = 100

_GENOTYPES = dict(zip("ACGTRYSWKM", ["AA", "CC", "GG", "TT", "AG", "CT", "CG", "AT", "GT", "AC"], strict=True))
# [copy, code]. MISSING is -1, so it indexes the last column.
ALLELES = np.array([*(list(map("ACGT".index, pair)) for pair in _GENOTYPES.values()), [MISSING] * 2], np.int8).T

_CODES = np.full(256, INVALID, np.int8)
for _letters, _code in [*zip(_GENOTYPES, range(10), strict=True), ("U", 3), ("NBDHVX-?", MISSING)]:
    _CODES[list((_letters + _letters.lower()).encode())] = _code


class Record(NamedTuple):
    """A sequence as written: the line of its name, and its letters on that line and on each after it."""

    name: str
    line: int
    letters: list[str]


def encode(letters: str) -> bytes:
    """A code for each letter, ``INVALID`` if it has none. Blanks are skipped."""
    return plain(letters).encode().translate(_CODES.tobytes(), b" \t\x1a")


def single_bases(codes: NDArray[np.int8]) -> NDArray[np.int8]:
    """With each code for two bases as ``MISSING``."""
    return np.where(codes >= FIRST_HETEROZYGOTE, np.int8(MISSING), codes)


def encode_bases(letters: str) -> NDArray[np.int8]:
    """Positions in ACGTN. An IUPAC code or a gap is N."""
    if INVALID in (codes := encode(letters)):
        raise InputError(not_dna(letters))
    bases = single_bases(np.frombuffer(codes, np.int8))
    return np.where(bases == MISSING, np.int8(UNKNOWN), bases)


def not_dna(letters: str) -> str:
    odd = next(letter for letter in dict.fromkeys(letters) if INVALID in encode(letter))
    return f"{odd!r} is not a DNA base, an IUPAC code, - or ?"
