"""Statistics beyond DIYABC's, as JAX functions of one data set: the joint spectrum, and the user's own."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs.data.markers import UNKNOWN
from jaxsfs.models.arrays import Array
from jaxsfs.stats.tuples import labels, tuples

MAX_PROJECTION = 20


class SnpArrays(NamedTuple):
    """``counts`` of the allele that is rarer over all samples, out of ``sizes``. Both have shape (samples, loci)."""

    counts: Array
    sizes: Array


class LocusArrays(NamedTuple):
    """Microsatellites or sequences.

    Attributes
    ----------
    alleles
        Lengths in bases, of shape (loci, copies); or bases, of shape (loci, sites, copies), where 0 to 3 are A, C, G
        and T, and 4 is unknown or past the locus's end.
    called
        Of shape (loci, copies). This and the next three are NumPy arrays, the same for every data set.
    samples, individuals
        Of each copy, from 0.
    groups
        Of each locus, from 1.
    states
        No locus's alleles differ by this much.
    """

    alleles: Array
    called: Array
    samples: Array
    individuals: Array
    groups: Array
    states: int


class Arrays(NamedTuple):
    """One data set, observed or simulated alike. A sort of marker that it lacks is None."""

    samples: int
    snps: SnpArrays | None
    microsatellites: LocusArrays | None
    sequences: LocusArrays | None


class Summary:
    """Gives named blocks of statistics."""

    def __call__(self, data: Arrays) -> list[tuple[list[str], Array]]:
        raise NotImplementedError


@dataclass(frozen=True)
class Statistic(Summary):
    """``function`` takes ``Arrays`` and returns a number, or an array whose columns are NAME_1, NAME_2 and so on.

    JAX must be able to trace it.
    """

    name: str
    function: Callable[[Arrays], Any]

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z][\w.]*", self.name, re.ASCII):
            raise InputError(
                f"a statistic's name starts with a letter, and holds only letters, digits, _ and .: {self.name!r}"
            )

    def __call__(self, data: Arrays) -> list[tuple[list[str], Array]]:
        import jax

        try:
            values = jax.numpy.asarray(self.function(data), np.float32)
        except jax.errors.JAXTypeError as error:
            raise InputError(f"JAX cannot trace the statistic {self.name}: {str(error).splitlines()[0]}") from error
        return [([f"{self.name}_{i + 1}" for i in range(values.size)] if values.ndim else [self.name], values.ravel())]


@dataclass(frozen=True)
class JointSfs(Summary):
    """For each pair of samples, the joint spectrum that so many gene ``copies`` drawn from each would have on average.

    A cell is the number of alleles at a locus with those counts, for SNPs and for each group.
    """

    copies: int = 4

    def __post_init__(self) -> None:
        require_count("the gene copies of the joint spectrum", self.copies, 2, MAX_PROJECTION)

    def __call__(self, data: Arrays) -> list[tuple[list[str], Array]]:
        import jax.numpy as jnp

        blocks = []
        if (snps := data.snps) is not None:
            counts = jnp.stack([snps.counts, snps.sizes - snps.counts], -1)
            blocks.append(self._spectra("JSFS", counts, snps.sizes[..., None], snps.sizes, folded=True))
        for loci in filter(None, (data.microsatellites, data.sequences)):
            members = (np.arange(data.samples)[:, None] == loci.samples).astype(np.float32)
            for group in np.unique(loci.groups):
                alleles, called = loci.alleles[loci.groups == group], loci.called[loci.groups == group]
                if alleles.ndim == 2:
                    least = jnp.where(called, alleles, alleles.max()).min(1, keepdims=True)
                    alleles, states = jnp.where(called, alleles - least, -1)[:, None], loci.states
                else:
                    states = UNKNOWN
                carried = alleles[:, :, None] == np.arange(states)[:, None]
                counts = jnp.einsum("pn,lsan->plsa", members, carried.astype(np.float32))
                sizes, folded = counts.sum(-1, keepdims=True), loci is data.sequences
                blocks.append(self._spectra(f"JSFS_{group}", counts, sizes, members @ called.T, folded=folded))
        return blocks

    def _spectra(
        self, stem: str, counts: Array, sizes: Array, copies: Array, *, folded: bool
    ) -> tuple[list[str], Array]:
        """``counts`` out of ``sizes`` start with the samples' axis, and ``copies`` has shape (samples, loci)."""
        import jax.numpy as jnp

        m, sets = self.copies, tuples(len(counts), min(len(counts), 2))
        chances = []
        for k in range(m + 1):
            tops = [counts - i for i in range(k)] + [sizes - counts - i for i in range(m - k)]
            factors = (jnp.maximum(top, 0) / jnp.maximum(sizes - i, 1) for i, top in enumerate(tops))
            chances.append(math.comb(m, k) * math.prod(factors))
        each, enough = jnp.stack(chances, 1).reshape(len(counts), m + 1, -1), (copies >= m).astype(np.float32)
        # With two alleles the spectrum is symmetric, so half of it says all.
        cells = [cell for cell in product(range(m + 1), repeat=sets.shape[1]) if any(cell)]
        cells = [
            cell
            for cell in cells
            if not folded or (sum(cell), cell) <= (len(cell) * m - sum(cell), tuple(m - k for k in cell))
        ]
        places = np.array(cells).T[:, None]
        if len(counts) == 1:
            spectra = each.sum(-1)[sets, places[0]] / jnp.maximum(enough.sum(), 1)
        else:
            first, second = sets.T[..., None]
            spectra = jnp.einsum("pax,qbx->pqab", each, each)[first, second, *places]
            spectra /= jnp.maximum(enough @ enough.T, 1)[first, second]
        return [
            f"{stem}_{label}_{'.'.join(map(str, cell))}" for label in labels(sets) for cell in cells
        ], spectra.ravel()
