"""Callable lengths: the sequenced bases, less the share of them that went with unusable sites."""

from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.harmonic import harmonic
from jaxsfs.data.spectra import MAX_LENGTH, Spectra

_NOTABLE_LOSS, _ENOUGH_SITES = 0.02, 20
SAME_LENGTH = 0.01


def require_length(total: float | None) -> float | None:
    if total is not None and not (isinstance(total, Real) and 1 <= total < MAX_LENGTH):
        raise InputError(f"--total-length must be a number of bases from 1 to {MAX_LENGTH:g}, not {total}")
    return total


def with_total_length(spectra: Spectra, total: float) -> Spectra:
    """Share out the bases that the user states, which include those of any invariant loci that are absent."""
    own = spectra.callable_bases
    if own is not None and spectra.length_source != "inferred" and abs(own - total) > SAME_LENGTH * total:
        raise InputError(f"the input states {own:,.0f} callable bases, not {total:,.0f}; leave out --total-length")
    if spectra.thinned or not len(spectra):
        return spectra
    lengths = spectra.theta_scales * total / len(spectra)
    return replace(spectra, lengths=lengths, length_source="stated" if spectra.invariant_kept else "total")


class Losses(NamedTuple):
    """For each locus: its sequences, an estimate of its variable sites, and how many of those are callable."""

    n: NDArray[np.int64]
    variants: NDArray[np.float64]
    kept: NDArray[np.float64]

    @property
    def share(self) -> float:
        """Of the variable sites that are callable, or 1 if too few are lost to tell or to matter."""
        share = self.kept.sum() / max(self.variants.sum(), 1e-9)
        return float(share) if self.variants.sum() >= _ENOUGH_SITES and 0 < share < 1 - _NOTABLE_LOSS else 1.0

    def callable_lengths(self, bases: NDArray, counted: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Of the ``counted`` loci, whose lengths together stand for all the ``bases``."""
        branches, share = harmonic(self.n), self.share
        if not counted.any() or not self.kept.any() or (share == 1 and not np.ptp(self.n[counted])):
            return bases
        lengths = bases * self._local_shares() * counted
        # Loci with many sites keep fewer samples and a smaller share, so the mean is taken over sites, not over loci.
        wanted = bases.sum() * (self.kept @ branches) / self.variants.sum()
        return lengths * wanted / (lengths @ branches)

    def _local_shares(self) -> NDArray[np.float64]:
        """Each locus's own share, drawn to the overall one as far as chance explains how they differ."""
        share, sites = self.kept.sum() / self.variants.sum(), self.variants
        excess = np.sum((self.kept - share * sites) ** 2) / max(share * (1 - share), 1e-9) - sites.sum()
        pairs = np.sum(sites * np.maximum(sites - 1, 0))
        if excess <= 3 * np.sqrt(2 * pairs):
            return np.full(len(sites), share)
        prior = max(pairs / excess - 1, 0.01)  # in sites, by the moments of the beta-binomial law
        return (self.kept + prior * share) / (sites + prior)
