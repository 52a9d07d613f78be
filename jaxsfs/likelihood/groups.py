"""Indices grouped by a key."""

import numpy as np
from numpy.typing import NDArray


def groups_of(keys: NDArray) -> list[NDArray]:
    """The indices of each distinct key, in order of key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
