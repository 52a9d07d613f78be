"""Genotypes from msprime for the project in examples/admixture, with the flaws that real data have."""

from dataclasses import replace

import msprime
import numpy as np

from jaxsfs import abc
from jaxsfs.io.selection import LocusChoice
from tests.reference import msprime_markers

TREES, SPARE = 2500, 3  # genealogies in a data set, and SNPs drawn for each one that is to pass the filter
CONTIGS, CONTIG_LENGTH, RECOMBINATION = 25, 50_000, 1e-8
STEP_RATE, GEOMETRIC, STATES, SHORTEST = 5e-4, 0.2, 40, 100


def demography(scenario, values, migrants=0.0, unsampled=0.0):
    """So many ``migrants`` enter each population from each other in a generation.

    An ``unsampled`` share of the island's founders come from a fourth population, which is as old as the root.
    """
    sizes = np.array([values["N_north"], values["N_south"], values["N_island"], 3000])
    model, founding, root = msprime.Demography.isolated_model(sizes), values["t_island"], values["t_root"]
    model.migration_matrix[:3, :3] = migrants / sizes[:3, None] * (1 - np.eye(3))
    for mainland in (0, 1):
        model.add_symmetric_migration_rate_change(founding, [mainland, 2], 0)
    for source, share in ((3, unsampled), (0, {1: 1, 2: 0, 3: values["r"]}[scenario]), (1, 1)):
        model.add_mass_migration(founding, source=2, dest=source, proportion=share)
    model.add_migration_rate_change(root, rate=0)
    for population in (1, 3):
        model.add_mass_migration(root, source=population, dest=0, proportion=1)
    return model


def unlinked(design, model, seed):
    """Haplotypes of shape (gene copies, SNPs). Mutations fall at even steps along the branches of all genealogies."""
    random, samples = np.random.default_rng(seed), dict(enumerate((design.copies[:, 0] // 2).tolist()))
    sequences = msprime.sim_ancestry(samples, demography=model, num_replicates=TREES, random_seed=seed)
    pairs = [(each.edges_parent[np.argsort(each.edges_child)], each.nodes_time) for each in sequences]
    parents, times = map(np.array, zip(*pairs, strict=True))
    reach = (np.take_along_axis(times, parents, 1) - times[:, :-1]).cumsum(1)
    count, ends = SPARE * len(design.kinds), reach[:, -1].cumsum()
    trees = random.permutation(np.searchsorted(ends, (np.arange(count) + random.random()) * ends[-1] / count))
    mutated = (reach[trees] < random.random((count, 1)) * reach[trees, -1:]).sum(1)
    carried = np.arange(times.shape[1]) == mutated[:, None]
    for node in reversed(range(parents.shape[1])):
        carried[:, node] |= carried[np.arange(count), parents[trees, node]]
    return carried[:, : design.copies[:, 0].sum()].T


def linked(design, model, seed):
    """The same on a few recombining contigs, in the order of their positions."""
    samples = dict(enumerate((design.copies[:, 0] // 2).tolist()))
    options = {"sequence_length": CONTIG_LENGTH, "recombination_rate": RECOMBINATION, "num_replicates": CONTIGS}
    contigs = list(msprime.sim_ancestry(samples, demography=model, random_seed=seed, **options))
    branches = sum(each.segregating_sites(mode="branch", span_normalise=False) for each in contigs)
    options = {"rate": SPARE * len(design.kinds) / branches, "model": "binary", "discrete_genome": False}
    mutated = (msprime.sim_mutations(each, random_seed=CONTIGS * seed + i, **options) for i, each in enumerate(contigs))
    return np.vstack([each.genotype_matrix() for each in mutated]).T > 0


def repeats(design, model, seed):
    """Microsatellites' lengths, of shape (loci, individuals, 2)."""
    samples, loci = dict(enumerate(np.bincount(design.samples).tolist())), len(design.loci)
    trees = msprime_markers.side_by_side(
        msprime.sim_ancestry(samples, demography=model, num_replicates=loci, random_seed=seed)
    )
    return msprime_markers.lengths(trees, STEP_RATE, 2, STATES, GEOMETRIC, seed=seed).reshape(loci, -1, 2) + SHORTEST


def typed(design, lengths, seed, *, inbreeding=0.0, dropout=0.0, error=0.0):
    """The project's microsatellites.

    An inbred genotype has one gene copy twice, ``dropout`` loses the longer one, and an ``error`` misreads the first
    by a motif.
    """
    random = np.random.default_rng(seed)
    chances = random.random((3, *lengths.shape[:2], 1))
    lengths = np.where(chances[0] < inbreeding, lengths[..., :1], lengths)
    lengths = np.where(chances[1] < dropout, lengths.min(2, keepdims=True), lengths)
    lengths = lengths + (chances[2] < error) * random.choice([-2, 2], chances[2].shape) * [1, 0]
    lengths = lengths.clip(SHORTEST, SHORTEST + 2 * (STATES - 1))
    loci = (replace(locus, alleles=own) for locus, own in zip(design.loci, lengths, strict=True))
    return replace(design, loci=tuple(loci), observed=True)


def genotyped(design, haplotypes, seed, *, one_allele=0.0, error=0.0):
    """The project's SNPs, or None if too few pass its filter.

    A share ``one_allele`` of the genotypes show one gene copy twice, by inbreeding or because the other dropped out. A
    share ``error`` are then replaced by one of the two other genotypes.
    """
    random, (first, second) = np.random.default_rng(seed), (haplotypes[side::2].astype(np.int8) for side in (0, 1))
    genotypes = first + np.where(random.random(first.shape) < one_allele, first, second)
    genotypes = (genotypes + (random.random(first.shape) < error) * random.integers(1, 3, first.shape, np.int8)) % 3
    snps = abc.Snps.of_genotypes(design.labels, design.individuals, np.full(first.shape[1], "A"), genotypes)
    snps = LocusChoice().apply(replace(snps, design=replace(snps.design, maf=design.maf)), "msprime")
    enough = len(snps.design.kinds) >= len(design.kinds)
    return LocusChoice({"A": len(design.kinds)}).apply(snps, "msprime") if enough else None
