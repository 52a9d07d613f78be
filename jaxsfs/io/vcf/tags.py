"""The tag that each record of a RAD or GBS data set is on, as Stacks and ipyrad write it."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.io.vcf.fields import Fields

UNMAPPED = "un"  # Stacks lays tags end to end on a contig of this name
LONGEST_TAG = 10_000

_SURE = re.compile(r"(?P<prefix>loc)\d+_pos\d+.*|\d+:\d+:[-+]")
_STACKS = re.compile(r"\d+([:_]\d+)?")  # other files have such IDs too


class TagIds(NamedTuple):
    """IDs that give their tag's number after ``prefix`` characters."""

    prefix: int

    @staticmethod
    def of(fields: Fields, source: str) -> "TagIds | None":
        """By a file's first record, and the program that its header names."""
        identifier, contig = fields.identifier(0), fields.contigs()[0][1]
        if match := _SURE.fullmatch(identifier):
            return TagIds(len(match["prefix"] or ""))
        return TagIds(0) if (source == "stacks" or contig == UNMAPPED) and _STACKS.fullmatch(identifier) else None

    def numbers(self, fields: Fields) -> NDArray[np.int64]:
        numbers = fields.leading_numbers(self.prefix)
        fields.refuse(numbers < 0, "this ID names no tag, unlike that of the first record")
        return numbers


def tags_as_contigs(contigs: list[tuple[int, str]], tags: NDArray[np.int64]) -> list[tuple[int, str]]:
    """Runs of one contig, as from ``Fields.contigs``, with each unmapped tag as a contig of its own."""
    runs = []
    for (first, name), end in zip(contigs, [*(first for first, _ in contigs[1:]), len(tags)], strict=True):
        if name == UNMAPPED:
            firsts = first + np.flatnonzero(np.diff(tags[first:end], prepend=-1))
            runs += [(record, f"{name}_{tags[record]}") for record in firsts.tolist()]
        else:
            runs.append((first, name))
    return runs
