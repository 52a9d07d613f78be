"""DIYABC's SNP statistics.

Blocks of loci give sums, in NumPy or JAX and in either precision, and ``SnpStatistics.finish`` turns their total
into statistics. A locus at which a value is undefined is left out of that statistic.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.snps import Snps
from jaxsfs.models.arrays import Array
from jaxsfs.stats.backend import Backend
from jaxsfs.stats.tuples import labels, tuples

DEFINED_DIFFERENTLY = ("FST2v", "FST3v", "FST4v", "FSTGv")  # from DIYABC's, on any data

_CELLS_AT_ONCE = 1 << 16  # tuples by loci

Sums = dict[str, Array]


class _Samples(NamedTuple):
    """Arrays of shape (samples, loci). Where a value is undefined it is 0."""

    counts: Array
    size: Array
    frequency: Array
    seen: Array  # 1 or 0
    heterozygosity: Array
    has_pairs: Array  # 1 or 0
    between_freedom: Array
    within_freedom: Array


class SnpStatistics:
    """The statistics of so many samples.

    Attributes
    ----------
    names
        DIYABC's column names, in its order.
    """

    def __init__(self, samples: int) -> None:
        self.samples = samples
        self._sets = {k: tuples(samples, k) for k in sorted({1, 2, 3, 4, samples})}
        # Sets of every size are rows of one matrix, which sums over their samples.
        self._members = np.concatenate([np.eye(samples)[sets].sum(1) for sets in self._sets.values()])
        self._trios, self._quads = tuples(samples, "trio"), tuples(samples, "quad")
        self._families = dict(self._columns())
        self.names = tuple(f"{family}_{label}" for family, own in self._families.items() for label in own)

    @property
    def loci_at_once(self) -> int:
        """A block size that stays in the processor's cache."""
        return max(64, _CELLS_AT_ONCE // max(len(self._trios), len(self._quads), len(self._members), 16))

    def of(self, snps: Snps) -> NDArray[np.float64]:
        """The statistics of one data set, in double precision."""
        return self.finish(self.totals(snps, slice(None)))

    def totals(self, snps: Snps, loci: slice | NDArray[np.intp]) -> Sums:
        """The sums over some of its ``loci``."""
        design, step = snps.design, self.loci_at_once
        tables = [table[:, loci].astype(np.float64) for table in (snps.counts, design.observations, design.copies)]
        total: Sums = {}
        for start in range(0, tables[0].shape[1], step):
            counts, size, copies = (table[:, start : start + step] for table in tables)
            sums = self.sums(counts, size, None if design.depths is None else copies, Backend())
            total = {name: total.get(name, 0) + value for name, value in sums.items()}
        return total

    def sums(self, counts: Array, size: Array, pool_copies: Array | None, backend: Backend) -> Sums:
        """Sums over a block of loci, each of shape (terms, tuples).

        ``counts`` of one allele are out of ``size`` observations, which are reads if ``pool_copies`` is given.
        All are floats of shape (samples, loci). A locus with no observations adds nothing.
        """
        xp = backend.xp
        each = backend.stored(_per_sample(counts, size, pool_copies, xp))
        p, seen = each.frequency, each.seen
        terms = {"HW": _moments(each.heterozygosity, each.has_pairs)}
        if self.samples >= 2:
            i, j = self._sets[2].T
            between, both = p[i] * (1 - p[j]) + p[j] * (1 - p[i]), seen[i] * seen[j]
            per_length = backend.stored(1 / xp.sqrt(p * p + (1 - p) * (1 - p)))
            distance = 1 - (1 - between) * per_length[i] * per_length[j]
            terms |= {"HB": _moments(between, both), "NEI": _moments(distance, both)}
        if self.samples >= 3:
            i, j, k = self._trios.T
            gap, sources = p[j] - p[k], seen[j] * seen[k]
            differ = (counts[j] * size[k] != counts[k] * size[j]) & (gap != 0)
            share = xp.clip((p[i] - p[k]) / xp.where(differ, gap, 1), 0, 1)
            sampling = each.heterozygosity / 2 - p * (1 - p)
            terms["AML"] = _moments(share, differ * seen[i] * sources)
            terms["F3"] = _moments((p[i] - p[j]) * (p[i] - p[k]) - sampling[i], each.has_pairs[i] * sources)
        if self.samples >= 4:
            i, j, k, m = self._quads.T
            terms["F4"] = _moments((p[i] - p[j]) * (p[k] - p[m]), seen[i] * seen[j] * seen[k] * seen[m])
        members = self._members.astype(counts.dtype)
        pooled = _Samples(*(members @ table for table in each))
        terms["ML"] = _monomorphic(pooled, members.sum(1, keepdims=True))
        if self.samples >= 2:
            terms["FST"] = _variance_components(each, pooled, members, backend)
        return {name: xp.stack([term.sum(-1) for term in parts]) for name, parts in terms.items()}

    def finish(self, sums: Sums, xp: Any = np) -> Array:
        """Statistics along the last axis, from sums over all loci. These may have leading axes."""
        columns, ratio = {}, partial(_ratio, xp=xp)
        for family, terms in sums.items():
            loci, first, *rest = xp.moveaxis(xp.asarray(terms, float), -2, 0)
            mean = ratio(first, loci)
            if not rest:
                columns[f"{family}p"] = mean
                continue
            columns[f"{family}m"] = ratio(*rest[1:]) if family == "FST" else mean
            columns[f"{family}v"] = ratio(xp.maximum(rest[0] - first * mean, 0), xp.maximum(loci - 1, 0))
        sizes = self._members.sum(1)
        for name in {"MLp", "FSTm", "FSTv"} & set(columns):
            for k in self._sets:
                columns[f"{name[:-1]}{k if k <= 4 else 'G'}{name[-1]}"] = columns[name][..., sizes == k]
        between = columns.get("HBm", 0 * columns["HWm"]).mean(-1, keepdims=True)
        columns["FST1m"] = ratio(between - columns["HWm"], between)
        columns["FST1v"] = ratio(columns["HWv"], between**2)
        return xp.concatenate([columns[family] for family in self._families], -1)

    def _columns(self) -> Iterator[tuple[str, list[str]]]:
        one, two, three, four = (labels(self._sets[k]) for k in (1, 2, 3, 4))
        yield from ((f"ML{k}p", labels(self._sets[k])) for k in range(1, min(self.samples, 5)))
        trios, everyone = labels(self._trios), ["0"] * (self.samples >= 5)
        families = {"HW": one, "HB": two, "FST1": one, "FST2": two, "NEI": two, "AML": trios, "FST3": three}
        families |= {"FST4": four, "FSTG": everyone, "F3": trios, "F4": labels(self._quads)}
        yield from ((family + moment, own) for family, own in families.items() if own for moment in "mv")


def _per_sample(counts: Array, size: Array, pool_copies: Array | None, xp: Any) -> _Samples:
    seen, has_pairs = xp.minimum(size, 1), xp.clip(size - 1, 0, 1)
    frequency = counts / xp.maximum(size, 1)
    heterozygosity = 2 * frequency * (size - counts) / xp.maximum(size - 1, 1)
    between = seen
    if pool_copies is not None:
        has_pairs = has_pairs * xp.clip(pool_copies - 1, 0, 1)
        heterozygosity = heterozygosity * pool_copies / xp.maximum(pool_copies - 1, 1)
        between = seen * (size + pool_copies - 1) / xp.maximum(pool_copies, 1)
    return _Samples(counts, size, frequency, seen, heterozygosity, has_pairs, between, has_pairs * (size - between))


def _moments(value: Array, defined: Array) -> list[Array]:
    kept = value * defined
    return [defined, kept, kept * value]


def _monomorphic(pooled: _Samples, sizes: Array) -> list[Array]:
    defined, fixed = pooled.seen == sizes, (pooled.counts == 0) | (pooled.counts == pooled.size)
    return [mask.astype(sizes.dtype) for mask in (defined, defined & fixed)]


def _variance_components(each: _Samples, pooled: _Samples, members: Array, backend: Backend) -> list[Array]:
    """The moments of each locus's FST, then its numerator and denominator."""
    xp, carrying, total = backend.xp, pooled.counts, pooled.size
    possible = (pooled.seen > 1) & (pooled.within_freedom > 0)
    per_total = 1 / xp.maximum(total, 1)
    freedom = pooled.between_freedom - members @ (each.size * each.between_freedom) * per_total
    per_freedom, per_within = (possible / xp.where(possible, part, 1) for part in (freedom, pooled.within_freedom))
    typical_size = (total - members @ (each.size * each.size) * per_total) * per_freedom
    squares = members @ (each.frequency * (each.size - each.counts))
    within = 2 * squares * per_within
    between = 2 * (carrying * (total - carrying) * per_total - squares) * per_freedom  # both are 0 at a fixed locus
    numerator, denominator = backend.stored((between - within, between + (typical_size - 1) * within))
    varies = denominator != 0
    return [*_moments(numerator / xp.where(varies, denominator, 1), varies.astype(total.dtype)), numerator, denominator]


def _ratio(top: Array, bottom: Array, xp: Any) -> Array:
    return xp.where(bottom != 0, top / xp.where(bottom != 0, bottom, 1), 0)
