"""Loci of one sample size and folding, with the sizes of their lattices."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.likelihood.exact.partitions import count_rows, levels_of
from jaxsfs.likelihood.exact.states import count_keys

_BATCH_SPLITS = 2_000_000  # loci × splits pruned at once
_BATCH_KEYS = 2.0**44  # times at most 2**17 sites, these fit 63 bits
_BATCH_LOCI = 4_096


class Lattices(NamedTuple):
    """Locus i has ``counts[i, j]`` mutations of class j, up to ``rows[i]`` rows, and ``keys[i]`` keys."""

    folded: bool
    splits: int
    counts: NDArray
    sites: NDArray
    scales: NDArray
    rows: NDArray
    keys: NDArray

    @property
    def n(self) -> int:
        return self.counts.shape[1]

    def take(self, loci: NDArray) -> "Lattices":
        """Only the given loci."""
        return Lattices(self.folded, self.splits, *(field[loci] for field in self[2:]))

    def load(self, wanted: NDArray) -> NDArray:
        """The part of a batch that each locus fills: as ``wanted``, or more if its rows need that."""
        least = max(self.splits / _BATCH_SPLITS, 1 / _BATCH_LOCI)
        return np.clip(np.maximum(wanted, self.keys / _BATCH_KEYS), least, 1)

    def build_seconds(self) -> NDArray:
        """The CPU time of listing each locus's rows and links."""
        return 1e-7 * self.splits + 5e-8 * self.n * self.rows


def lattices_of(counts: NDArray, folded: bool, scales: NDArray) -> Lattices:
    """Measure loci whose ``counts`` have shape (loci, n)."""
    levels = levels_of(counts.shape[1], folded)
    splits = sum(int(np.count_nonzero(level.chance)) for level in levels)
    keys = count_keys(counts, folded)
    return Lattices(folded, splits, counts, counts.sum(axis=1), scales, count_rows(counts, folded), keys)
