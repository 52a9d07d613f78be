"""Data like those of the paper's IndSeq project, which none of its scenarios fits."""

import msprime
import numpy as np

from jaxsfs import abc
from jaxsfs.models.scenarios.events import Merge, Split


def with_genotype_errors(project, scenario, values, rate, seed):
    """Each gene copy is miscalled at this rate before the filter, on more loci so that enough pass it."""
    design, random = project.design, np.random.default_rng(seed)
    unfiltered = abc.Design.of_individuals((design.copies[:, 0] // 2).tolist(), 4 * len(design.kinds))
    snps = abc.simulate_snps(abc.Project(project.model, unfiltered), values, scenario=scenario, classic=True, seed=seed)
    counts = random.binomial(snps.counts, 1 - rate) + random.binomial(unfiltered.copies - snps.counts, rate)
    return filtered(design, counts)


def with_migration(project, scenario, values, migrants, seed):
    """So many migrants a generation pass between all populations, until the first event."""
    design, history = project.design, project.model.scenarios[scenario - 1]
    sizes = np.array([size.evaluate(values) for size in history.sizes])
    demography = msprime.Demography.isolated_model(sizes)
    demography.migration_matrix = migrants / sizes[:, None] * (1 - np.eye(len(sizes)))
    events = [event for event in history.events if isinstance(event, Merge | Split)]
    demography.add_migration_rate_change(min(event.time.evaluate(values) for event in events), rate=0)
    for event in events:
        moves = (
            [(event.into, 1)]
            if isinstance(event, Merge)
            else [(event.first, event.rate.evaluate(values)), (event.second, 1)]
        )
        for target, share in moves:
            demography.add_mass_migration(
                event.time.evaluate(values), source=event.population - 1, dest=target - 1, proportion=share
            )
    demography.sort_events()
    samples, random = dict(enumerate((design.copies[:, 0] // 2).tolist())), np.random.default_rng(seed)
    edges, counts = np.cumsum([0, *design.copies[:, 0]]), []
    for sequence in msprime.sim_ancestry(samples, demography=demography, num_replicates=10**6, random_seed=seed + 1):
        tree = sequence.first()
        reach = np.cumsum((sequence.nodes_time[tree.parent_array[:-1]] - sequence.nodes_time)[:-1])
        carriers = list(tree.samples(np.searchsorted(reach, random.random() * reach[-1])))
        if min(len(carriers), edges[-1] - len(carriers)) >= design.least_minor[0]:
            counts.append(np.histogram(carriers, edges)[0])
        if len(counts) == len(design.kinds):
            return filtered(design, np.transpose(counts))


def filtered(design, counts):
    total = counts.sum(0)
    passed = np.flatnonzero(np.minimum(total, design.copies[:, 0].sum() - total) >= design.least_minor[0])
    return abc.Snps(design, counts[:, passed[: len(design.kinds)]]) if len(passed) >= len(design.kinds) else None
