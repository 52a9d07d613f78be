"""What scans, fits and whole commands cost, and how the cost grows."""

import sys

import numpy as np

import jaxsfs
from benchmarks.measure import calls, command, run, show, warm

GRID = {"theta": np.linspace(5, 80, 25), "growth": np.linspace(0, 5, 20), "beta": np.linspace(-1.5, 10, 20)}
REAL = {
    "woodmouse": "woodmouse/woodmouse.fasta",
    "ms-rehh": "ms-rehh/ms.out",
    "dadi-1kg": "dadi-1kg/1KG.YRI.CEU.biallelic.synonymous.snps.withanc.strict.subset.vcf.gz",
    "Ward mtDNA": "ward-mtdna/infinitesites-default.dat",
}


def first_steps(args):
    """The README's commands. A warm time is the median of three."""
    helps = [run(sys.executable, "-m", "jaxsfs", "--help", parse=False).wall for _ in range(7)]
    rows, out = [["`jaxsfs --help`", helps[0], np.median(helps[1:])]], args.work / "first"
    jobs = {
        "`jaxsfs fit examples/growing.csv`": ("fit", "examples/growing.csv"),
        "The same with `--report`": ("fit", "examples/growing.csv", "--force", "--report", f"{out}.html"),
    }
    for index, (name, words) in enumerate(jobs.items()):
        cold, *again = (command(*words, cache=args.work / f"first{index}").wall for _ in range(4))
        rows.append([name, cold, np.median(again)])
    runs = [command("abc", "run", "examples/admixture", "--out", f"{out}-{i}", cache=out).wall for i in range(2)]
    show(
        "From start to exit", ["Command", "Cold, s", "Warm, s"], [*rows, ["`jaxsfs abc run examples/admixture`", *runs]]
    )


def surfaces(args):
    table = args.data / "likelihood/n15-theta20.csv"
    jobs = {
        "One point by the filter": calls("loglik", table, 6, theta=20, sampler="filter"),
        "Scan of 10,000 points": calls("scan", table, 2, **{name: list(axis) for name, axis in GRID.items()}),
        "Fit by gradient search": calls("fit", table, 4),
        "Fit by differential evolution": calls("fit", table, 4, method="de"),
    }
    unit, rows = warm(jobs["One point by the filter"], "wall"), []
    for label, job in jobs.items():
        first, seconds = job.output[0], warm(job, "wall")
        se = first.get("best_se", first["se"])
        rows.append([label, first["wall"], seconds, first["wall"] / unit, seconds / unit, se, job.megabytes])
    header = ["Job", "Cold, s", "Warm, s", "Cold, in points", "Warm, in points", "SE at the best point", "MB"]
    show("n15-theta20 from Python, all cores", header, rows)


def scaling(args):
    rows, tables = [], {loci: args.work / f"{loci}.csv" for loci in (200, 2_000)}
    for loci, table in tables.items():
        jaxsfs.write_spectra(jaxsfs.simulate(n=15, loci=loci, theta=20, seed=1), table)
    for function, keywords in (("loglik", {"theta": 20, "sampler": "filter"}), ("fit", {})):
        one, two = (calls(function, tables[200], 3, cores=cores, **keywords) for cores in (1, 2))
        large = calls(function, tables[2_000], 2, cores=2, **keywords)
        seconds = [warm(job, "wall") for job in (one, two, large)]
        rows.append([f"`{function}`", *seconds, seconds[0] / seconds[1], seconds[2] / seconds[1], large.megabytes])
    header = ["Job", "200 loci, one core", "Two cores", "2,000 loci, two cores", "Gain from two", "Cost of 10×", "MB"]
    show("Warm seconds on simulated loci with n = 15 and θ = 20", header, rows)


def commands(args):
    inputs = {name: args.data / "sfs" / path for name, path in REAL.items()}
    rows = []
    for index, (name, path) in enumerate(inputs.items()):
        cold, again = (command("fit", path, cache=args.work / f"cache{index}") for _ in range(2))
        fit = cold.output
        rows.append([name, fit["loci"], fit["n"][1], cold.wall, again.wall, cold.megabytes])
        rows[-1].append(", ".join(fit["unidentified"]))
    header = ["Input", "Loci", "n", "First run, s", "Next run, s", "MB", "Not identified"]
    show("`jaxsfs fit` from start to exit, all cores", header, rows)
