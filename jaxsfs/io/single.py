"""One spectrum in a file: dadi's ``.fs``, or plain numbers."""

import math
import re
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.number_rows import read_numbers, uncommented
from jaxsfs.io.samples import label_key
from jaxsfs.io.text import fault, numbered_lines, place, some

MAX_JOINT_CELLS = 50_000_000


def dadi_shape(lines: list[str]) -> list[int]:
    """The array's shape, if the first line gives one and the second its entries; else nothing."""
    words = lines[0].split(maxsplit=99) if len(lines) > 1 else []
    shape = [int(word) for word in takewhile(re.compile(r"\d{1,9}").fullmatch, words)]
    flagged = [word.lower() for word in words[len(shape) :][:1]] in (["folded"], ["unfolded"])
    if flagged or len(words) > len(shape) or min(shape, default=0) < 3:
        return shape * flagged
    # A long second line may have been cut short by the caller.
    return shape * (min(math.prod(shape), 2_000) <= len(lines[1].split()) <= math.prod(shape))


def read_dadi(path: Path, pop: str | None) -> Unlinked:
    """Masked classes are omitted. Of a joint spectrum, ``pop`` picks one population, by name or by number from 1."""
    lines = list(islice(uncommented(numbered_lines(path, errors="replace")), 4))
    (first, header), shape = lines[0], dadi_shape([line for _, line in lines])
    if not shape or not 2 < min(shape) <= max(shape) <= MAX_SAMPLE_SIZE + 1 or math.prod(shape) > MAX_JOINT_CELLS:
        cause = f"a spectrum has 2 to {MAX_SAMPLE_SIZE:,} sequences a population, and up to {MAX_JOINT_CELLS:,} entries"
        raise fault(path, first, cause)
    if len(lines) > 3:
        raise fault(path, lines[3][0], "a dadi spectrum ends with its entries and their mask")
    counts, *mask = (_entries(path, *line, shape) for line in lines[1:])
    masked = ~np.isfinite(counts) | (mask[0] != 0 if mask else False)
    folded, axis = header.lower().split()[len(shape) :][:1] == ["folded"], _axis(path, header, shape, pop)
    notes = [f"Kept population {pop} of the joint spectrum in {path}."] * (len(shape) > 1)

    derived, total = sum(np.indices(shape, sparse=True)), sum(shape) - len(shape)
    hidden = masked & (derived > 0) & (derived < total) & ~(folded & (2 * derived > total))
    if len(shape) > 1 and hidden.any():
        raise fault(path, lines[-1][0], "entries of the joint spectrum are masked, so no population's is complete")
    others = tuple(set(range(len(shape))) - {axis})
    with located(place(path, lines[1][0])):
        spectrum = Unlinked.from_counts(np.where(masked, 0, counts).sum(axis=others)[1:-1])
        spectrum = (spectrum.fold() if folded else spectrum).omit(np.flatnonzero(hidden).tolist())
    return replace(spectrum, notes=tuple(notes))


def read_plain(path: Path, n: int | None, folded: bool) -> Unlinked:
    """A row or column of counts, or lines of a class and its count. ``folded`` says that it may be so already."""
    lines, rows, notes = read_numbers(path, MAX_SAMPLE_SIZE + 1, 64 * MAX_SAMPLE_SIZE)
    listed = len(rows) > 1 and len(rows[0]) == 2
    for index, (line, row) in enumerate(zip(lines, rows, strict=True)):
        if len(rows) > 1 and len(row) != 1 + listed:
            raise fault(path, line, "one spectrum is one row, one column, or lines of a class and its count")
        if listed and row[0] != (rows[0][0] != 0) + index:
            raise fault(path, line, "the classes must count up from 0 or 1, with none left out")
    counts = np.array([row[1] for row in rows] if listed else np.ravel(rows))
    if n is None and (folded or not listed):
        raise InputError(
            f"{path} does not show whether it includes the invariant classes or is folded;"
            " give the number of sequences with --n"
        )
    n = n or int(rows[-1][0] + rows[0][0])
    # Each layout, by its length: where class 1 is, and whether it is folded.
    layouts = [(n - 1, 0, False), (n + 1, 1, False), (n // 2, 0, True), (n // 2 + 1, 1, True)]
    fitting = [(s, f) for size, s, f in layouts if size == len(counts) and (not listed or s != rows[0][0])]
    if not fitting:
        raise InputError(
            f"{path} has {len(counts)} classes, but a spectrum of n = {n} has {n - 1} (or {n + 1} with the"
            f" invariant ones), and a folded one {n // 2} (or {n // 2 + 1})"
        )
    skipped, short = fitting[-1 if folded else 0]
    if short and not folded:
        raise InputError(
            f"{path} has {len(counts)} classes, too few for n = {n} unless it is folded; if so, pass --folded"
        )
    with located(str(path)):
        spectrum = Unlinked.from_counts(counts[skipped : skipped + n - 1], n=n, folded=short)
    if (
        not (short or folded)
        and n > 4
        and spectrum.counts[: n // 2].min() >= 10
        and not spectrum.counts[n // 2 :].any()
    ):
        raise InputError(f"{path} has no site past class {n // 2}, so it seems folded; if so, pass --folded")
    kind = "minor" if short else "derived"
    return replace(spectrum, notes=(f"Read {path} as counts of {kind} alleles among {n} sequences.", *notes))


def _entries(path: Path, line: int, text: str, shape: list[int]) -> NDArray:
    try:
        return np.array(text.split(maxsplit=math.prod(shape)), float).reshape(shape)
    except ValueError as error:
        raise fault(path, line, f"expected {math.prod(shape):,} numbers; is the file truncated?") from error


def _axis(path: Path, header: str, shape: list[int], pop: str | None) -> int:
    numbers = [str(number) for number in range(1, len(shape) + 1)]
    names = re.findall(r'"([^"]*)"', header)[: len(shape)] or numbers
    for labels in (names, numbers):
        if pop is not None and label_key(pop) in (keys := list(map(label_key, labels))):
            return keys.index(label_key(pop))
    if pop is not None or len(shape) > 1:
        raise InputError(
            f"the likelihood is for one population; choose one of those in {path} with --pop: {some(names)}"
        )
    return 0
