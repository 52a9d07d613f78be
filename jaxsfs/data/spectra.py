"""The site frequency spectra of independent loci."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

MAX_SAMPLE_SIZE = 1_024
MAX_SITES_PER_LOCUS = 100_000
MAX_LOCI = 2_000_000


@dataclass(frozen=True, eq=False)
class Spectra:
    """One spectrum per locus.

    Attributes
    ----------
    counts
        Shape (loci, largest n - 1). ``counts[i, j - 1]`` is S_j of locus i; cells past its last class are 0.
    n
        Shape (loci,). Sampled sequences.
    folded
        Shape (loci,). Where true, classes 1 to n // 2 count minor alleles.
    names
        One per locus.
    lengths
        Shape (loci,), callable bases, or None if all loci share one θ.
    invariant_kept
        False if loci without a variable site were left out.
    dropped
        Reason to number of sites left out while reading.
    four_gamete_failures
        Names of the loci whose haplotypes no single tree explains.
    notes
        What the reader decided or left out, for the user.
    """

    counts: NDArray[np.int32]
    n: NDArray[np.int64]
    folded: NDArray[np.bool_]
    names: Sequence[str]
    lengths: NDArray[np.float64] | None = None
    invariant_kept: bool = True
    dropped: Mapping[str, int] = field(default_factory=dict)
    four_gamete_failures: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.n)

    @property
    def sites(self) -> int:
        """Variable sites over all loci."""
        return int(self.counts.sum(dtype=np.int64))

    @property
    def theta_scales(self) -> NDArray[np.float64]:
        """Each locus's θ over the model's θ, which belongs to a locus of mean length."""
        return np.ones(len(self)) if self.lengths is None else self.lengths / self.lengths.mean()
