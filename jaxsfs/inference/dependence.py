"""The variance of a sum over sites, which linkage makes larger than if each had its own genealogy."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from jaxsfs.data.spectra import MAX_SITES_PER_LOCUS, Spectra
from jaxsfs.data.unlinked import Data
from jaxsfs.likelihood.expected import Field
from jaxsfs.models.parameters import Model

type Terms = Callable[[Field, float], NDArray]
"""Each locus's part of a sum, given the loci and their θ over the model's."""

LEAST_BLOCKS = 10
_MOST_BLOCKS = 100
_SIMULATED_LOCI = 1_024
_KNOWN = 1e6  # degrees of freedom
_WINDOW = re.compile(r"(.*):(\d+)-\d+")


class Spread(NamedTuple):
    """A variance, and its degrees of freedom."""

    variance: float
    freedom: float

    @property
    def quantile(self) -> float:
        """Student's, for a 95% interval."""
        return float(stdtrit(self.freedom, 0.975))


def blocks_of(loci: int, size: int | None = None) -> NDArray:
    """Each locus's block. Neighbours stay together, as they may be linked."""
    return np.arange(loci) // size if size else np.arange(loci) * min(loci, _MOST_BLOCKS) // loci


def contigs_of(spectra: Spectra) -> NDArray[np.str_]:
    """Each locus's contig, by its name. One that is no window is a contig of its own."""
    return np.array([match[1] if (match := _WINDOW.fullmatch(name)) else name for name in spectra.names])


class Dependence:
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
            return _between_blocks(own)
        if loci.pieces is not None and len(loci.pieces.four_gamete_failures) >= LEAST_BLOCKS:
            within = _between_blocks(terms(*self._pieces))
        else:  # with so little recombination, a contig varies almost as much as one genealogy does
            simulated, factor, contigs = self._genealogies
            within = Spread(contigs * float(terms(simulated, factor).var()), _KNOWN)
        # Whole loci also differ in their rates of mutation. So few show that only roughly, so both views are kept.
        between = len(own) * float(own.var(ddof=1)) if len(own) > 2 else 0.0
        return Spread(between, len(own) + 1) if between > within.variance else within

    @cached_property
    def _pieces(self) -> tuple[Field, float]:
        whole = self._field.spectra
        assert whole.pieces is not None and whole.pieces.lengths is not None and whole.lengths is not None
        return Field(whole.pieces), float(whole.pieces.lengths.mean() / whole.lengths.mean())

    @cached_property
    def _genealogies(self) -> tuple[Field, float, int]:
        """Loci that do not recombine, each as long as a contig; their θ over the model's; and the contigs."""
        from jaxsfs.inference.replicates import data_like

        loci = self._field.spectra
        contigs = len(set(contigs_of(loci)))
        # Longer ones would pass the limit on sites, and their trees vary far more than their mutations do anyway.
        factor = len(loci) / contigs
        shrink = min(MAX_SITES_PER_LOCUS / 50 / max(loci.sites / contigs, 1), 1)
        design = replace(loci[np.full(_SIMULATED_LOCI, loci.counts.sum(axis=1).argmax())], lengths=None)
        simulated = data_like(design, self._model.replace(theta=self._model.theta * factor * shrink), 0)
        assert isinstance(simulated, Spectra)
        return Field(replace(simulated, counts=simulated.counts / shrink)), factor, contigs


def _between_blocks(terms: NDArray) -> Spread:
    """Linkage can reach past a block, so the covariances of neighbours count for as long as they stand out."""
    sums = np.bincount(blocks_of(len(terms)), terms)
    blocks, sums = len(sums), sums - sums.mean()
    variance = alone = float(sums @ sums)
    lags = 0
    while lags < blocks // 10 and (shared := float(sums[lags + 1 :] @ sums[: -lags - 1])) > alone / blocks**0.5:
        variance, lags = variance + 2 * shared, lags + 1
    return Spread(variance * blocks / (blocks - 1 - 2 * lags), (blocks - 1) / (1 + 2 * lags))
