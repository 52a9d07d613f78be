"""Spectra from an independent simulator."""

import msprime
import numpy as np


def one_population(growth=0.0, changes=()):
    """In coalescent units. ``changes`` are (time, size, growth), where None leaves one as it is."""
    demography = msprime.Demography.isolated_model([1], growth_rate=[growth])
    for time, size, rate in changes:
        demography.add_population_parameters_change(time, initial_size=size, growth_rate=rate)
    return demography


def bottleneck(size, start, end):
    return [(start, size, None), (end, 1, None)]


def msprime_counts(n, loci, theta, growth, seed=1, changes=()):
    demography = one_population(growth, changes)
    trees = msprime.sim_ancestry(n, ploidy=1, demography=demography, num_replicates=loci, random_seed=seed)
    mutated = (
        msprime.sim_mutations(tree, rate=theta / 2, discrete_genome=False, random_seed=index)
        for index, tree in enumerate(trees, 1 + (seed - 1) * loci)
    )
    return np.array([m.allele_frequency_spectrum(polarised=True, span_normalise=False)[1:n] for m in mutated])


def recombining(n, bases, theta, rho, seed, growth=0.0, model=None):
    """A genome with θ and ρ for each base. Under a ``model`` of bases, sites can mutate twice."""
    options = {"sequence_length": bases, "recombination_rate": rho / 2, "demography": one_population(growth)}
    trees = msprime.sim_ancestry(n, ploidy=1, **options, random_seed=seed)
    return msprime.sim_mutations(
        trees, theta / 2, model=model, discrete_genome=model is not None, random_seed=seed + 2**30
    )


def swept_counts(n, loci, theta, seed):
    """Non-recombining loci beside a sweep with 2Ns = 1,000, at a distance r/s up to 0.1, that ended up to 0.05 ago."""
    rng, size, strength, rows = np.random.default_rng(seed), 10_000, 0.05, []
    for distance, age, own in zip(*rng.random((2, loci)), rng.integers(1, 2**31, loci), strict=True):
        sweep = msprime.SweepGenicSelection(
            position=0.5, start_frequency=0.5 / size, end_frequency=1 - 0.5 / size, s=strength, dt=1e-5
        )
        trees = msprime.sim_ancestry(
            n // 2,
            population_size=size,
            recombination_rate=msprime.RateMap(position=[0, 1, 2, 3], rate=[0, 0.05 * strength * distance, 0]),
            model=[msprime.StandardCoalescent(duration=0.1 * size * age), sweep, msprime.StandardCoalescent()],
            random_seed=own,
        )
        lengths = trees.allele_frequency_spectrum(windows=[0, 2, 3], mode="branch", polarised=True)[1, 1:n]
        rows.append(rng.poisson(np.maximum(lengths, 0) * theta / (4 * size)))
    return np.array(rows)
