"""All of a project's markers, and the columns of statistics that they give."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs.abc.dependence import Disequilibrium
from jaxsfs.data.markers import Markers
from jaxsfs.data.snps import LINKED_KINDS, Design, Snps
from jaxsfs.io.samples import label_key
from jaxsfs.models.scenarios.names import pair_samples
from jaxsfs.stats.markers import MarkerStatistics
from jaxsfs.stats.snps import SnpStatistics
from jaxsfs.stats.summaries import Summary

if TYPE_CHECKING:
    from jaxsfs.stats.extras import Extras

type Data = Snps | Design | Markers | Sequence[Snps | Design | Markers]


class Sources:
    """SNPs or their design, microsatellites and sequences, or both. Columns follow that order, then ``summaries``."""

    def __init__(self, data: Data, summaries: Summary | Sequence[Summary] = ()) -> None:
        parts = list(data) if isinstance(data, list | tuple) else [data]
        snps = next((part for part in parts if isinstance(part, Snps | Design)), None)
        self.markers = next((part for part in parts if isinstance(part, Markers)), None)
        if not parts or (snps is not None) + (self.markers is not None) < len(parts):
            raise InputError("a project's data are SNPs or a Design, or Markers, or a list of one of each")
        self.summaries = tuple(summaries) if isinstance(summaries, Sequence) else (summaries,)
        if not all(isinstance(summary, Summary) for summary in self.summaries):
            raise InputError("each of the summaries is a JointSfs or a Statistic")
        self.snps = snps if isinstance(snps, Snps) else None
        self.design = snps.design if isinstance(snps, Snps) else snps
        if self.design and self.markers:
            self.markers = _beside(self.design, self.markers)
        self.labels: tuple[str, ...] = (self.design or self.markers).labels  # type: ignore[union-attr]
        self.is_observed = (self.snps is not None or not self.design) and (not self.markers or self.markers.observed)

    def __getstate__(self) -> dict:
        """A cluster's worker compiles its own."""
        return {name: value for name, value in vars(self).items() if name != "extras"}

    def parts(self, order: list[int] | None = None, labels: Sequence[str] = ()) -> list[Snps | Design | Markers]:
        """The data. An ``order`` lists the samples by their present positions, and ``labels`` rename them then."""
        snps, markers = self.snps or self.design, self.markers
        if order is not None:
            labels = tuple(labels or [self.labels[i] for i in order])
            snps = snps and snps.in_order(order, labels)
            markers = markers and markers.in_order(labels, [labels[i] for i in np.argsort(order)])
        return [part for part in (snps, markers) if part]

    @cached_property
    def _snp_statistics(self) -> SnpStatistics:
        return SnpStatistics(len(self.labels))

    @cached_property
    def marker_statistics(self) -> MarkerStatistics | None:
        return MarkerStatistics(self.markers) if self.markers else None

    @cached_property
    def extras(self) -> "Extras | None":
        if not self.summaries:
            return None
        from jaxsfs.stats.extras import Extras  # only these need JAX

        return Extras(self.summaries, self.design, self.marker_statistics)

    @cached_property
    def names(self) -> list[str]:
        parts = self.design and self._snp_statistics, self.marker_statistics, self.extras
        names = [name for part in parts if part for name in part.names]
        if self.extras and (taken := set(names[: -len(self.extras.names)]) & set(self.extras.names)):
            raise InputError(f"a statistic is named {min(taken)} already")
        return names

    @cached_property
    def observed(self) -> dict[str, float]:
        if not self.is_observed:
            raise InputError("the project has a design, but no genotypes")
        values = [self._snp_statistics.of(self.snps)] if self.snps else []
        values += [self.marker_statistics.observed()] if self.marker_statistics else []
        values += [self.extras.observed(self.snps.counts if self.snps else None)] if self.extras else []
        return dict(zip(self.names, np.concatenate(values).tolist(), strict=True))

    @cached_property
    def dependence(self) -> Disequilibrium:
        return Disequilibrium.measure(self.snps, self.markers)

    @property
    def least_minor(self) -> float | None:
        """The count of the rarer allele that the filter asks of a SNP, on average."""
        return float(self.design.least_minor.mean()) if self.design else None

    @property
    def outline(self) -> list[float]:
        """What must be alike in two data sets for one table to serve both."""
        numbers: list[float] = []
        if design := self.design:
            numbers += [len(design.kinds), design.maf, design.least_count, design.males_per_female]
            numbers += [*design.copies.mean(1).tolist(), *design.observations.mean(1).tolist()]
        if markers := self.markers:
            numbers += np.bincount([locus.group for locus in markers.loci]).tolist()
            numbers += [markers.males_per_female, sum(locus.sites for locus in markers.alignments)]
            numbers += np.mean([markers.totals(locus.called.sum(1)) for locus in markers.loci], 0).tolist()
        return numbers


def sample_order(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Where each of the ``wanted`` samples is among a data set's ``names``."""
    if (paired := pair_samples(wanted, names)) is None:
        raise InputError(
            f"the data set's samples are {', '.join(names)}, but the analysis is for {', '.join(wanted)};"
            " it needs the same samples, named alike or else numbered in order"
        )
    return np.argsort(paired).tolist()


def _beside(design: Design, markers: Markers) -> Markers:
    """The markers with the SNPs' samples."""
    spelled = {label_key(label): label for label in design.labels}
    if strangers := [label for label in markers.labels if label_key(label) not in spelled]:
        raise InputError(
            f"the SNPs have no sample {strangers[0]}, only {', '.join(design.labels)}; name the samples alike in all"
            " files, by a population map or after POP"
        )
    if design.males_per_female != markers.males_per_female:
        raise InputError("the SNPs and the other markers have different sex ratios; state males_per_female")
    if shared := set(LINKED_KINDS) & set(design.kinds.tolist()) & {locus.kind for locus in markers.loci}:
        raise InputError(
            f"loci of type {min(shared)} share one genealogy, so they cannot be both SNPs and other markers; keep one"
        )
    return markers.in_order(design.labels, [spelled[label_key(label)] for label in markers.labels])
