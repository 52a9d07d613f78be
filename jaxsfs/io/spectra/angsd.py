"""The output of ANGSD's realSFS: one row of the expected sites in classes 0 to n, with no header."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.spectra.joint import Request, holds_invariant_sites
from jaxsfs.io.spectra.number_rows import Row, parse_rows, read_numbers
from jaxsfs.io.spectra.single import LONGEST_ROW, read_plain
from jaxsfs.io.text import fault

_AS_PRINTED = re.compile(r"\d+\.\d{6}")
_LEAST_BASES = 1_000  # a sparse spectrum may start with many singletons


def is_realsfs(path: Path, row: Row) -> bool:
    """Whether the row surely starts at class 0: by its invariant sites, or by how it is printed and named."""
    if len(row.cells) < 3:
        return False
    printed = all(map(_AS_PRINTED.fullmatch, row.cells))
    if printed and path.suffix.lower() in (".sfs", ".ml"):
        return True
    with suppress(InputError):
        counts = np.array(parse_rows(path, [row])[0])
        # Whole numbers that end in sites may be a folded spectrum cut at n / 2.
        complete = printed or (counts % 1).any() or not counts[-1]
        return bool(complete and counts[0] >= _LEAST_BASES and holds_invariant_sites(counts))
    return False


def read_realsfs(path: Path, request: Request) -> Unlinked:
    """A folded spectrum has n + 1 entries too, with zeros past n / 2."""
    lines, rows, _ = read_numbers(path, 100 * MAX_SAMPLE_SIZE, LONGEST_ROW)
    if len(rows) > 1:
        cause = "add up the spectra of different regions (-nSites), or keep the one that is no bootstrap"
        raise fault(path, lines[1], f"expected one spectrum; {cause}")
    counts = np.array(rows[0])
    if request.n is None:
        if _seems_joint(counts):
            raise InputError(
                f"{path} seems to be a joint spectrum; run realSFS on one population. If it is of one, give the number"
                " of sequences with --n"
            )
        # The middle class of a folded spectrum has about half the sites of its neighbour.
        if 0.3 * counts[-2] < counts[-1] < 0.7 * counts[-2]:
            raise InputError(
                f"{path} may be a folded spectrum that ends at class n / 2, as older versions of ANGSD wrote; give the"
                " number of sequences with --n, and --folded if so"
            )
    spectrum = read_plain(path, request._replace(n=request.n or len(counts) - 1))
    return replace(spectrum, notes=(f"{path} has the layout of ANGSD's realSFS.", *spectrum.notes))


def _seems_joint(counts: NDArray[np.float64]) -> bool:
    """Whether it is a matrix row by row: the second row starts with a leap, to the first population's singletons."""
    widths = (width for width in range(3, len(counts) // 3 + 1) if not len(counts) % width)
    return any(counts[i] > max(20, counts[1] / 5, 3 * counts[[i - 2, i - 1, i + 1]].min()) for i in widths)
