"""One spectrum as plain numbers."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.spectra.joint import Joint, Request, one_population, require_shape
from jaxsfs.io.spectra.number_rows import read_numbers
from jaxsfs.io.text import fault

LONGEST_ROW = 64 * MAX_SAMPLE_SIZE


def read_plain(path: Path, request: Request) -> Unlinked:
    """A row or column of counts, or lines of a class and its count. One that ends at n / 2 needs ``folded``."""
    n, folded = request.n, request.folded
    lines, rows, notes = read_numbers(path, MAX_SAMPLE_SIZE + 1, LONGEST_ROW)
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
    require_shape(path, lines[-1], [n + 1])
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
    classes = np.pad(counts, (1 - skipped, n + skipped - len(counts)))
    spectrum = one_population(Joint(path, lines[0], classes, short), request)
    note = f"Read {path} as counts of {'minor' if spectrum.folded else 'derived'} alleles among {n} sequences."
    return replace(spectrum, notes=(note, *spectrum.notes, *notes))
