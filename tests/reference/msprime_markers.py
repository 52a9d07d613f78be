"""Microsatellites and sequences from msprime, under DIYABC's mutation models written out as matrices."""

import msprime
import numpy as np
import tskit


def side_by_side(genealogies, sites=1):
    """Independent genealogies as one tree sequence, so that one call mutates them all."""
    times, edges, tips, nodes = [], [], 0, 0
    for index, tree in enumerate(genealogies):
        if not index:
            tips = nodes = tree.num_samples
            times.append(tree.nodes_time[:tips])
        child = np.where(tree.edges_child < tips, tree.edges_child, tree.edges_child + nodes - tips)
        edges.append([np.full(len(child), index), tree.edges_parent + nodes - tips, child])
        times.append(tree.nodes_time[tips:])
        nodes += len(times[-1])
    left, parent, child = np.concatenate(edges, 1).astype(np.int32)
    tables = tskit.TableCollection(sites * len(edges))
    tables.nodes.set_columns(flags=(np.arange(nodes) < tips).astype(np.uint32), time=np.concatenate(times))
    tables.edges.set_columns(left=left * float(sites), right=(left + 1.0) * sites, parent=parent, child=child)
    tables.sort()
    return tables.tree_sequence()


def _states(trees, rate, matrix, root, seed, blank):
    alleles = [str(state) for state in range(len(matrix))]
    model = msprime.MatrixMutationModel(alleles, root, matrix)
    mutated = msprime.sim_mutations(trees, rate, model=model, random_seed=seed, record_provenance=False)
    blank[mutated.sites_position.astype(int)] = mutated.genotype_matrix(alleles=tuple(alleles))
    return blank


def stepwise_matrix(motif, states, geometric=0.0, indel_share=0.0):
    width = (states - 1) * motif
    sizes = [
        (1, indel_share),
        *((d * motif, (1 - indel_share) * (1 - geometric) * geometric ** (d - 1)) for d in range(1, 200)),
    ]
    matrix, start = np.zeros((width + 1, width + 1)), np.arange(width + 1)
    for size, chance in sizes:
        for sign in (-1, 1):
            matrix[start, np.clip(start + sign * size, 0, width)] += chance / 2
    return matrix / matrix.sum(1, keepdims=True)


def lengths(trees, rate, motif, states, geometric=0.0, indels=0.0, seed=1):
    """Above the range's lower end, of shape (loci, copies), for ``side_by_side`` with one site each."""
    matrix = stepwise_matrix(motif, states, geometric, indels / (rate + indels))
    middle = (len(matrix) - 1) // 2
    blank = np.full((int(trees.sequence_length), trees.num_samples), middle, np.int32)
    return _states(trees, rate + indels, matrix, np.eye(len(matrix))[middle], seed, blank)


def jump_matrix(model, frequencies, kappa=1.0, kappa2=None):
    purines, pyrimidines = kappa, kappa if kappa2 is None else kappa2
    weights = np.array([[0, 1, purines, 1], [1, 0, 1, pyrimidines], [purines, 1, 0, 1], [1, pyrimidines, 1, 0]], float)
    weights *= frequencies if model in ("HKY", "TN") else 1
    return weights / weights.sum(1, keepdims=True)


def bases(trees, sites, rate, matrix, frequencies, invariant=0, shape=0, seed=1):
    """Of shape (loci, sites, copies)."""
    random, total = np.random.default_rng(seed), int(trees.sequence_length)
    weights = (random.gamma(shape, size=total) if shape else np.ones(total)).reshape(-1, sites)
    weights[:, : round(sites * invariant / 100)] = 0
    rates = msprime.RateMap(
        position=np.arange(total + 1), rate=(rate * sites * weights / weights.sum(1, keepdims=True)).ravel()
    )
    blank = random.choice(4, total, p=frequencies).astype(np.int8)[:, None].repeat(trees.num_samples, 1)
    return _states(trees, rates, matrix, frequencies, seed, blank).reshape(-1, sites, trees.num_samples)


def two_islands(size, time, migration):
    """Two populations of diploids that parted at ``time``, all of one size."""
    demography = msprime.Demography.isolated_model([size] * 2)
    demography.set_symmetric_migration_rate([0, 1], migration)
    demography.add_mass_migration(time, source=1, dest=0, proportion=1)
    demography.add_migration_rate_change(time, rate=0)
    return demography
