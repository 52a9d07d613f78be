"""The default analysis of data that the scenarios do not quite describe: msprime's with known flaws, and real ones."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks import flawed_data
from benchmarks.forests import with_error
from benchmarks.measure import show
from jaxsfs import abc
from jaxsfs.workflows.abc import usual_records

EXAMPLE = Path(__file__).parents[1] / "examples" / "admixture"
DATA_SETS, SEED = 150, 23  # the flawed records were tuned on seed 7
RATIOS = ["t_island/N_island", "t_root/N_north", "t_root/N_south"]  # SNPs say more of these than of sizes or times
HISTORIES = {"clean": {}, "linked": {}, "migration": {"migrants": 0.25}, "unsampled": {"unsampled": 0.2}}
# A history, and how SNPs and microsatellites are then called.
FLAWS = {
    "None": ("clean", {}, {}),
    "Linkage": ("linked", {}, None),
    "Inbreeding, F = 0.5": ("clean", {"one_allele": 0.5}, {"inbreeding": 0.5}),
    "1% genotype error": ("clean", {"error": 0.01}, {"error": 0.01}),
    "5% allele dropout": ("clean", {"one_allele": 0.05}, {"dropout": 0.05}),
    "0.25 migrants a generation": ("migration", {}, {}),
    "20% from an unsampled source": ("unsampled", {}, {}),
}
MICROSATELLITES, TYPED = 20, 20  # loci, and individuals in a sample
# Records, and trees for each classic estimate. Few trees make intervals narrow, and so overlap harder.
REAL = {"pparva-easteurope": (6000, 30), "pparva-global": (3000, 10), "harmonia-microsat": (10_000, 30)}


def truths(project):
    """Each data set's scenario, and the values of its parameters and of the ratios."""
    for scenario, row in zip(*project.model.draw(0, DATA_SETS, SEED), strict=True):
        values = dict(zip(project.model.parameters, row, strict=True))
        yield int(scenario), values | {name: np.divide(*map(values.get, name.split("/"))) for name in RATIOS}


def data_sets(args, project, flaw):
    """Each with its truth. Those with too few SNPs after the filter are left out."""
    history, of_snps, of_microsatellites = FLAWS[flaw]
    if design := project.sources.markers:
        make, call, calling = flawed_data.repeats, flawed_data.typed, of_microsatellites
    else:
        make = flawed_data.linked if history == "linked" else flawed_data.unlinked
        design, call, calling = project.design, flawed_data.genotyped, of_snps
    if calling is None:
        return
    numbered, path = (
        list(enumerate(truths(project), 1000 * SEED)),
        args.tables / f"{history}-{make.__name__}-{SEED}.npz",
    )
    if not path.exists():
        made = (make(design, flawed_data.demography(*truth, **HISTORIES[history]), i) for i, truth in numbered)
        np.savez_compressed(path, *made)
    with np.load(path) as stored:
        for (i, truth), alleles in zip(numbered, stored.values(), strict=True):
            if data := call(design, alleles, i, **calling):
                yield project.with_data(data), truth


def trained(args, project, name, cache):
    """A chooser, and each scenario's estimator, from the table that ``abc run`` would make for this project."""
    if name not in cache:
        table = abc.simulate(project, usual_records(project.model), args.tables / name, progress=False)
        study = abc.Study(project, table, compounds=RATIOS, progress=False)
        targets = [[*scenario.parameters, *RATIOS] for scenario in project.model.scenarios]
        cache[name] = study.chooser(), [study.estimator(number, own) for number, own in enumerate(targets, 1)]
    return cache[name]


def judged(chooser, estimators, data, truth):
    scenario, values = truth
    statistics = abc.observe(data)
    probabilities, samples = chooser.probabilities(statistics), estimators[scenario - 1].samples(statistics)
    low, median, high = np.array([np.quantile(sample, [0.05, 0.5, 0.95]) for sample in samples.values()]).T
    true, ratio = np.array([values[name] for name in samples]), np.isin(list(samples), RATIOS)
    held = (low <= true * (1 + 1e-6)) & (true <= high * (1 + 1e-6))
    right = probabilities.argmax() + 1 == scenario
    return (
        held[~ratio].mean(),
        held[ratio].mean(),
        np.abs(np.log(median / true)).mean(),
        right,
        probabilities.max() > 0.9,
    )


def summary(results):
    *measures, sure = np.array(results, float).T
    return [len(sure), *map(with_error, measures), f"{measures[-1][sure > 0].sum():.0f} of {sure.sum():.0f}"]


def show_flaws(args, project, markers):
    """One table serves all data sets with the same design effect that are inbred alike: that of the first."""
    cache, rows = {}, []
    for flaw in FLAWS:
        results = defaultdict(list)
        for data, truth in data_sets(args, project, flaw):
            found = data.sources.dependence
            inbred = max(found.inbreeding + found.marker_inbreeding, default=0) > 0.25
            name = f"{markers}-{inbred}-{found.design_effect}"
            results["measured"].append(judged(*trained(args, data, name, cache), data, truth))
            if flaw.startswith(("Linkage", "Inbreeding")):
                results["ignored"].append(judged(*cache[f"{markers}-False-1.0"], data, truth))
        names = {"measured": flaw, "ignored": "The same, with a table that ignores it"}
        rows += [[names[kind], *summary(own)] for kind, own in results.items()]
    header = ["Flaw", "Data sets", "Parameters held", "Ratios held", "Log error", "Right choice", "Right when over 0.9"]
    show(f"90% intervals and choices on msprime's {markers}", header, rows)


def flaws(args):
    show_flaws(args, abc.load_project(EXAMPLE), "SNPs")


def microsatellite_project():
    """The example's scenarios, with a known mutation rate, so that sizes and times are estimated closely."""
    example = abc.load_project(EXAMPLE)
    mutation = abc.Stepwise(flawed_data.STEP_RATE, geometric=flawed_data.GEOMETRIC)
    model = abc.ScenarioModel(
        example.model.scenarios, example.model.priors, example.model.conditions, mutation=mutation
    )
    loci = abc.Loci(MICROSATELLITES, motif=2, states=flawed_data.STATES)
    return abc.Project(model, abc.Markers.of_design(dict.fromkeys(example.design.labels, TYPED), [loci]))


def microsatellite_flaws(args):
    show_flaws(args, microsatellite_project(), "microsatellites")


def real_projects(args):
    """Both methods under the scenario that the classic one chooses, each on its own table."""
    rows = []
    for name, (records, trees) in REAL.items():
        project = abc.load_project(args.data / "diyabc" / name)
        default, classic = (
            abc.Study(
                project,
                abc.simulate(project, records, args.tables / f"{name}-{model}", classic=model, progress=False),
                progress=False,
            )
            for model in (False, True)
        )
        theirs, ours = classic.choose(method="classic", trees=50), default.choose()
        published = classic.estimate(theirs.scenario, method="classic", trees=trees).targets
        own = default.estimate(theirs.scenario).targets
        apart = [key for key, e in own.items() if e.q05 > published[key].q95 or e.q95 < published[key].q05]
        factor = max(np.exp(abs(np.log(e.median / published[key].median))) for key, e in own.items())
        choices = (f"{choice.scenario} ({choice.posterior_probability:.2f})" for choice in (theirs, ours))
        overlap = f"{len(own) - len(apart)} of {len(own)}"
        rows.append([name, records, ours.fit_p_value, *choices, overlap, ", ".join(apart), factor])
    header = ["Project", "Records", "Fit p", "Classic", "Default", "Overlap", "Apart", "Largest ratio of medians"]
    show("The default and the classic method on published data", header, rows)
