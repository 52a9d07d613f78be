"""Spectra from an independent simulator."""

import msprime
import numpy as np


def msprime_counts(n, loci, theta, growth, seed=1):
    demography = msprime.Demography.isolated_model([1], growth_rate=[growth])
    trees = msprime.sim_ancestry(n, ploidy=1, demography=demography, num_replicates=loci, random_seed=seed)
    mutated = (
        msprime.sim_mutations(tree, rate=theta / 2, discrete_genome=False, random_seed=index)
        for index, tree in enumerate(trees, 1 + (seed - 1) * loci)
    )
    return np.array([m.allele_frequency_spectrum(polarised=True, span_normalise=False)[1:n] for m in mutated])
