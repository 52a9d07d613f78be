"""The tuples of samples that statistics are computed for, in DIYABC's order."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

# For each kind: the size of a subset, and the arrangements of it.
_KINDS = {
    "ordered": (2, [0, 1, 1, 0]),
    "trio": (3, [0, 1, 2, 1, 0, 2, 2, 0, 1]),
    "quad": (4, [0, 1, 2, 3, 0, 2, 1, 3, 0, 3, 1, 2]),
}


def tuples(samples: int, kind: int | str) -> NDArray[np.intp]:
    """As rows of samples from 0. A number stands for the sets of that size."""
    size, arrangements = (kind, list(range(kind))) if isinstance(kind, int) else _KINDS[kind]
    subsets = np.array(list(combinations(range(samples), size)), np.intp).reshape(-1, size)
    return subsets[:, arrangements].reshape(-1, size)


def labels(rows: NDArray[np.intp]) -> list[str]:
    return [".".join(map(str, row)) for row in (rows + 1).tolist()]
