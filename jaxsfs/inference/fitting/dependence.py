"""The variance of a sum over sites, which linkage makes larger than if each had its own genealogy."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax, stdtrit

from jaxsfs.data.spectra import LEAST_BLOCKS, MAX_SITES_PER_LOCUS, Spectra
from jaxsfs.data.unlinked import Data
from jaxsfs.inference.results import DROP
from jaxsfs.likelihood.expected import Field
from jaxsfs.models.parameters import Model

type Terms = Callable[[Field, float], NDArray]
"""Each locus's part of a sum, given the loci and their θ over the model's."""

_MOST_BLOCKS = 100
_SIMULATED_LOCI = 1_024
_KNOWN = 1e6  # degrees of freedom
_LINKED_WINDOWS, _LINKED_LOCI = 0.25, 1.35  # log-likelihood that shows linkage: a hint, or a test at the 5% level


class Spread(NamedTuple):
    """A variance, and its degrees of freedom."""

    variance: float
    freedom: float

    @property
    def quantile(self) -> float:
        """Student's, for a 95% interval."""
        return float(stdtrit(self.freedom, 0.975))

    @property
    def widening(self) -> float:
        """For a variance over that of unlinked sites: the factor on the drop to an interval's end."""
        return self.variance * self.quantile**2 / (2 * DROP)


def blocks_of(loci: int, size: int | None = None) -> NDArray:
    """Each locus's block. Neighbours stay together, as they may be linked."""
    return np.arange(loci) // size if size else np.arange(loci) * min(loci, _MOST_BLOCKS) // loci


class SiteDependence:
    """How far the sites of some data are linked, near a fitted ``model``."""

    def __init__(self, data: Data, field: Field, model: Model) -> None:
        self._loci = data if isinstance(data, Spectra) else None
        self._field, self._model = field, model

    def spread(self, terms: Terms) -> Spread:
        """The variance is 0 if nothing can show it, as for one spectrum."""
        if (loci := self._loci) is None:
            return Spread(0.0, _KNOWN)
        own = terms(self._field, 1.0)
        if len(loci) >= LEAST_BLOCKS:
            return self._blocks.spread(own)
        if loci.pieces is not None and len(loci.pieces.four_gamete_failures) >= LEAST_BLOCKS:
            within = self._blocks.spread(terms(*self._pieces))
        else:  # with so little recombination, a contig varies almost as much as one genealogy does
            simulated, factor, contigs = self._genealogies
            within = Spread(contigs * float(terms(simulated, factor).var()), _KNOWN)
        # Whole loci also differ in their rates of mutation. So few show that only roughly, so both views are kept.
        between = len(own) * float(own.var(ddof=1)) if len(own) > 2 else 0.0
        return Spread(between, len(own) + 1) if between > within.variance else within

    @cached_property
    def _blocks(self) -> "_Blocks":
        loci = self._field.spectra
        return _Blocks(loci if len(loci) >= LEAST_BLOCKS else self._pieces[0].spectra)

    @cached_property
    def _pieces(self) -> tuple[Field, float]:
        whole = self._field.spectra
        assert whole.pieces is not None and whole.pieces.lengths is not None and whole.lengths is not None
        return Field(whole.pieces), float(whole.pieces.lengths.mean() / whole.lengths.mean())

    @cached_property
    def _genealogies(self) -> tuple[Field, float, int]:
        """Loci that do not recombine, each as long as a contig; their θ over the model's; and the contigs."""
        from jaxsfs.inference.checks.replicates import data_like

        loci = self._field.spectra
        contigs = int(loci.contig_numbers.max()) + 1
        # Longer ones would pass the limit on sites, and their trees vary far more than their mutations do anyway.
        factor = len(loci) / contigs
        shrink = min(MAX_SITES_PER_LOCUS / 50 / max(loci.sites / contigs, 1), 1)
        design = replace(loci[np.full(_SIMULATED_LOCI, loci.counts.sum(axis=1).argmax())], lengths=None)
        simulated = data_like(design, self._model.replace(theta=self._model.theta * factor * shrink), 0)
        assert isinstance(simulated, Spectra)
        return Field(replace(simulated, counts=simulated.counts / shrink)), factor, contigs


class _Blocks:
    """Runs of neighbouring loci, whose sums may be correlated along a contig.

    Genealogies stay slightly alike over great distances. No one covariance stands out there, but together they can
    be a third of the variance. So a correlation that falls as a power of distance is fitted, by Whittle's likelihood.
    """

    def __init__(self, loci: Spectra) -> None:
        self._block = blocks_of(len(loci))
        places, firsts = np.unique(self._block, return_index=True)
        contigs, are_windows = (numbers := loci.contig_numbers)[firsts], numbers.max() + 1 < len(loci)
        self._evidence = _LINKED_WINDOWS if are_windows else _LINKED_LOCI
        linked = (contigs[:, None] == contigs) | ~are_windows  # other loci may lie in order too
        distances, longest = np.abs(places[:, None] - places), linked.sum(axis=1).max()
        self._waves = np.cos(np.outer(places, places + 0.5) * np.pi / len(places))
        self._waves /= np.linalg.norm(self._waves, axis=1, keepdims=True)
        correlations = [linked / (1 + distances / reach) ** 2 for reach in np.geomspace(0.1, longest / 4, 16)]
        # [reach, wave]: each wave's variance. The first wave is the total, and the first reach is none.
        self._powers = (self._waves @ np.array([distances == 0, *correlations]) * self._waves).sum(axis=-1)

    def spread(self, terms: NDArray) -> Spread:
        squares, powers = (self._waves[1:] @ np.bincount(self._block, terms)) ** 2 + 1e-200, self._powers[:, 1:]
        freedom, sizes = len(squares), (squares / powers).mean(axis=1)
        logliks = -(freedom * np.log(sizes) + np.log(powers).sum(axis=1)) / 2
        logs = np.log((freedom + 1) * sizes * self._powers[:, 0])
        if logliks.max() - logliks[0] < self._evidence:
            return Spread(float(np.exp(logs[0])), freedom)
        # Doubt about the reach costs degrees of freedom, as the log of a variance with d of them has a variance of 2/d.
        weights = softmax(logliks)
        mean = weights @ logs
        return Spread(float(np.exp(mean)), float(2 / (2 / freedom + weights @ (logs - mean) ** 2)))
