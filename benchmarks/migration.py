"""Isolation with migration beside msprime: speed, costly priors, and telling the two apart."""

import time
from dataclasses import replace

import msprime
import numpy as np

from benchmarks.measure import show
from benchmarks.snps import our_cost
from jaxsfs import abc
from tests.reference import msprime_markers as peer

SIZE, PARTED, INDIVIDUALS, SNPS = 5000, 10_000, 10, 5000
ISOLATION = "0 sample 1\n0 sample 2\nt merge 1 2"
MIGRATION = ISOLATION + "\n0 migrate 1 2 M/(4*N)\n0 migrate 2 1 M/(4*N)"
PROJECT = '''
[data]
individuals = [{individuals}, {individuals}]
loci = {snps}
[priors]
N = {size}
t = {parted}
M = {migrants}
[[scenario]]
sizes = "N N"
events = """{events}"""
'''


def genealogies(size, parted, migrants, count, seed=1):
    demography = peer.two_islands(size, parted, migrants / (4 * size))
    samples = dict.fromkeys((0, 1), INDIVIDUALS)
    return msprime.sim_ancestry(
        samples, demography=demography, num_replicates=count, random_seed=seed, record_provenance=False
    )


def migration_speed(args):
    """msprime only makes one genealogy for each SNP. Ours are length-weighted, mutated, summarised and stored."""
    rows, path = [], args.work / "islands.toml"
    for migrants, records in ((0.1, 512), (1, 512), (10, 256), (100, 64), (10_000, 64)):
        count, start = SNPS * 4 if migrants < 1000 else SNPS // 10, time.process_time()
        for _ in genealogies(SIZE, PARTED, migrants, count):
            pass
        theirs = (time.process_time() - start) * SNPS / count
        settings = {"individuals": INDIVIDUALS, "snps": SNPS, "size": SIZE, "parted": PARTED, "events": MIGRATION}
        path.write_text(PROJECT.format(migrants=migrants, **settings))
        each, first, _ = our_cost(args, path, records)
        rows.append([migrants, theirs * 1e3, each * 1e3, theirs / each, first])
    show("CPU time for 5,000 SNPs", ["4Nm", "msprime, ms", "Ours, ms", "Speed-up", "First record, s"], rows)


def costly_corners(args):
    """A table's time when one record in a hundred, or every one, is in a corner."""
    groups = [abc.Loci(20, motif=2), abc.Loci(1, "M", sites=1000)]
    mutation = [abc.Stepwise("UN[0,1]", 0.2), abc.Substitution("UN[0,1]", 10, model="HKY", gamma_shape=0.5)]
    model = abc.ScenarioModel(abc.Scenario("N N", MIGRATION), {"N": 1e6, "t": 2e6, "M": "UN[0,1e6]"}, mutation=mutation)
    project, usual = abc.Project(model, abc.Markers.of_design([20, 20], groups)), [1, 2.5e-6, 5e-9]

    def seconds(corner, every):
        rows = np.where(np.arange(3200)[:, None] % every == 0, corner, usual)
        start = time.process_time()
        abc.simulate_statistics(project, 1, rows, progress=False)
        return (time.process_time() - start) / len(rows)

    seconds(usual, 1)
    corners = {"None": usual, "4Nm = 1e6": [1e6, *usual[1:]], "Microsatellites at 0.1": [1, 0.1, usual[2]]}
    corners["Sites at 0.01"] = [*usual[:2], 0.01]
    rows = [[name, seconds(corner, 100) * 1e3, seconds(corner, 1) * 1e3] for name, corner in corners.items()]
    show("CPU ms for a record, with N = 1,000,000", ["Corner", "One record in 100", "Every record"], rows)


def isolation_or_migration(args):
    """The default choice, trained on our simulations, on msprime's data from the same priors."""
    scenarios = [abc.Scenario("N N", ISOLATION), abc.Scenario("N N", MIGRATION)]
    priors = {"N": "LU[1000,10000]", "t": "LU[1000,20000]", "M": "LU[0.1,10]"}
    designs = {
        "1,000 SNPs": ([], abc.Design.of_individuals([INDIVIDUALS] * 2, 1000), _snps, 400),
        "30 microsatellites": (
            [abc.Stepwise(5e-4, 0.2)],
            abc.Markers.of_design([INDIVIDUALS] * 2, [abc.Loci(30, motif=2)]),
            _repeats,
            1500,
        ),
    }
    rows = []
    for name, (mutation, design, make, sets) in designs.items():
        project = abc.Project(
            abc.ScenarioModel(scenarios, priors, mutation=mutation), design, summaries=abc.JointSfs(6)
        )
        chooser = abc.Study(project, abc.simulate(project, 10_000, progress=False), progress=False).chooser()
        draws, chances = project.model.draw(0, sets, seed=1), []
        for seed, (size, parted, migrants) in enumerate(np.nan_to_num(draws.parameters), 1):
            data = make(design, lambda count: genealogies(size, parted, migrants, count, seed), seed)  # noqa: B023
            chances.append(chooser.probabilities(project.with_data(data))[1])
        chances, truth = np.array(chances), draws.scenarios == 2
        wrong, bins = (chances > 0.5) != truth, np.digitize(chances, [0.1, 0.3, 0.7, 0.9])
        cells = [_calibration(chances[bins == i], truth[bins == i]) for i in range(5)]
        reported = np.mean(chooser.assessment.predicted != chooser.assessment.truth)
        rows.append([name, sets, reported, f"{wrong.mean():.3f} ± {wrong.std() / sets**0.5:.3f}", *cells])
    header = ["Data", "Sets", "Reported error", "Error", "Under 0.1", "To 0.3", "To 0.7", "To 0.9", "Over 0.9"]
    show("The mean probability of migration, and the share of data sets that had it", header, rows)


def _calibration(chances, truth):
    return f"{chances.mean():.2f}: {truth.mean():.2f} ± {np.sqrt(chances @ (1 - chances)) / len(chances):.2f}"


def _snps(design, trees, seed):
    """Mutations fall on all the genealogies' branches by length, so a few loci share a genealogy."""
    loci, random = len(design.kinds), np.random.default_rng(seed)
    trees = list(trees(3 * loci))
    spans = [tree.nodes_time[tree.edges_parent] - tree.nodes_time[tree.edges_child] for tree in trees]
    owners, children = (
        np.repeat(np.arange(len(trees)), list(map(len, spans))),
        np.concatenate([tree.edges_child for tree in trees]),
    )
    hits = random.choice(len(owners), loci, p=np.concatenate(spans) / np.concatenate(spans).sum())
    below = (list(trees[owners[hit]].first().samples(children[hit])) for hit in hits)
    return abc.Snps(
        design, np.array([np.bincount(np.array(tips) // (2 * INDIVIDUALS), minlength=2) for tips in below]).T
    )


def _repeats(design, trees, seed):
    lengths = peer.lengths(peer.side_by_side(trees(len(design.loci))), 5e-4, 2, 40, 0.2, seed=seed) + 100
    loci = (replace(locus, alleles=own.reshape(-1, 2)) for locus, own in zip(design.loci, lengths, strict=True))
    return replace(design, loci=tuple(loci), observed=True)
