"""The ways in which SNP data are not independent draws, which simulations then copy: inbreeding and linkage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jaxsfs.data.snps import Design, Snps
from jaxsfs.io.audit.individuals import Genotypes, inbreeding
from jaxsfs.stats.linkage import design_effect

LACKING = "The table was not simulated with the data's"

_MOST_INDIVIDUALS, _MOST_LOCI = 200, 20_000  # of a sample, to measure its inbreeding
_STEP = 2**0.5  # between design effects: about twice the error of one
_OTHER_F, _OTHER_EFFECT = 0.1, 2.0  # differences that matter


@dataclass(frozen=True)
class Disequilibrium:
    """Each sample's ``inbreeding`` coefficient, if any is inbred, and how many SNPs are worth one unlinked one."""

    inbreeding: tuple[float, ...] = ()
    design_effect: float = 1.0

    @classmethod
    def measure(cls, snps: Snps) -> "Disequilibrium":
        found = tuple(round(_inbreeding(snps, sample), 2) for sample in range(len(snps.design.labels)))
        # Rounded, so that like data sets get the same table.
        effect = _STEP ** round(np.log(design_effect(snps)) / np.log(_STEP))
        return cls(found if any(found) else (), round(effect, 2))

    @classmethod
    def of_table(cls, manifest: Mapping[str, Any]) -> "Disequilibrium":
        stored = manifest.get("dependence")
        return cls(tuple(stored["inbreeding"]), stored["design_effect"]) if stored else cls()

    def __bool__(self) -> bool:
        return bool(self.inbreeding) or self.design_effect > 1

    def simulated(self, design: Design) -> Design:
        """The design with inbred individuals, and an even spread of as many loci as the data are worth."""
        if self.design_effect > 1:
            loci, kept = np.argsort(design.kinds, kind="stable"), self._worth(design)
            design = design.take(loci[np.arange(kept) * len(loci) // kept])
        return replace(design, inbreeding=self.inbreeding) if self.inbreeding else design

    def notes(self, design: Design | None) -> list[str]:
        """What the simulations do about it."""
        if design is None:
            return []
        inbred = (
            f"Individuals are inbred ({self._coefficients(design.labels)}), and so are simulated ones. Sizes are"
            " effective sizes."
        )
        linked = (
            f"Neighbouring SNPs are linked: by a block jackknife the {len(design.kinds):,} are worth"
            f" {self._worth(design):,} unlinked ones, and each simulated data set has so many."
        )
        return [inbred] * bool(self.inbreeding) + [linked] * (self.design_effect > 1)

    def diagnostics(self, found: "Disequilibrium") -> list[str]:
        """A warning if the data show what records with this dependence lack."""
        gaps = np.subtract(found.inbreeding or 0, self.inbreeding or 0)
        causes = {
            "inbreeding": np.abs(gaps).max() > _OTHER_F,
            "linkage": found.design_effect >= _OTHER_EFFECT * self.design_effect,
        }
        differing = " and ".join(cause for cause, differs in causes.items() if differs)
        text = (
            f"{LACKING} {differing}, so estimates may be biased and intervals too"
            " narrow. A new table for these data, without --classic, allows for that."
        )
        return [text] * bool(differing)

    def _worth(self, design: Design) -> int:
        return max(round(len(design.kinds) / self.design_effect), 2)

    def _coefficients(self, labels: Sequence[str]) -> str:
        return ", ".join(f"F = {f:.2f} in {label}" for label, f in zip(labels, self.inbreeding, strict=False) if f)


INDEPENDENT = Disequilibrium()


def _inbreeding(snps: Snps, sample: int) -> float:
    design = snps.design
    if snps.genotypes is None or design.individuals is None or design.called is None:
        return 0.0
    people = np.flatnonzero(design.individuals.samples == sample)[:_MOST_INDIVIDUALS]
    loci = np.flatnonzero((snps.counts[sample] > 0) & (snps.counts[sample] < design.copies[sample]))
    loci = loci[np.isin(design.kinds[loci], ["A", "X"])]
    cells = np.ix_(people, loci := loci[:: len(loci) // _MOST_LOCI + 1])
    dosage, copies = (table[cells].clip(0).astype(np.int16) for table in (snps.genotypes, design.called))
    return min(inbreeding(Genotypes(dosage, copies, loci.astype(np.int64))) or 0.0, 1.0)
