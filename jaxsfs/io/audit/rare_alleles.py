"""Rare alleles that were filtered out or went uncalled.

Under any history of size, rarer alleles are at least as many as commoner ones.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.audit.individuals import Genotypes

_LINKED_BASES = _ENOUGH_SITES = 100_000
_STANDARD_ERRORS = 4.0
_LEAST_ABOVE, _STRAY_SHARE = 12, 0.02


def depleted_classes(genotypes: Genotypes, f: float | None, *, sharp_only: bool = False) -> int:
    """The largest count of the minor allele that is depleted, or 0. ``f`` is the inbreeding coefficient, if any.

    With ``sharp_only``, the classes must be almost empty.
    """
    dosage, copies, _ = genotypes
    totals, alike = copies.sum(0), _alike(genotypes)
    minor = np.where(2 * dosage.sum(0) > totals, copies - dosage, dosage)
    if f is None:
        return _depleted(minor.sum(0), totals, alike, sharp_only=sharp_only)
    # Inbred individuals carry their alleles in pairs, so it is the carriers that are comparable.
    carriers = _depleted(
        np.count_nonzero(minor, axis=0), np.count_nonzero(copies, axis=0), alike, sharp_only=sharp_only
    )
    return max(carriers, _depleted(minor.sum(0), totals, alike, sharp_only=True) if f < 0.8 else 0)


def without_emptied_classes(spectrum: Unlinked) -> Unlinked:
    """One spectrum, less its rarest classes if a filter has all but emptied them."""
    counts = spectrum.fold().counts * min(_ENOUGH_SITES / max(spectrum.sites, 1), 1)
    minor = np.repeat(np.arange(1, spectrum.n), counts.round().astype(int))
    most = _depleted(minor, np.full(len(minor), spectrum.n), np.ones(len(minor)), sharp_only=True)
    if set(classes := rarest_classes(most)) <= {sign * j for j in spectrum.omitted for sign in (1, -1)}:
        return spectrum
    return replace(spectrum.omit(classes), notes=(*spectrum.notes, depletion_note(most)))


def rarest_classes(most: int) -> tuple[int, ...]:
    """Those with up to so many copies of either allele."""
    return tuple(sign * j for j in range(1, most + 1) for sign in (1, -1))


def depletion_note(most: int) -> str:
    return (
        f"Sites with {'1 copy' if most == 1 else f'up to {most} copies'} of the minor allele are far too few, as after"
        " a filter or at low depth, so those classes are left out of the data and the likelihood."
    )


def _alike(genotypes: Genotypes) -> NDArray[np.int64]:
    """For each site, how many nearby have its genotypes. Those may be on one branch of one genealogy."""
    factors = np.random.default_rng(0).integers(2**48, size=len(genotypes.dosage) + 1)
    hashes = factors[1:] @ genotypes.dosage + factors[0] * (genotypes.coordinate // _LINKED_BASES)
    _, which, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    return sizes[which]


def _depleted(minor: NDArray, totals: NDArray, alike: NDArray, *, sharp_only: bool) -> int:
    if (most := int(totals.max(initial=0)) // 2) < 2:
        return 0
    # Each band of the rarest counts is set against the band above it, of equal width if there is room.
    edges = np.arange(1, most)
    tops = np.minimum(2 * edges, most)

    def bands(weights: NDArray | None) -> tuple[NDArray, NDArray]:
        running = np.cumsum(np.bincount(minor, weights, most + 1))
        return running[edges] - running[0], running[tops] - running[edges]

    (below, above), share = bands(None), edges / tops
    z = ((below + above) * share - below) / np.sqrt(sum(bands(alike)) * share * (1 - share) + 1e-9)
    sharp = (below <= _STRAY_SHARE * above) & (bands(1 / alike)[1] >= _LEAST_ABOVE)
    # A filter takes the singletons first. Pooled populations pile sites up at their sample sizes, but spare those.
    gradual = (z > _STANDARD_ERRORS) & (below[0] * edges <= below)
    gradual[0] &= most < 3 or below[0] < 2 * np.count_nonzero(minor == 3)  # a distant individual adds only doubletons
    if not (found := sharp if sharp_only else sharp | gradual).any():
        return 0
    # A filter on frequency cuts higher counts where more calls were made.
    frequency = np.quantile(minor / totals, 0.002, method="lower")
    by_frequency = int(np.ceil(frequency * totals.max() - 1e-9)) - 1
    return max(int(edges[found][z[found].argmax()]), min(by_frequency, most - 1))
