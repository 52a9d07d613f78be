"""Summaries on one design, for observed data and for batches of simulated data."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsfs._runtime.backend import unrounded
from jaxsfs._runtime.compiling import wide_jit
from jaxsfs._runtime.errors import InputError
from jaxsfs.data.markers import UNKNOWN
from jaxsfs.data.panels import Panel, from_planes, to_planes
from jaxsfs.data.snps import Design
from jaxsfs.stats.markers import MarkerStatistics
from jaxsfs.stats.summaries import Arrays, LocusArrays, SnpArrays, Summary


class Alleles(NamedTuple):
    """As simulators give them, with or without a first axis of records: SNP counts, offsets and bit planes.

    A sort that the data lack is None.
    """

    counts: Any
    offsets: Any
    planes: Any


class Extras:
    """Both go through one function, in single precision.

    Attributes
    ----------
    names
        The columns.
    """

    def __init__(self, summaries: Sequence[Summary], design: Design | None, markers: MarkerStatistics | None) -> None:
        self._summaries, self._design, self._markers, self.names = summaries, design, markers, tuple[str, ...]()
        self.of = wide_jit(lambda batch: jax.lax.map(self._one, batch))
        with jax.enable_x64(False):
            jax.eval_shape(self._one, self._own(None if design is None else design.observations))
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"two statistics are named {repeated[0]}")

    def observed(self, counts: NDArray | None) -> NDArray[np.float64]:
        """Those of the markers themselves, with these SNP ``counts``."""
        with jax.enable_x64(False):
            # Not compiled as a whole, which each further data set would have to wait for again.
            return np.asarray(self._one(jax.tree.map(jnp.asarray, self._own(counts))), float)

    def _own(self, counts: NDArray | None) -> Alleles:
        offsets = planes = None
        if (own := self._markers) is not None:
            offsets = own.microsatellites and own.microsatellites.offsets(own.markers.microsatellites).astype(np.int32)
            planes = own.sequences and to_planes(own.sequences.bases(own.markers.alignments))
        return Alleles(None if counts is None else counts.astype(np.float32), offsets, planes)

    def _one(self, alleles: Alleles) -> Array:
        snps = repeats = sequences = None
        if self._design is not None:
            sizes = jnp.asarray(self._design.observations, np.float32)
            # Which allele a file counts is arbitrary, so even a tie is broken by the data alone.
            excess = 2 * alleles.counts - sizes
            excess = jnp.concatenate([excess.sum(0, keepdims=True), excess])
            common = jnp.take_along_axis(excess, (excess != 0).argmax(0)[None], 0) > 0
            snps = SnpArrays(jnp.where(common, sizes - alleles.counts, alleles.counts), sizes)
        if (own := self._markers) is not None and own.microsatellites is not None:
            shortest = np.array([locus.shortest for locus in own.markers.microsatellites], np.int32)[:, None]
            repeats = self._loci(
                own.microsatellites, (alleles.offsets + shortest) * own.microsatellites.called, own.width
            )
        if own is not None and own.sequences is not None:
            longest = max(locus.sites for locus in own.markers.alignments)
            sequences = self._loci(own.sequences, from_planes(alleles.planes, jnp)[:, :longest], UNKNOWN)
        samples = len(self._design.labels if own is None else own.markers.labels)  # type: ignore[union-attr]
        data = Arrays(samples, snps, repeats, sequences)
        with unrounded():
            blocks = [block for summary in self._summaries for block in summary(data)]
        self.names = tuple(name for names, _ in blocks for name in names)
        return jnp.concatenate([values for _, values in blocks])

    @staticmethod
    def _loci(panel: Panel, alleles: Array, states: int) -> LocusArrays:
        groups = panel.numbers[panel.groups.argmax(0)]
        return LocusArrays(alleles, panel.called, panel.members.argmax(0), panel.owner, groups, states)
