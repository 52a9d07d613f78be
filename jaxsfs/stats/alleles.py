"""What alleles and haplotypes share. Arrays end in (records, loci), and then any alleles."""

from collections.abc import Mapping

import numpy as np

from jaxsfs.data.panels import Panel
from jaxsfs.models.arrays import Array
from jaxsfs.stats.backend import Backend
from jaxsfs.stats.tuples import tuples

_GRID = 1000  # shares of admixture are multiples of one over this


class Grouped:
    """Statistics of a panel's loci, by group. Each family's values have shape (tuples, records, groups)."""

    families: Mapping[str, int | str]  # with their kinds of tuple

    def __init__(self, panel: Panel, backend: Backend) -> None:
        self.panel, self.backend, self.xp, self.samples = panel, backend, backend.xp, len(panel.members)
        self.first, self.second = tuples(self.samples, 2).T

    def by_sample(self, each: Array) -> Array:
        """Sum a table of shape (loci, copies) to one of shape (samples, 1, loci)."""
        return (self.panel.members @ each.astype(self.backend.real).T)[:, None]

    def total(self, values: Array) -> Array:
        return values @ self.panel.groups.T

    def mean(self, values: Array, defined: Array) -> Array:
        kept = self.backend.stored(self.xp.where(defined, values, 0).astype(self.backend.real))
        return self.backend.ratio(self.total(kept), self.total(defined.astype(self.backend.real)))

    def quotient(self, top: Array, bottom: Array) -> Array:
        return self.backend.ratio(self.total(top), self.total(bottom))

    def pooled(self, values: Array) -> Array:
        """For each pair of samples, their sum."""
        return values[self.first] + values[self.second]

    def allele_counts(self, alleles: Array, layers: Array, count: int, width: int) -> Array:
        """Of shape (``count`` layers, samples, records, loci, ``width``), from arrays that end in (loci, copies).

        A copy whose layer is ``count`` is left out.
        """
        xp, (records, loci, _) = self.xp, alleles.shape
        rows = layers * self.samples + self.panel.members.argmax(0).astype(np.int32)
        places = xp.arange(records * loci, dtype=np.int32).reshape(records, loci, 1)
        size = count * self.samples * records * loci * width
        cells = xp.where(layers < count, (rows * (records * loci) + places) * width + alleles, size)
        return self.backend.histogram(cells, size).reshape(count, self.samples, records, loci, width)

    def admixture(self, typed: Array, counts: Array) -> Array:
        """For each trio, the first source's share of the target that gives its ``typed`` copies the most likelihood."""
        xp, backend, (target, one, other) = self.xp, self.backend, tuples(self.samples, "trio").T
        size = xp.maximum(counts.sum(-1, keepdims=True), 1)
        base = counts[other] * size[one]
        gap = counts[one] * size[other] - base
        weights, poles = backend.stored((xp.where(gap != 0, typed[target], 0), base / xp.where(gap != 0, gap, 1)))

        def halve(_: Array, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
            low, high = bounds
            middle = xp.floor((low + high) / 2)
            between = backend.stored(((middle + 0.5) / _GRID) @ self.panel.groups)
            # Half the gain from one share to the next is the inverse hyperbolic tangent of this, which is under 1/3.
            x = (0.5 / _GRID) / (poles + between[..., None])
            square = x * x
            gain = x * (1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square / 9))))
            rises = (self.total(backend.stored(weights * gain).sum(-1)) > 0) & (low < high)
            return xp.where(rises, middle + 1, low), xp.where(rises, high, middle)

        telling = self.total(weights.sum(-1))
        best = backend.repeat(_GRID.bit_length(), halve, (0 * telling + 1, 0 * telling + _GRID - 1))[0]
        return xp.where(telling > 0, xp.where(best == 1, 0, xp.where(best == _GRID - 1, 1, best / _GRID)), 0.5)
