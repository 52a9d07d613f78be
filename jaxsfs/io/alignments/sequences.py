"""The sequences of an alignment in FASTA, PHYLIP or NEXUS."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs.io.alignments.fasta import fasta_records
from jaxsfs.io.alignments.nexus import nexus_records, opens_nexus
from jaxsfs.io.alignments.phylip import opens_phylip, phylip_records
from jaxsfs.io.bases import INVALID, MAX_ALIGNMENT_BASES, Record, encode, not_dna, single_bases
from jaxsfs.io.text import Line, fault, opening_lines


def is_alignment(lines: list[Line]) -> bool:
    """Going by a file's opening lines."""
    return _parser(lines) is not None


def read_genotypes(path: Path) -> dict[str, NDArray[np.int8]]:
    """Name to the codes of ``io.bases``, all of one length."""
    sequences: dict[str, NDArray[np.int8]] = {}
    length = 0
    for name, line, letters in (_parser(opening_lines(path)) or fasta_records)(path):
        codes = encode("".join(letters))
        if INVALID in codes:
            number, text = next((i, text) for i, text in enumerate(letters, line) if INVALID in encode(text))
            raise fault(path, number, f"{not_dna(text)} (sequence {name})")
        if name in sequences or not codes:
            raise fault(path, line, f"sequence {name} " + ("appears twice" if codes else "is empty"))
        length = length or len(codes)
        if len(codes) != length:
            cause = f"sequence {name} has {len(codes):,} columns, but {next(iter(sequences))} has {length:,}"
            raise fault(path, line, f"ragged alignment: {cause}")
        if (len(sequences) + 1) * length > MAX_ALIGNMENT_BASES:
            raise fault(path, line, f"the alignment is past the limit of {MAX_ALIGNMENT_BASES:,} bases")
        sequences[name] = np.frombuffer(codes, np.int8)
    if not sequences:
        raise fault(path, 1, "expected an alignment in FASTA, PHYLIP or NEXUS")
    return sequences


def read_sequences(path: Path) -> dict[str, NDArray[np.int8]]:
    """Name to allele codes, where each sequence is one gene copy."""
    return {name: single_bases(codes) for name, codes in read_genotypes(path).items()}


def _parser(lines: list[Line]) -> Callable[[Path], Iterable[Record]] | None:
    for _, line in lines:
        if opens_nexus(line := line.lstrip()):
            return nexus_records
        if line.startswith(">"):
            return fasta_records
    return phylip_records if opens_phylip(lines) else None
