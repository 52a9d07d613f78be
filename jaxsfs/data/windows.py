"""Where loci lie, from the names that windows get, such as chr1:1-10000."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_WINDOW = re.compile(r"(.*):(\d+)-(\d+)")


def contigs_of(names: Sequence[str]) -> NDArray[np.str_]:
    """A locus that is no window is a contig of its own."""
    return np.array([match[1] if (match := _WINDOW.fullmatch(name)) else name for name in names])


def lie_within(names: Sequence[str], others: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each window has its middle in one of a few others."""
    inner, outer = (
        [(match[1], int(match[2]), int(match[3])) if match else ("", 1, 0) for match in map(_WINDOW.fullmatch, own)]
        for own in (names, others)
    )
    return np.array([any(c == d and low <= (a + b) / 2 <= high for d, low, high in outer) for c, a, b in inner])
