"""FASTA alignments of DNA."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.markers import UNKNOWN
from jaxsfs.data.sites import MISSING
from jaxsfs.io.text import fault, is_filler, numbered_lines, plain

MAX_ALIGNMENT_BASES = 2_000_000_000
_INVALID = 100
_CODES = np.full(256, _INVALID, np.int8)
for _letters, _code in {"Aa": 0, "Cc": 1, "Gg": 2, "TtUu": 3, "NRYSWKMBDHVXnryswkmbdhvx-?": MISSING}.items():
    _CODES[list(_letters.encode())] = _code


def read_sequences(path: Path) -> dict[str, NDArray[np.int8]]:
    """Name to allele codes, all of one length."""
    sequences: dict[str, NDArray[np.int8]] = {}
    name, header_line, length, bases = "", 0, 0, 0
    lines: list[str] = []

    def finish() -> None:
        nonlocal length, bases
        codes = _encode("".join(lines))
        if _INVALID in codes:
            number, line = next((i, x) for i, x in enumerate(lines, header_line + 1) if _INVALID in _encode(x))
            raise fault(path, number, _not_dna(line))
        if name in sequences or not codes:
            raise fault(path, header_line, f"sequence {name} " + ("appears twice" if codes else "is empty"))
        length, bases = length or len(codes), bases + len(codes)
        if len(codes) != length:
            cause = f"sequence {name} has {len(codes):,} columns, but {next(iter(sequences))} has {length:,}"
            raise fault(path, header_line, f"ragged alignment: {cause}")
        if bases > MAX_ALIGNMENT_BASES:
            raise fault(path, header_line, f"the alignment is past the limit of {MAX_ALIGNMENT_BASES:,} bases")
        sequences[name] = np.frombuffer(codes, np.int8)

    for number, line in numbered_lines(path, errors="replace", longest=MAX_ALIGNMENT_BASES // 2):
        line = line.lstrip()
        first = line[:1]
        if first == ">":
            if header_line:
                finish()
            name, header_line, lines = line[1:].strip(), number, []
        elif header_line:
            lines.append("" if first in ";#" or (first == "`" and is_filler(line)) else line)
        elif len(line) > 20 and _INVALID not in _encode(line):
            raise fault(path, number, "this sequence has no > line above it")
    finish()
    return sequences


def encode_bases(letters: str) -> NDArray[np.int8]:
    """Positions in ACGTN. An IUPAC code or a gap is N."""
    codes = np.frombuffer(_encode(letters), np.int8)
    if _INVALID in codes:
        raise InputError(_not_dna(letters))
    return np.where(codes == MISSING, np.int8(UNKNOWN), codes)


def _not_dna(letters: str) -> str:
    odd = next(letter for letter in dict.fromkeys(letters) if _INVALID in _encode(letter))
    return f"{odd!r} is not a DNA base, an IUPAC code, - or ?"


def _encode(letters: str) -> bytes:
    return plain(letters).encode().translate(_CODES.tobytes(), b" \t\x1a")
