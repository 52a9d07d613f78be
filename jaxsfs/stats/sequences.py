"""DIYABC's statistics of sequences, from their bit planes. An unknown base is ignored site by site and pair by pair."""

from collections.abc import Iterable
from types import MappingProxyType

import numpy as np

from jaxsfs.data.panels import WORD, Panel
from jaxsfs.models.arrays import Array
from jaxsfs.stats.alleles import Grouped
from jaxsfs.stats.backend import Backend
from jaxsfs.stats.tuples import tuples

BIASED_IN_DIYABC = ("MPD_", "VPD_")  # it leaves out simulated loci with no mutation, but not observed ones


def _added(terms: Iterable[Array]) -> Array:
    """A few arrays, in one kernel where a reduction would take two."""
    return sum(terms)


class SequenceStatistics(Grouped):
    families = MappingProxyType(
        dict.fromkeys(("NHA", "NSS", "MPD", "VPD", "DTA", "PSS", "MNS", "VNS"), 1)
        | dict.fromkeys(("NH2", "NS2", "MP2", "MPB", "HST"), 2)
        | {"SML": "trio"}
    )

    def __init__(self, panel: Panel, backend: Backend, sizes: tuple[int, ...], gaps: bool) -> None:
        """``sizes`` are the panel's copies in each sample, and ``gaps`` whether any called copy has an unknown base."""
        super().__init__(panel, backend)
        self.gaps, ends = gaps, np.cumsum(sizes)
        self.spans = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]

    def of(self, planes: Array, words: Array) -> dict[str, Array]:
        """``planes`` have shape (records, loci, words, 3, copies). Only the first ``words`` vary."""
        xp, ratio, size = self.xp, self.backend.ratio, self.by_sample(self.panel.called)
        distances, (sites, private, rarest, rarest_squares, within), (pooled_sites, between) = self._sums(planes, words)
        pairs = size * (size - 1) / 2
        diversity, typical = ratio(within, pairs), ratio(rarest, sites)
        haplotypes, pooled_haplotypes, typed, counts = self._haplotypes(planes, distances)
        everywhere = xp.ones_like(size, bool)
        is_fixed = (sites.sum(0) + pooled_sites.sum(0)) == 0
        values = {
            "NHA": self.mean(haplotypes, size > 0),
            "NSS": self.mean(sites, size > 0),
            "MPD": self.mean(diversity, size > 1),
            "VPD": self.mean(ratio(self._squares(distances, diversity), pairs - 1), size > 2),
            "DTA": self.mean(self._tajima(diversity, sites, size), (size > 1) | is_fixed),
            "PSS": self.mean(private, everywhere),
            "MNS": self.mean(typical, everywhere),
            "VNS": self.mean(xp.maximum(ratio(rarest_squares, sites) - typical**2, 0), everywhere),
        }
        if self.samples > 1:
            seen, inside = self.pooled(size) > 0, ratio(self.pooled(within), self.pooled(pairs))
            across = ratio(between, size[self.first] * size[self.second])
            means = {"NH2": pooled_haplotypes, "NS2": pooled_sites, "MP2": inside, "MPB": across}
            values |= {name: self.mean(value, seen) for name, value in means.items()}
            values["HST"] = self.quotient(across - inside, across)
        return values | ({"SML": self.admixture(typed, counts)} if self.samples > 2 else {})

    def _sums(self, planes: Array, words: Array) -> tuple[Array, list[Array], list[Array]]:
        """The differences between every two copies, and sums over sites for each sample and for each pair."""
        xp, real, stored = self.xp, self.backend.real, self.backend.stored
        records, loci, *_, copies = planes.shape
        shifts = np.arange(WORD, dtype=np.uint32)[:, None]

        def add_word(word: Array, state: tuple) -> tuple:
            low, high, known = (stored(planes[:, :, word, plane]) for plane in range(3))
            differ = (low[..., None] ^ low[:, :, None]) | (high[..., None] ^ high[:, :, None])
            distances = state[0] + xp.bitwise_count(differ & known[..., None] & known[:, :, None]).astype(np.int32)
            carriers = stored(xp.stack([known & ~low & ~high, low & ~high, high & ~low, low & high]))
            bits = (carriers[:, :, :, None] >> shifts & 1).astype(np.int32).astype(real)
            counts = list(stored(xp.einsum("pn,brlsn->bprls", self.panel.members, bits)))
            size, states = _added(counts), _added(xp.minimum(count, 1) for count in counts)
            varies = stored((states > 1).astype(real))
            rarest = xp.min(xp.stack([xp.where(count > 0, count, np.inf) for count in counts]), 0)
            rarest = xp.where(states > 1, rarest, 0)
            within = (size * size - _added(count * count for count in counts)) / 2
            own = varies, varies * (sum(varies) == 1), rarest, rarest * rarest, within
            pooled = (_added(xp.minimum(self.pooled(count), 1) for count in counts) > 1).astype(real)
            between = size[self.first] * size[self.second] - sum(c[self.first] * c[self.second] for c in counts)
            return (
                distances,
                [total + term.sum(-1) for total, term in zip(state[1], own, strict=True)],
                [total + term.sum(-1) for total, term in zip(state[2], (pooled, between), strict=True)],
            )

        own, paired = (xp.zeros((count, records, loci), real) for count in (self.samples, len(self.first)))
        distances = xp.zeros((records, loci, copies, copies), np.int32)
        return self.backend.repeat(words, add_word, (distances, [own] * 5, [paired] * 2))

    def _squares(self, distances: Array, means: Array) -> Array:
        """Of the differences within each sample about their mean, summed over pairs."""
        totals = []
        for span, mean in zip(self.spans, means, strict=True):
            called = self.panel.called[:, span]
            counted = called[:, None] & called[..., None] & ~self.xp.eye(called.shape[1], dtype=bool)
            totals.append(
                self.xp.where(counted, (distances[..., span, span] - mean[..., None, None]) ** 2, 0).sum((2, 3))
            )
        return self.xp.stack(totals) / 2

    def _tajima(self, diversity: Array, sites: Array, size: Array) -> Array:
        xp, n = self.xp, self.xp.maximum(size, 4)  # below that the variance is 0
        terms = xp.arange(1, len(self.panel.owner) + 4, dtype=self.backend.real)
        a1, a2 = (((terms < n[..., None]) / terms**power).sum(-1) for power in (1, 2))
        e1 = ((n + 1) / (3 * (n - 1)) - 1 / a1) / a1
        e2 = (2 * (n * n + n + 3) / (9 * n * (n - 1)) - (n + 2) / (a1 * n) + a2 / a1**2) / (a1**2 + a2)
        return self.backend.ratio(diversity - sites / a1, xp.sqrt(e1 * sites + e2 * sites * (sites - 1)) * (size > 3))

    def _haplotypes(self, planes: Array, distances: Array) -> tuple[Array, Array, Array, Array]:
        """Their numbers in each sample and each pair, then their copies in whole genotypes and in all."""
        xp, panel, copies = self.xp, self.panel, len(self.panel.owner)
        if self.gaps:
            names = (
                self._gather(planes, [[slice(0, copies)]], fill=False)[0] if self.samples > 2 else 0 * distances[..., 0]
            )
        else:
            order = xp.arange(copies, dtype=self.backend.real)
            names = xp.where((distances == 0) & panel.called[:, None], order, copies).min(-1).astype(np.int32)
        layers = self.allele_counts(names, xp.where(panel.whole, 0, xp.where(panel.called, 1, 2)), 2, copies)
        counts = layers[0] + layers[1]
        if not self.gaps:
            return xp.minimum(counts, 1).sum(-1), xp.minimum(self.pooled(counts), 1).sum(-1), layers[0], counts
        sets = ([[self.spans[i] for i in row] for row in tuples(self.samples, size)] for size in (1, 2))
        found = [self._gather(planes, each, fill=bool(i)) if each else counts[:0] for i, each in enumerate(sets)]
        own, pooled = ((names == xp.arange(names.shape[-1])).sum(-1) for names in found)
        return own, pooled, layers[0], counts

    def _gather(self, planes: Array, sets: list[list[slice]], *, fill: bool) -> Array:
        """In each set, each copy in turn joins the first haplotype that it matches, and may ``fill`` its unknown bases.

        Returns the place of each copy's haplotype in its set, or -1, of shape (sets, records, loci, copies).
        """
        xp, everyone = self.xp, np.arange(len(self.panel.owner))
        rows = [np.concatenate([everyone[span] for span in spans]) for spans in sets]
        places = np.arange(max(1, *map(len, rows)))
        members = np.array([np.pad(row, (0, len(places) - len(row)), constant_values=-1) for row in rows])
        called = xp.moveaxis(self.panel.called[:, members] & (members >= 0), 1, 0)[:, None]

        def place(copy: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            names, bits = state
            own = self.backend.stored(bits[..., copy])[..., None]
            changed = bits ^ own
            clashes = (changed[..., 0, :] | changed[..., 1, :]) & bits[..., 2, :] & own[..., 2, :]
            fits = (clashes.max(3) == 0) & (names == places)
            name = xp.where(called[..., copy], xp.where(fits, places, copy).min(-1), -1)[..., None]
            if fill:
                bits = xp.where((places == name)[..., None, None, :], bits | own, bits)
            return xp.where(places == copy, name, names).astype(np.int32), bits

        bits = xp.moveaxis(planes[..., members], -2, 0)
        start = xp.full((*bits.shape[:3], len(places)), -1, np.int32), bits
        return self.backend.repeat(len(places), place, start)[0]
