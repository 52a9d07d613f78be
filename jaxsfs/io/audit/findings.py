"""The audit of the genotypes that a first pass has sampled from each of several files."""

from collections import defaultdict
from contextlib import closing

import numpy as np

from jaxsfs.data.sites import Fate, Sites
from jaxsfs.io.audit.individuals import Genotypes, hemizygous_contigs, inbreeding
from jaxsfs.io.audit.rare_alleles import depleted_classes
from jaxsfs.io.survey import Survey, offsets
from jaxsfs.io.vcf.records import VcfFile

_ENOUGH_SITES, _MOST_RUNS = 3_000, 64


def sex_linked_contigs(survey: Survey) -> frozenset[int]:
    return frozenset(hemizygous_contigs(survey.genotypes))


def inbred_files(surveys: list[Survey]) -> list[float | None]:
    """F for each file, where it is clear. Files of the same samples are judged together."""
    found: list[float | None] = [None] * len(surveys)
    for group in _by_samples(surveys):
        f = inbreeding(_pooled([surveys[i] for i in group]))
        for i in group:
            found[i] = f
    return found


def filtered_classes(surveys: list[Survey], inbred: list[float | None]) -> int:
    """The largest count of the minor allele that a filter has depleted, or 0."""
    most = 0
    for group in _by_samples(surveys):
        f, file = inbred[group[0]], surveys[group[0]].file
        most = max(most, depleted_classes(_pooled([surveys[i] for i in group]), f))
        # A filter over all samples leaves no cliff in one population. It spares what has so many copies there.
        if isinstance(file, VcfFile) and len(file.chosen.ingroup) < len(file.samples):
            whole = _whole_sample([surveys[i].file for i in group])  # type: ignore[misc]
            most = max(most, depleted_classes(whole, f and inbreeding(whole), sharp_only=True))
    return most


def _by_samples(surveys: list[Survey]) -> list[list[int]]:
    groups = defaultdict(list)
    for i, survey in enumerate(surveys):
        groups[tuple(survey.file.samples[j] for j in survey.file.chosen.ingroup)].append(i)
    return list(groups.values())


def _pooled(surveys: list[Survey]) -> Genotypes:
    parts = [
        s.genotypes._replace(coordinate=s.genotypes.coordinate + o)
        for s, o in zip(surveys, offsets(surveys), strict=True)
    ]
    return Genotypes._make(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))


def _whole_sample(files: list[VcfFile]) -> Genotypes:
    """The first variable sites, among all the samples of files."""
    parts: list[Sites] = []
    for file in (file for file in files if file.samples == files[0].samples):
        with closing(file.whole_sample()) as runs:
            for run in runs:
                parts.append(run.take(np.flatnonzero(run.substitution & (run.fate == Fate.USED))))
                if len(parts) >= _MOST_RUNS or sum(len(part.fate) for part in parts) >= _ENOUGH_SITES:
                    return Genotypes.of(Sites.join(parts))
    return Genotypes.of(Sites.join([Sites.none(len(files[0].samples)), *parts]))
