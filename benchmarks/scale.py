"""What richer models and large inputs cost."""

import subprocess

import msprime
import numpy as np

import jaxsfs
from benchmarks.measure import calls, command, run, show, warm

DIP = "0.05,0.1,0.2"


def bottleneck_cost(args):
    """Both fits have β = 0, and each has data from its own history with about as many sites."""
    rows, tables = [], {name: args.work / f"cost-{name}.csv" for name in ("growth", "bottleneck")}
    shared = ("simulate", "--n", 15, "--loci", 100, "--seed", 1, "--force", "--out")
    command(*shared, tables["growth"], "--theta", 20, "--growth", 2)
    command(*shared, tables["bottleneck"], "--theta", 30, "--bottleneck", DIP)
    for name, options in (("growth", ()), ("bottleneck", ("--bottleneck",))):
        cold, again = (
            command("fit", tables[name], "--beta", 0, *options, cache=args.work / f"cache-{name}") for _ in range(2)
        )
        job = calls("fit", tables[name], 2, beta=0, **({"history": "Bottleneck"} if options else {}))
        rows.append([name, cold.output["sites"], cold.wall, again.wall, warm(job, "wall"), cold.megabytes])
    rows.append(["ratio", "", *(b / a for a, b in zip(rows[0][2:], rows[1][2:], strict=True))])
    header = ["Fit", "Sites", "First command, s", "Next command, s", "Warm in Python, s", "MB"]
    show("100 loci of n = 15, all cores", header, rows)


def large_inputs(args):
    one, many = args.work / "one.csv", args.work / "many.csv"
    jaxsfs.write_spectra(jaxsfs.simulate(n=500, loci=1, theta=20, growth=2, seed=1), one, overwrite=True)
    jaxsfs.write_spectra(jaxsfs.simulate(n=12, loci=100_000, theta=0.7, growth=2, seed=1), many, overwrite=True)
    jobs = {
        "One locus of n = 500: `loglik`": ("loglik", one, "--theta", 20, "--growth", 2),
        "The same: `fit`": ("fit", one),
        "100,000 loci of n = 12: `scan` of 1,000 points": (
            *("scan", many, "--theta", "0.4:1:10", "--growth", "0:4:10", "--beta", "-1:2:10", "--likelihood", "full"),
        ),
        "The same: `outliers`, with its fit": ("outliers", many),
    }
    results = {label: command(*words) for label, words in jobs.items()}
    rows = [[label, result.output["sites"], result.wall, result.megabytes] for label, result in results.items()]
    show("Whole commands, compiling included, all cores", ["Job", "Sites", "Seconds", "MB"], rows)


def vcf_speed(args):
    rows = []
    for people, bases in ((10, 300_000_000), (100, 50_000_000), (500, 10_000_000)):
        ancestry = msprime.sim_ancestry(
            people, sequence_length=bases, recombination_rate=2e-6, population_size=1, random_seed=1
        )
        trees, path = msprime.sim_mutations(ancestry, 2.5e-4, random_seed=1), args.work / "genome.vcf"
        with path.open("w") as file:
            trees.write_vcf(file, position_transform=lambda x: np.add(x, 1))
        subprocess.run([args.bcftools, "view", "-Oz", "-o", f"{path}.gz", path], check=True)
        theirs = run(args.bcftools, "view", "-o", "/dev/null", f"{path}.gz", parse=False)
        ours = command("spectra", f"{path}.gz", "--window", 10_000, "--force", "--out", args.work / "genome.csv")
        rows.append([people, trees.num_sites, theirs.wall, ours.wall, theirs.wall / ours.wall])
    header = ["Diploids", "Records", "`bcftools view`, s", "`jaxsfs spectra`, s", "Our share of its speed"]
    show("A bgzipped VCF of genotypes alone, from start to exit", header, rows)
