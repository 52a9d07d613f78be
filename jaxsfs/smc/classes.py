"""A locus as arrays, its observed classes, and the most likely times of a tree that carries them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import stored
from jaxsfs.data.omission import seen_classes
from jaxsfs.data.spectra import Spectra
from jaxsfs.models.arrays import Array as AnyArray
from jaxsfs.models.edges import LIFT
from jaxsfs.smc.epochs import Mode, find_mode, steps_for
from jaxsfs.smc.sums import pick, running_total, total

_SHARING_STEPS, _SITES_PER_STEP = 4, 10  # sharing out many sites takes longer to settle


class Locus(NamedTuple):
    """One locus, padded to a width that exceeds ``n`` and suits ``running_total``.

    Attributes
    ----------
    counts
        [j]: S_j, the sites with j derived alleles, or j minor ones if ``folded``.
    seen
        [j]: whether such sites count, which they do not outside 1..n - 1 or in an omitted class.
    scale
        Its θ over the model's.
    """

    counts: AnyArray
    seen: AnyArray
    n: AnyArray
    folded: AnyArray
    scale: AnyArray

    @classmethod
    def of(cls, spectra: Spectra, scales: NDArray, loci: NDArray, width: int) -> "Locus":
        """NumPy arrays with a first axis for these ``loci``."""
        n, folded, own = spectra.n[loci].astype(np.int32), spectra.folded[loci], spectra.counts[loci, : width - 1]
        counts, seen = np.zeros((len(n), width), np.int32), np.zeros((len(n), width), bool)
        counts[:, 1 : 1 + own.shape[1]] = own
        for size, fold in set(zip(n.tolist(), folded.tolist(), strict=True)):
            seen[(n == size) & (folded == fold), 1:size] = seen_classes(size, fold, spectra.omitted)
        return cls(counts, seen, n, folded, scales[loci])


class Classes(NamedTuple):
    """Class 0 pools the sizes without a site, and 1.. are the others.

    Attributes
    ----------
    of_size
        [size]: the class of an edge with that many leaves; -1 where there is none, or it is left out.
    sites
        [class], 0 in the padding.
    timing
        [class, epoch]: in proportion to the class's expected edges.
    exposure
        [epoch]: the expected edges whose class is not left out.
    """

    of_size: Array
    sites: Array
    timing: Array
    exposure: Array

    @property
    def log_orders(self) -> Array:
        """Σ log S_j!."""
        return lax.lgamma(self.sites.astype(float) + 1).sum()


def classes_of(locus: Locus, edges: Array, flip: Array | None, columns: int) -> Classes:
    """``edges`` are ``expected_edges`` times ``LIFT``, and ``columns`` exceeds the number of observed classes."""
    sizes, observed = np.arange(len(locus.counts), dtype=np.int32), locus.counts > 0
    own = jnp.where(observed, running_total(observed.astype(np.float32)), 0).astype(np.int32)
    column = jnp.maximum(own, locus.folded * _mirrored(own, locus.n))
    of_size = jnp.where(locus.seen | (column > 0), column, -1)
    sites = locus.counts.astype(np.float32) @ (own[:, None] == np.arange(columns)).astype(np.float32)
    edges = (edges @ members(of_size, columns, locus.n, flip)).T + 1e-300
    present = (sizes >= 2) & (sizes <= locus.n)
    timing = jnp.where(present & (sites > 0)[:, None], edges / edges.max(axis=1, keepdims=True), 0)
    exposure = jnp.where(present, jnp.maximum(edges.sum(axis=0) / LIFT, 1e-3), sizes)
    return Classes(of_size, sites, timing.astype(np.float32), exposure.astype(np.float32))


def members(of_size: Array, columns: int, n: Array, flip: Array | None) -> Array:
    """[size, class]: the chance that a site on an edge of that size is counted in that class."""
    return misoriented(lambda classes: (classes[:, None] == np.arange(columns)).astype(np.float32), of_size, n, flip)


def misoriented(count: Callable[[Array], Array], of_size: Array, n: Array, flip: Array | None) -> Array:
    """The mean of ``count(classes by size)``, if a site's alleles are swapped with the chance ``flip``."""
    if flip is None:
        return count(of_size)
    return (1 - flip) * count(of_size) + flip * count(_mirrored(of_size, n))


def sharing(edges: Array) -> Callable[[Array, Array], Array]:
    """A function of ``sites`` and ``durations`` that shares the sites among the epochs in proportion to length.

    ``edges`` is [..., class, epoch]. It is kept both ways round, as a row times a matrix is the far quicker product.
    """
    turned = stored(jnp.swapaxes(edges, -1, -2))

    def expected_mutations(sites: Array, durations: Array) -> Array:
        lengths = jnp.einsum("...k,...kj->...j", durations, turned)
        return durations * jnp.einsum("...j,...jk->...k", sites / jnp.maximum(lengths, 1e-30), edges)

    return expected_mutations


def tree_mode(edges: Array, sites: Array, n: Array, mu: Array, growth: Array) -> Mode:
    """The most likely times of a tree with these ``edges``, [class, epoch]."""
    steps = steps_for(growth) + sharing_steps(sites)
    return find_mode(n, mu, growth, partial(sharing(edges), sites), edges.shape[1], steps)


def sharing_steps(sites: Array) -> Array:
    return _SHARING_STEPS + total(sites).astype(np.int32) // _SITES_PER_STEP


def _mirrored(by_size: Array, n: Array) -> Array:
    return pick(by_size, jnp.maximum(n - np.arange(len(by_size), dtype=np.int32), 0))
