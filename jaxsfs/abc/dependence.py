"""The ways in which data are not independent draws, which simulations then copy: inbreeding and linkage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jaxsfs.data.markers import Markers
from jaxsfs.data.snps import Design, Snps
from jaxsfs.io.audit.individuals import Genotypes, inbreeding
from jaxsfs.stats.inbreeding import inbreeding_by_sample
from jaxsfs.stats.linkage import design_effect

LACKING = "The table was not simulated with the data's"

_MOST_INDIVIDUALS, _MOST_LOCI = 200, 20_000  # of a sample, to measure its inbreeding
_STEP = 2**0.5  # between design effects: about twice the error of one
_OTHER_F, _OTHER_EFFECT = 0.1, 2.0  # differences that matter


@dataclass(frozen=True)
class Disequilibrium:
    """Each sample's ``inbreeding`` coefficient, if any is inbred, and how many SNPs are worth one unlinked one.

    Microsatellites and sequences have their own coefficients, as null alleles and dropout add to those.
    """

    inbreeding: tuple[float, ...] = ()
    design_effect: float = 1.0
    marker_inbreeding: tuple[float, ...] = ()

    @classmethod
    def measure(cls, snps: Snps | None, markers: Markers | None = None) -> "Disequilibrium":
        in_markers = _rounded(inbreeding_by_sample(markers)) if markers and markers.observed else ()
        if snps is None:
            return cls(marker_inbreeding=in_markers)
        found = _rounded([_inbreeding(snps, sample) for sample in range(len(snps.design.labels))])
        # Rounded, so that like data sets get the same table.
        effect = _STEP ** round(np.log(design_effect(snps)) / np.log(_STEP))
        return cls(found, round(effect, 2), in_markers)

    @classmethod
    def of_table(cls, manifest: Mapping[str, Any]) -> "Disequilibrium":
        if not (stored := manifest.get("dependence")):
            return cls()
        return cls(tuple(stored["inbreeding"]), stored["design_effect"], tuple(stored.get("marker_inbreeding", ())))

    def describe(self) -> dict[str, Any]:
        """For a table's manifest."""
        in_markers = {"marker_inbreeding": list(self.marker_inbreeding)} if self.marker_inbreeding else {}
        return {"inbreeding": list(self.inbreeding), "design_effect": self.design_effect, **in_markers}

    def __bool__(self) -> bool:
        return bool(self.inbreeding or self.marker_inbreeding) or self.design_effect > 1

    def simulated(self, design: Design) -> Design:
        """The design with inbred individuals, and an even spread of as many loci as the data are worth."""
        if self.design_effect > 1:
            loci, kept = np.argsort(design.kinds, kind="stable"), self._worth(design)
            design = design.take(loci[np.arange(kept) * len(loci) // kept])
        return replace(design, inbreeding=self.inbreeding) if self.inbreeding else design

    def notes(self, labels: Sequence[str], design: Design | None) -> list[str]:
        """What the simulations do about it."""
        notes = []
        if self.inbreeding:
            notes.append(
                f"Individuals are inbred ({_listed(self.inbreeding, labels)}), and so are simulated ones. Sizes are"
                " effective sizes."
            )
        if design and self.design_effect > 1:
            notes.append(
                f"Neighbouring SNPs are linked: by a block jackknife the {len(design.kinds):,} are worth"
                f" {self._worth(design):,} unlinked ones, and each simulated data set has so many."
            )
        if self.marker_inbreeding:
            notes.append(
                f"Microsatellites or sequences lack heterozygotes ({_listed(self.marker_inbreeding, labels)}), and"
                " simulated individuals are as inbred. Sizes are effective sizes."
            )
        return notes

    def diagnostics(self, found: "Disequilibrium") -> list[str]:
        """A warning if the data show what records with this dependence lack."""
        pairs = (found.inbreeding, self.inbreeding), (found.marker_inbreeding, self.marker_inbreeding)
        causes = {
            "inbreeding": any(np.abs(np.subtract(theirs or 0, ours or 0)).max() > _OTHER_F for theirs, ours in pairs),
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


INDEPENDENT = Disequilibrium()


def _rounded(coefficients: Sequence[float]) -> tuple[float, ...]:
    return tuple(round(f, 2) for f in coefficients) if any(coefficients) else ()


def _listed(coefficients: Sequence[float], labels: Sequence[str]) -> str:
    return ", ".join(f"F = {f:.2f} in {label}" for label, f in zip(labels, coefficients, strict=True) if f)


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
