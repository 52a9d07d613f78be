"""Rough summaries of loci, from which both kinds of fit find their start."""

from numpy.typing import NDArray

from jaxsfs.data.harmonic import harmonic
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.groups import groups_of


def fullest_groups(spectra: Spectra, most: int) -> list[NDArray]:
    """The groups of loci with one n and folding that have the most sites."""
    return sorted(groups_of(2 * spectra.n + spectra.folded), key=lambda loci: -spectra.counts[loci].sum())[:most]


def watterson(spectra: Spectra) -> float:
    return spectra.sites / harmonic(spectra.n).sum()


def site_worth(sites_per_locus: float) -> float:
    """Sites on one tree say less than independent ones."""
    return 1 / (1 + sites_per_locus / 4)
