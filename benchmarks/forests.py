"""Scenario choice and estimation on the projects of Collin et al. (2021), with DIYABC's SNP model."""

import re
import shutil
import sys

import numpy as np

from benchmarks import misfit_data
from benchmarks.measure import command, run, show
from benchmarks.snps import diyabc_seconds
from jaxsfs import abc
from jaxsfs._runtime.workers import core_count
from jaxsfs.io.diyabc.results import read_observed

TARGETS = ["ra", "t431", "N4", "t431/N4"]
LARGE = {"indseq": 120_000, "poolseq": 30_000}
FRESH = {"indseq": 12_000, "poolseq": 6000}
PUBLISHED_ERRORS = {"indseq": (0.248, 0.212), "poolseq": (0.196, 0.172)}
PUBLISHED_NMAE = {"indseq": (0.154, 0.357, 0.442, 0.220), "poolseq": (0.123, 0.290, 0.380, 0.178)}


def table(args, name, records, seed=0):
    folder = args.tables / f"{name}-{seed}"
    project = abc.load_project(args.data / "diyabc" / name)
    return project, abc.simulate(project, records, folder, classic=True, seed=seed, progress=False).head(records)


def study(args, name, records):
    return abc.Study(*table(args, name, records), progress=False)


def with_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values) / np.sqrt(len(values)):.3f}"


def judge_choice(chooser, fresh):
    """Its own estimate of the error, the error on fresh records, and the worst gap in calibration over ten bins."""
    groups = np.array([np.isin(fresh.scenarios, group) for group in chooser.groups]).T
    probabilities = np.array([chooser.probabilities(row) for row in fresh.statistics])
    bins = np.minimum(10 * probabilities, 9).astype(int)
    gaps = [(groups - probabilities)[bins == i] for i in range(10) if (bins == i).sum() > 200]
    worst = max(gaps, key=lambda gap: abs(gap.mean()))
    wrong = probabilities.argmax(1) != groups.argmax(1)
    return [with_error(chooser.assessment.truth != chooser.assessment.predicted), with_error(wrong), with_error(worst)]


def paper_choice(args):
    rows = []
    for kind, (separate, grouped) in PUBLISHED_ERRORS.items():
        name = f"paper-{kind}-choice"
        fresh, small = table(args, name, FRESH[kind], seed=1)[1], study(args, name, 12_000)
        for groups, published in ((None, separate), ("1,2,3;4,5,6", grouped)):
            label = [kind, "groups" if groups else "scenarios"]
            classic = small.chooser(groups, method="classic", trees=args.trees)
            rows.append([*label, "classic", 12_000, published, *judge_choice(classic, fresh.head(3000))])
            rows.append([*label, "default", 12_000, "", *judge_choice(small.chooser(groups), fresh)])
        large = study(args, name, LARGE[kind]).chooser()
        rows.append([kind, "scenarios", "default", LARGE[kind], "", *judge_choice(large, fresh)])
    header = ["Data", "Among", "Method", "Records", "Paper", "Reported error", "On fresh records", "Worst calibration"]
    show("Scenario choice", header, rows)


def paper_estimates(args):
    rows = []
    for kind, published in PUBLISHED_NMAE.items():
        small, fresh = (
            study(args, f"paper-{kind}-estimate", 10_000),
            table(args, f"paper-{kind}-choice", FRESH[kind], 1)[1],
        )
        third = fresh.scenarios == 3
        truth = dict(zip(fresh.parameter_names, fresh.parameters[third].T, strict=True))
        truth["t431/N4"] = truth["t431"] / truth["N4"]
        classic, learned = small.estimate(1, TARGETS, method="classic", trees=args.trees), small.estimator(1, TARGETS)
        own, samples = learned(small.observed), [learned.samples(row) for row in fresh.statistics[third]]
        for target, figure in zip(TARGETS, published, strict=True):
            low, median, high = np.array([np.quantile(each[target], [0.05, 0.5, 0.95]) for each in samples]).T
            slack = 1e-6 * truth[target]
            covered = (low - slack <= truth[target]) & (truth[target] <= high + slack)
            row = [
                kind,
                target,
                figure,
                classic[target].nmae_median,
                classic[target].coverage90,
                own[target].nmae_median,
            ]
            rows.append([*row, with_error(np.abs(median / truth[target] - 1)), with_error(covered)])
    header = ["Data", "Target", "Paper", "Classic", "Its coverage", "Default", "On fresh records", "Their coverage"]
    show("NMAE of the median under scenario 3, from 10,000 records", header, rows)


def human(args):
    folder = args.data / "diyabc" / "paper-human-choice"
    design, observed = abc.Design.of_individuals([30] * 4, 5000, maf=0.01), read_observed(folder / "statobsRF.txt")
    project = abc.Project(abc.load_project(folder).model, design, statistics=observed)
    records = abc.simulate(project, 12_000, args.tables / "human", classic=True, progress=False)
    analysis, rows = abc.Study(project, records, progress=False), []
    for method, trees in (("classic", args.trees), ("learned", None)):
        choice, rate = (
            analysis.choose(method=method, trees=trees),
            analysis.estimate(2, ["ra"], method=method, trees=trees)["ra"],
        )
        rows.append([method, choice.scenario, choice.posterior_probability, choice.prior_error, rate.median])
        rows[-1] += [f"{rate.q05:.3f} to {rate.q95:.3f}", choice.fit_p_value]
    show(
        "The human data, 12,000 records",
        ["Method", "Scenario", "Probability", "Prior error", "ra", "90%", "Fit p"],
        rows,
    )


def misfit_statistics(args, project, fresh, make, amount, count):
    """A row for each of the first fresh records' parameters, of NaN if too few SNPs passed the filter."""
    path = args.tables / f"{make.__name__}-{amount}.npy"
    if not path.exists():
        values = [dict(zip(fresh.parameter_names, row, strict=True)) for row in fresh.parameters[:count]]
        sets = (make(project, int(fresh.scenarios[i]), values[i], amount, i) for i in range(count))
        np.save(path, [list(abc.observe(x).values()) if x else [np.nan] * len(fresh.statistic_names) for x in sets])
    return np.load(path)


def misfits(args):
    trained = study(args, "paper-indseq-choice", 12_000)
    project, fresh = table(args, "paper-indseq-choice", FRESH["indseq"], seed=1)
    choosers = trained.chooser(method="classic", trees=args.trees), trained.chooser()
    sets = {
        "None": fresh.statistics[:2000],
        "1% genotype error": misfit_statistics(args, project, fresh, misfit_data.with_genotype_errors, 0.01, 500),
        "5% genotype error": misfit_statistics(args, project, fresh, misfit_data.with_genotype_errors, 0.05, 300),
        "0.5 migrants a generation": misfit_statistics(args, project, fresh, misfit_data.with_migration, 0.5, 150),
    }
    rows = []
    for name, data in sets.items():
        kept = np.flatnonzero(np.isfinite(data[:, 0]))
        chosen = (np.array([chooser.probabilities(row).argmax() + 1 for row in data[kept]]) for chooser in choosers)
        classic, learned = (1.0 * (each == fresh.scenarios[kept]) for each in chosen)
        flagged = choosers[1].misfit.p_values(data[kept]) < 0.05
        rows.append(
            [name, len(kept), classic.mean(), learned.mean(), with_error(learned - classic), with_error(flagged)]
        )
    header = ["Misfit", "Data sets", "Classic is right", "Default is right", "Difference", "Flagged"]
    show("Data that no scenario fits, 12,000 records", header, rows)


def abcranger(args):
    """Wall time on all cores, each command from a cold start."""
    source, (project, records) = (
        args.data / "diyabc" / "paper-indseq-choice",
        table(args, "paper-indseq-choice", 12_000),
    )
    folder, trees = args.work / "exported", ["--trees", args.trees]
    abc.export_table(project, records, folder)
    abc.import_table(project, args.work / "same", source=folder)
    files = ["-h", folder / "headerRF.txt", "-r", folder / "reftableRF.bin", "-b", folder / "statobsRF.txt"]
    peer = [args.abcranger, *files, "-t", args.trees, "-j", core_count(), "-o", folder / "out"]
    names = [name for name in project.model.parameters if name in project.model.scenarios[2].parameters]

    def last_numbers(suffix):
        return list(map(float, (folder / f"out.{suffix}").read_text().strip().splitlines()[-1].split()))

    choosing = run(*peer, parse=False).wall
    *votes, _, probability = last_numbers("predictions")
    error = float(re.search(r"rate: (\S+)", (folder / "out.confusion").read_text())[1])
    estimating, medians = 0, {}
    for name in names:
        estimating += run(*peer, "--chosenscen", 3, "--parameter", name, "--noob", 200, parse=False).wall
        medians[name] = last_numbers("predictions")[1]
    ours = source, "--out", args.work / "same"
    choice = command("abc", "choose", *ours, "--classic", *trees)
    estimates = command("abc", "estimate", *ours, "--scenario", 3, "--classic", *trees)
    learned = run(sys.executable, "-m", "benchmarks.forest_worker", source, args.work / "same", 3)
    default = command("abc", "run", *ours, "--scenario", 3)
    rows = [["prior error", error, choice.output["prior_error"]], ["votes for 3", votes[2], choice.output["votes"][2]]]
    rows += [["its probability", probability, choice.output["posterior_probability"]]]
    rows += [[f"median of {name}", medians[name], estimates.output["targets"][name]["median"]] for name in names]
    show("One table of 12,000 records", ["", "abcranger", "Classic"], rows)
    simulating = (
        (diyabc_seconds(args, source.name, 41) - diyabc_seconds(args, source.name, 1)) / 40 * 12_000 / core_count()
    )
    whole = command("abc", "run", source, "--records", 12_000, "--out", args.work / "whole")
    rows = [
        ["Choice, classic", choosing, choice.wall],
        ["Eight parameters, classic", estimating, estimates.wall],
        ["Both, classic", choosing + estimating, choice.wall + estimates.wall],
        ["Both, default, from Python", choosing + estimating, learned.wall],
        ["The same by `abc run`, with its checks and report", choosing + estimating, default.wall],
        ["With simulation (diyabc's extrapolated from 40 records)", choosing + estimating + simulating, whole.wall],
    ]
    show(f"Seconds, {args.trees} trees", ["Job", "DIYABC-RF", "jaxsfs", "Speed-up"], [[*r, r[1] / r[2]] for r in rows])


def large_table(args):
    table(args, "paper-indseq-choice", 120_000)
    shutil.copytree(args.tables / "paper-indseq-choice-0" / "table", args.work / "large" / "table")
    source, rows = [args.data / "diyabc" / "paper-indseq-choice", "--out", args.work / "large"], []
    for job in (["run"], ["choose", "--classic", "--trees", args.trees]):
        done = command("abc", job[0], *source, *job[1:])
        rows.append([" ".join(map(str, job)), done.wall, done.megabytes, done.output["prior_error"]])
    show("120,000 records", ["Command", "Seconds", "MB", "Prior error"], rows)
