"""One point's likelihood against the scalar filter and PhaseGen."""

import numpy as np

import jaxsfs
from benchmarks.measure import HERE, calls, command, reference, run, show, squared_error, warm

SETS = {"n15-theta20": (20, 12), "n30-theta40": (40, 20), "n100-theta40": (40, 12)}  # θ and runs
PARTICLES, RUNS = 1_000, 4
SIZES = [
    (5, 30, 60),
    (9, 15, 60),
    (14, 40, 60),
    (17, 20, 60),
    (21, 25, 60),
    (29, 15, 40),
    (37, 30, 40),
    (70, 40, 16),
    (200, 20, 5),
]  # n, θ and loci


def efficiency(args):
    rows = []
    for name, (theta, runs) in SETS.items():
        table = args.data / f"likelihood/{name}.csv"
        loci = len(reference(table)[0])
        options = ["--theta", theta, "--particles", PARTICLES, "--runs", runs]
        peer = run(args.baseline_python, args.baseline, table, *options, cores=1).output
        measured = {"scalar filter": (squared_error(peer["loglik"], table), peer["cpu_seconds"], "")}
        for sampler, seeds in (("filter", runs), ("paper", 3)):
            ours = calls("loglik", table, seeds, cores=1, theta=theta, sampler=sampler, particles=PARTICLES)
            error, seconds = squared_error([call["locus_loglik"] for call in ours.output], table), warm(ours, "cpu")
            measured[f"`--sampler {sampler}`"] = (error, seconds, ours.output[0]["cpu"] - seconds)
        to_beat = np.prod(measured["scalar filter"][:2])
        for method, (error, seconds, compiling) in measured.items():
            rows.append([name, method, error**0.5, 1e3 * seconds / loci, compiling, to_beat / (error * seconds)])
    header = ["Set", "Method", "RMSE", "CPU ms a locus", "Compiling, s", "Gain in squared error × CPU"]
    show(f"Error and time at {PARTICLES:,} particles, one core", header, rows)


def efficiency_by_size(args):
    """On fresh loci, against the exact solver or a run of 16 times the particles."""
    rows, table = [], args.work / "sized.csv"
    for n, theta, loci in SIZES:
        spectra = jaxsfs.simulate(n=n, loci=loci, theta=theta, seed=n)
        jaxsfs.write_spectra(spectra, args.work / "whole.csv", overwrite=True)
        np.savetxt(table, np.c_[np.arange(loci), spectra.n, spectra.counts], "%d", ",", header="locus,n,S")
        method = {"sampler": "exact"} if n < 12 else {"sampler": "filter", "particles": 16 * PARTICLES}
        truth = jaxsfs.loglik(spectra, theta=theta, seed=1000, **method)
        options = ["--theta", theta, "--particles", PARTICLES, "--runs", RUNS]
        peer = run(args.baseline_python, args.baseline, table, *options, cores=1).output
        ours = calls(
            "loglik", args.work / "whole.csv", RUNS, cores=1, theta=theta, sampler="filter", particles=PARTICLES
        )
        logliks = np.array([peer["loglik"], [call["locus_loglik"] for call in ours.output]])
        errors = np.mean((logliks - truth.locus_loglik) ** 2 - truth.locus_se**2, axis=(1, 2))
        seconds = np.array([peer["cpu_seconds"], warm(ours, "cpu")]) / loci
        rows.append([n, theta, loci, *errors**0.5, *1e3 * seconds, np.divide(*errors * seconds)])
    header = ["n", "θ", "Loci", "Its RMSE", "Ours", "Its CPU ms a locus", "Ours", "Gain in squared error × CPU"]
    show(f"Against the scalar filter, {RUNS} runs of {PARTICLES:,} particles, one core", header, rows)


def phasegen(args):
    script, full = HERE / "phasegen_loglik.py", args.data / "likelihood/n15-theta20.csv"
    table = args.work / "first.csv"
    jaxsfs.write_spectra(jaxsfs.read_spectra(full)[: args.peer_loci], table)
    peer = run(args.phasegen_python, script, full, 20, args.peer_loci, args.peer_cap, cores=1).output
    _require_agreement(peer["loglik"], full)
    ours = calls("loglik", table, 10, cores=1, theta=20, sampler="filter", particles=PARTICLES)
    error = squared_error([call["locus_loglik"] for call in ours.output], full) ** 0.5
    seconds, capped = peer["cpu_seconds"], peer["loglik"].count(None)
    rows = [[f"PhaseGen, stopped at {args.peer_cap:g} s on {capped} loci", "exact", seconds, 1]]
    for label, cpu in (("warm", warm(ours, "cpu")), ("with compiling", ours.output[0]["cpu"])):
        rows.append([f"`--sampler filter`, {label}", error, cpu, seconds / cpu])
    show(f"The first {args.peer_loci} loci of n15-theta20, one core", ["Method", "RMSE", "CPU s", "Speed-up"], rows)

    table = args.data / "likelihood/n10-theta2.csv"
    theirs = [run(args.phasegen_python, script, table, 2) for _ in range(3)]
    mine = [command("loglik", table, "--theta", 2) for _ in range(3)]
    _require_agreement(theirs[0].output["loglik"], table)
    _require_agreement([locus["loglik"] for locus in mine[0].output["loci"]], table)
    slow, fast = (np.median([finished.wall for finished in runs]) for runs in (theirs, mine))
    rows = [["A script around PhaseGen", slow, 1], ["`jaxsfs loglik`", fast, slow / fast]]
    show("n10-theta2, from start to exit", ["Program", "Wall s", "Speed-up"], rows)


def _require_agreement(logliks, table):
    errors = np.array(logliks, float) - reference(table)[0][: len(logliks)]
    if np.nanmax(np.abs(errors)) > 1e-6:
        raise SystemExit(f"exact values disagree on {table.name}")
