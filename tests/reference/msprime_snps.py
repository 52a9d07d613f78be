"""SNPs from msprime's genealogies, under both SNP models."""

import msprime
import numpy as np


def genealogies(sizes, samples, events, replicates, *, per_individual=2, model=None, seed=1):
    """``samples`` are (population, time, copies), and ``events`` are written as in DIYABC, with numbers from 0."""
    demography = msprime.Demography.isolated_model([size * per_individual / 2 for size in sizes])
    for time, kind, *rest in events:
        if kind == "merge":
            demography.add_mass_migration(time, source=rest[1], dest=rest[0], proportion=1)
        elif kind == "split":
            demography.add_mass_migration(time, source=rest[0], dest=rest[1], proportion=rest[3])
            demography.add_mass_migration(time, source=rest[0], dest=rest[2], proportion=1)
        else:
            demography.add_population_parameters_change(
                time, population=rest[0], initial_size=rest[1] * per_individual / 2
            )
    sets = [msprime.SampleSet(copies, population, time, ploidy=1) for population, time, copies in samples]
    return msprime.sim_ancestry(sets, demography=demography, model=model, num_replicates=replicates, random_seed=seed)


def branch_lengths(trees, copies):
    """For each genealogy, the length above each combination of the samples' counts."""
    sets = np.split(np.arange(sum(copies)), np.cumsum(copies)[:-1])
    return np.array([tree.allele_frequency_spectrum(sets, mode="branch", polarised=True) for tree in trees])


def expectation(lengths, values, kept, classic):
    """The mean over SNPs of each column of ``values``, and its standard error.

    ``values`` has a row for each combination of counts, already multiplied by ``kept``: its chance to pass the filter.
    """
    lengths = lengths.reshape(len(lengths), -1)
    weights = lengths / lengths.sum(1, keepdims=True) if classic else lengths
    top, bottom = weights @ values, weights @ kept.ravel()
    mean = top.sum(0) / bottom.sum()
    return mean, (top - mean * bottom[:, None]).std(0) / bottom.mean() / np.sqrt(len(lengths))


def draw_counts(trees, copies, classic, random, count):
    """``count`` SNPs of shape (samples, count). They share genealogies, so only means of them are to be trusted."""
    lengths = branch_lengths(trees, copies)
    weights = lengths.reshape(len(lengths), -1)
    shares = (weights / weights.sum(1, keepdims=True) if classic else weights).sum(0)
    return np.array(np.unravel_index(random.choice(len(shares), count, p=shares / shares.sum()), lengths.shape[1:]))
