"""Whole data sets simulated at given parameters."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from jaxsfs.abc.project import ProjectLike, load_project
from jaxsfs.data.markers import Locus, Markers
from jaxsfs.data.panels import from_planes
from jaxsfs.data.snps import UNCALLED, Design, Snps

_DEALING_STREAM = 2


def simulate_snps(
    project: ProjectLike,
    values: Mapping[str, float] | None = None,
    *,
    scenario: int = 1,
    classic: bool = False,
    seed: int = 0,
) -> Snps:
    """Simulate one data set with the project's design, missing data included. Counts are of the derived allele."""
    project = load_project(project)
    design, draws = project.design, project.model.at(scenario, values or {})
    steps = project.model.steps(draws)
    import jax  # mistakes are reported before JAX is imported

    from jaxsfs.abc.records import RecordMaker

    maker = RecordMaker(project.model, project.sources, seed=seed, classic=classic)
    records = maker.snps
    assert records is not None
    with jax.enable_x64(False):  # padded to a table's batch, with which it then shares the compiled code
        parts = records.simulate(0, draws, steps.padded(maker.batch))
    counts = records.counts(parts)[0].astype(np.int32)
    if design.individuals is None or design.called is None:
        return Snps(design, counts)
    genotypes = _deal(design, counts, np.random.default_rng([seed, _DEALING_STREAM]))
    for source, part in zip(records.simulator.sources, parts, strict=True):
        if source.owners is not None:
            derived = np.asarray(part.derived)[0, source.tips, : len(source.loci)]
            genotypes[np.ix_(source.owners, source.loci)] = derived
    return Snps(design, counts, np.where(design.called, genotypes, np.int8(UNCALLED)))


def simulate_markers(
    project: ProjectLike, values: Mapping[str, float] | None = None, *, scenario: int = 1, seed: int = 0
) -> Markers:
    """Simulate the project's microsatellites and sequences once, missing data included.

    ``values`` include the groups' means, such as ``µmic_1``. Each locus draws its own around them.
    """
    project = load_project(project)
    markers, statistics, draws = (
        project.markers,
        project.sources.marker_statistics,
        project.model.at(scenario, values or {}),
    )
    steps = project.model.steps(draws)
    import jax

    from jaxsfs.abc.records import RecordMaker

    maker = RecordMaker(project.model, project.sources, seed=seed, classic=False, whole=True)
    assert statistics is not None and maker.markers is not None
    with jax.enable_x64(False):
        batch = maker.markers.simulate(0, draws, steps.padded(maker.batch))
    made: dict[Locus, Locus] = {}
    if panel := statistics.microsatellites:
        for repeat, offsets in zip(markers.microsatellites, np.asarray(batch.offsets)[0], strict=True):
            lengths = np.zeros_like(repeat.alleles)
            lengths[panel.owner, panel.side] = offsets + repeat.shortest
            made[repeat] = replace(repeat, alleles=lengths)
    if panel := statistics.sequences:
        for alignment, copies in zip(markers.alignments, from_planes(np.asarray(batch.planes)[0], np), strict=True):
            bases = np.zeros_like(alignment.alleles)
            bases[panel.owner, panel.side] = copies[: alignment.sites].T
            made[alignment] = replace(alignment, alleles=bases)
    return replace(markers, loci=tuple(made[locus] for locus in markers.loci), notes=(), observed=True)


def _deal(design: Design, counts: NDArray[np.int32], random: np.random.Generator) -> NDArray[np.int8]:
    """Hand each sample's derived copies to its individuals at random."""
    assert design.individuals is not None and design.called is not None
    derived, ancestral = counts.copy(), design.copies - counts
    genotypes = np.zeros_like(design.called)
    for row, called, sample in zip(genotypes, design.called, design.individuals.samples, strict=True):
        row[:] = random.hypergeometric(derived[sample], ancestral[sample], called)
        derived[sample] -= row
        ancestral[sample] -= called - row
    return genotypes
