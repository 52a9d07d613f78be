"""DIYABC's statistics of microsatellites."""

import math
from types import MappingProxyType

import numpy as np

from jaxsfs.models.arrays import Array
from jaxsfs.stats.alleles import Grouped
from jaxsfs.stats.tuples import tuples

_HETEROZYGOUS, _HOMOZYGOUS, _HAPLOID, _HALF_MISSING, _MISSING = range(5)  # what a copy's genotype is


class MicrosatelliteStatistics(Grouped):
    families = MappingProxyType(
        dict.fromkeys(("NAL", "HET", "VAR", "MGW"), 1)
        | dict.fromkeys(("N2P", "H2P", "V2P", "FST"), 2)
        | {"LIK": "ordered", "DAS": 2, "DM2": 2, "AML": "trio"}
    )

    def of(self, offsets: Array, motifs: Array, width: int) -> dict[str, Array]:
        """``offsets`` have shape (records, loci, copies), and are below ``width``."""
        xp, panel, ratio, stored = self.xp, self.panel, self.backend.ratio, self.backend.stored
        partners = xp.where(panel.side == 0, xp.roll(offsets, -1, -1), xp.roll(offsets, 1, -1))
        diploid = xp.where(offsets == partners, _HOMOZYGOUS, _HETEROZYGOUS)
        other = xp.where(panel.whole, _HAPLOID, xp.where(panel.called, _HALF_MISSING, _MISSING))
        layers = self.allele_counts(
            offsets, xp.where(panel.whole & (panel.ploidy == 2), diploid, other), _MISSING, width
        )
        typed = stored(layers[_HETEROZYGOUS] + layers[_HOMOZYGOUS] + layers[_HAPLOID])
        counts, size = stored(typed + layers[_HALF_MISSING]), self.by_sample(panel.called)
        present, lengths = xp.minimum(counts, 1), xp.arange(width, dtype=counts.dtype) - width // 2
        alleles, squares = present.sum(-1), (counts * counts).sum(-1)
        first_moment, second_moment = counts @ lengths / motifs, counts @ lengths**2 / motifs**2
        span = (present * (width + lengths)).max(-1) + (present * (width - lengths)).max(-1) - 2 * width
        shared = (counts[self.first] * counts[self.second]).sum(-1)

        def diversity(names: str, size: Array, alleles: Array, squares: Array, one: Array, two: Array) -> dict:
            heterozygosity = ratio(size * size - squares, size * (size - 1))
            variance = ratio(xp.maximum(two - one * ratio(one, size), 0), size - 1)
            means = self.mean(alleles, size > 0), self.mean(heterozygosity, size > 1), self.mean(variance, size > 1)
            return dict(zip(names.split(), means, strict=True))

        values = diversity("NAL HET VAR", size, alleles, squares, first_moment, second_moment)
        values["MGW"] = self.quotient(alleles, xp.where(size > 0, 1 + span / motifs, 0))
        if self.samples > 1:
            pairs, centres = size[self.first] * size[self.second], ratio(first_moment, size)
            either = xp.minimum(self.pooled(counts), 1).sum(-1)
            moments = self.pooled(squares) + 2 * shared, self.pooled(first_moment), self.pooled(second_moment)
            values |= diversity("N2P H2P V2P", self.pooled(size), either, *moments)
            values["FST"] = self._fst(counts + layers[_HAPLOID], layers[_HOMOZYGOUS].sum(-1) / 2)
            values["LIK"] = self._likelihood(counts, typed, layers[_HOMOZYGOUS], size)
            values["DAS"] = self.quotient(shared, pairs)
            values["DM2"] = self.mean((centres[self.first] - centres[self.second]) ** 2, pairs > 0)
        return values | ({"AML": self.admixture(typed, counts)} if self.samples > 2 else {})

    def _fst(self, doubled: Array, homozygotes: Array) -> Array:
        """Weir and Cockerham's, summed over alleles. A haploid individual counts as a homozygote."""
        panel, ratio = self.panel, self.backend.ratio
        haploid, each = (
            self.by_sample(panel.whole & (panel.ploidy == 1)),
            self.by_sample(panel.whole & (panel.side == 0)),
        )
        squares, copies = (doubled * doubled).sum(-1), self.pooled(self.by_sample(panel.called) + haploid)
        people, homozygotes = self.pooled(each), self.pooled(homozygotes + haploid)
        apart = self.pooled(ratio(squares, 2 * each))
        together = self.pooled(squares) + 2 * (doubled[self.first] * doubled[self.second]).sum(-1)
        in_people, in_samples = (
            ratio(copies / 2 - homozygotes, people),
            ratio(copies / 2 + homozygotes - apart, people - 2),
        )
        excess = apart - ratio(together, 2 * people) - in_samples
        typical = ratio(2 * each[self.first] * each[self.second], people)
        return self.quotient(excess * (typical > 0), (excess + typical * (in_samples + in_people)) * (typical > 0))

    def _likelihood(self, counts: Array, typed: Array, homozygous: Array, size: Array) -> Array:
        """Of each sample's genotypes given another's allele counts, as minus the decimal log for an individual."""
        xp, panel, (own, given) = self.xp, self.panel, tuples(self.samples, "ordered").T
        alleles = xp.minimum(sum(counts), 1).sum(-1, keepdims=True)
        weights = counts + 1 / xp.maximum(alleles, 1)
        logs, bonus = self.backend.stored((xp.log(weights), xp.log((weights + 1) / weights) - math.log(2)))
        haploid, diploid = (self.by_sample(panel.whole & (panel.ploidy == k))[own] / k for k in (1, 2))
        total = (typed[own] * logs[given] + homozygous[own] / 2 * bonus[given]).sum(-1) + diploid * math.log(2)
        total -= (haploid + diploid) * xp.log(size[given] + 1) + diploid * xp.log(size[given] + 2)
        people = self.by_sample((panel.side == 0) & (panel.ploidy > 0))[own]
        return self.mean(self.backend.ratio(-total / np.log(10), people), size[own] * size[given] > 0)
