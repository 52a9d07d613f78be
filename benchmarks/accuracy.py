"""The checks of accuracy that take too long for the test suite."""

import numpy as np

import jaxsfs
from benchmarks.measure import show
from benchmarks.workflows import GRID
from jaxsfs.likelihood.exact import exact_seconds
from tests.reference.peers import msprime_counts
from tests.reference.tables import exact_rows

SEEDS = 20


def calibration(args):
    header = ["Histories", "Rows", "Largest error", "RMSE", "Within two SE"]
    rows = [
        [label, *_calibrate(exact_rows(args.data, dips))] for label, dips in (("Growth", False), ("Bottleneck", True))
    ]
    show(f"The filter on exact.csv, {SEEDS} seeds", header, rows)


def _calibrate(rows):
    results = [
        [jaxsfs.loglik(spectra, **point, sampler="filter", seed=SEEDS * row + seed) for seed in range(SEEDS)]
        for row, (spectra, point, _) in enumerate(rows)
    ]
    errors = np.array([[result.loglik - row[2] for result in runs] for runs, row in zip(results, rows, strict=True)])
    reported = np.array([[result.se for result in runs] for runs in results])
    random = reported.max(axis=1) > 1e-6
    within = np.mean(np.abs(errors[random]) < 2 * reported[random])
    return [len(rows), np.abs(errors).max(), np.mean(errors**2) ** 0.5, f"{within:.1%}"]


def spot_checks(args):
    """Exact values under growth are affordable only for the smaller loci."""
    spectra = jaxsfs.read_spectra(args.data / "likelihood/n15-theta20.csv")
    spectra = spectra[np.argsort(exact_seconds(spectra, jaxsfs.Model(20, 3), spectra.theta_scales))[:20]]
    surface, rng, scores = jaxsfs.scan(spectra, **GRID, sampler="filter"), np.random.default_rng(0), []
    for index in rng.integers(surface.loglik.shape, size=(40, 3)):
        point = {name: axis[i] for (name, axis), i in zip(GRID.items(), index, strict=True)}
        error = surface.loglik[*index] - jaxsfs.loglik(spectra, **point, sampler="exact").loglik
        scores.append(abs(error) / surface.se[*index])
    row = [len(scores), f"{np.mean(np.less(scores, 2)):.1%}", max(scores)]
    show("The scan of n15-theta20's 20 smallest loci", ["Random points", "Within two SE", "Largest error / SE"], [row])


def coverage(_):
    rows = []
    for source, truth in [("msprime", jaxsfs.Model(20, 2)), *(("jaxsfs", jaxsfs.Model(20, 0, b)) for b in (-1, 0, 10))]:
        fits = [
            jaxsfs.fit(_data_set(source, truth, seed), free=["theta", "growth", "beta"], theta_shape=np.inf, seed=seed)
            for seed in range(1, SEEDS + 1)
        ]
        tested = [*truth.values.items(), ("beta", 0)]
        counts = [
            sum(low <= value <= high for low, high in (f.intervals[name] for f in fits)) for name, value in tested
        ]
        rows.append([source, truth.theta, truth.growth, truth.beta, *counts])
    header = ["Simulator", "θ", "g", "β", "Cover θ", "Cover g", "Cover β", "Cover β = 0"]
    show(f"95% intervals in {SEEDS} data sets of 200 loci with n = 15, all parameters free", header, rows)


def _data_set(source, truth, seed):
    if source == "msprime":
        return jaxsfs.Spectra.from_counts(msprime_counts(15, 200, truth.theta, truth.growth, seed))
    return jaxsfs.simulate(n=15, loci=200, **truth.keywords, seed=seed)
