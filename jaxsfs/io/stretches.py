"""Sets of bases, such as those that were sequenced."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Stretches(NamedTuple):
    """Disjoint half-open stretches of coordinates, in order."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @staticmethod
    def union(starts: NDArray, ends: NDArray) -> "Stretches":
        """Of intervals in any order, which may overlap or be empty."""
        order = np.flatnonzero(starts < ends)
        order = order[np.argsort(starts[order], kind="stable")]
        starts, ends = starts[order].astype(np.int64), np.maximum.accumulate(ends[order]).astype(np.int64)
        opens = starts > np.r_[-1, ends[:-1]][: len(starts)]
        return Stretches(starts[opens], ends[np.roll(opens, -1)])

    def without(self, other: "Stretches") -> "Stretches":
        edges = np.unique(np.concatenate([*self, *other]))
        kept = self.holds(edges[:-1]) & ~other.holds(edges[:-1])
        return Stretches.union(edges[:-1][kept], edges[1:][kept])

    def within(self, other: "Stretches") -> "Stretches":
        return self.without(self.without(other))

    def holds(self, coordinates: NDArray[np.int64]) -> NDArray[np.bool_]:
        rank = np.searchsorted(self.starts, coordinates, side="right")
        return (rank > 0) & (coordinates < self.ends.take(rank - 1)) if len(self.ends) else rank > 0

    def before(self, coordinates: NDArray[np.int64]) -> NDArray[np.int64]:
        """How many of the bases lie before each coordinate."""
        rank = np.searchsorted(self.starts, coordinates, side="right")
        whole = np.r_[0, np.cumsum(self.ends - self.starts)]
        return whole[rank] - np.maximum(np.r_[0, self.ends][rank] - coordinates, 0)

    def bases_in(self, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.int64]:
        """How many of the bases lie in each interval."""
        if not len(starts):
            return starts
        # A run of records spans few of a genome's millions of stretches.
        near = slice(np.searchsorted(self.ends, starts.min()), np.searchsorted(self.starts, ends.max()))
        part = Stretches(self.starts[near], self.ends[near])
        return part.before(ends) - part.before(starts)
