"""Whole data sets simulated at given parameters."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from jaxsfs.abc.project import ProjectLike, load_project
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
    from jaxsfs.abc.records import RecordMaker  # mistakes are reported before JAX is imported

    maker = RecordMaker(project.model, design, seed=seed, classic=classic)
    pairs = list(zip(maker.simulator.sources, maker.simulate(0, draws, steps, 1), strict=True))
    counts = np.zeros(design.copies.shape, np.int32)
    for source, part in pairs:
        counts[:, source.loci] = np.asarray(part.counts)[0, :, : len(source.loci)]
    if design.individuals is None or design.called is None:
        return Snps(design, counts)
    genotypes = _deal(design, counts, np.random.default_rng([seed, _DEALING_STREAM]))
    for source, part in pairs:
        if source.owners is not None:
            derived = np.asarray(part.derived)[0, : len(source.owners), : len(source.loci)]
            genotypes[np.ix_(source.owners, source.loci)] = derived
    return Snps(design, counts, np.where(design.called, genotypes, np.int8(UNCALLED)))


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
