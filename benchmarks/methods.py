"""The full likelihood beside composite likelihoods and the forests, on the same linked loci."""

import json
import time

import numpy as np

import jaxsfs
from benchmarks.measure import HERE, run, show
from benchmarks.studies import SETTINGS, coverage_of, fitted, full_fits, kept
from jaxsfs import abc
from jaxsfs.inference.histories import GROWTH

DATA_SETS = 100
PRIORS = {
    "theta": "LU[1,100]",
    "growth": "UN[0,15]",
    "bottleneck_size": "LU[0.005,1]",
    "bottleneck_start": "LU[0.01,1]",
    "bottleneck_end": "LU[0.02,2]",
}


def methods(args):
    rows = []
    for label, setting in SETTINGS.items():
        sets = [setting.data(seed) for seed in range(1, DATA_SETS + 1)]

        def composite(seed, sets=sets, setting=setting):
            return fitted(sets[seed - 1], history=setting.history or GROWTH, beta=0, likelihood="composite")[0]

        found = {
            "Full likelihood": full_fits(args, label)[:DATA_SETS],
            "Our composite likelihood": kept(args, f"composite-{label}", DATA_SETS, composite),
            "moments": _moments(args, label, setting, sets),
            "Our forests": _forests(setting, sets),
        }
        names = [name for name in setting.truth if name != "bottleneck_end"]
        for method, records in found.items():
            cells = [_cell(records, name, setting.truth[name]) for name in names]
            rows.append([label, method, *cells, *[""] * (3 - len(cells)), np.median([r["cpu"] for r in records])])
    header = ["History", "Method", "θ", "g or size", "Start", "CPU s"]
    show(f"Median error, and coverage, in {DATA_SETS} msprime data sets", header, rows)


def _cell(records, name, truth):
    error = np.median([abs(record["estimates"][name] / truth - 1) for record in records])
    return f"{error:.0%}, {coverage_of(records, name, truth):.0%}"


def _moments(args, label, setting, sets):
    np.savez(args.work / "sets.npz", counts=[spectra.counts for spectra in sets])
    truth = dict(setting.truth)
    if "bottleneck_end" in truth:
        truth["bottleneck_duration"] = truth.pop("bottleneck_end") - truth["bottleneck_start"]
    return run(args.moments_python, HERE / "moments_fit.py", args.work / "sets.npz", label, json.dumps(truth)).output


def _forests(setting, sets):
    """Each is charged for the whole training, as a lone study would be."""
    start = time.process_time()
    candidate = abc.Candidate({name: PRIORS[name] for name in setting.truth}, history=setting.history)
    study = abc.SpectraStudy(sets[0], [candidate], progress=False)
    estimator, cpu = study.estimator(), time.process_time() - start
    results = [estimator(study.summarise(spectra)) for spectra in sets]
    return [
        {
            "estimates": {name: result[name].median for name in setting.truth},
            "intervals": {name: np.quantile(result[name].sample, [0.025, 0.975]) for name in setting.truth},
            "cpu": cpu,
        }
        for result in results
    ]


def stepping_stone(_):
    """Section 3.5 of Sainudiin and Véber (2018). ms's times are doubled and its migration rates halved."""
    import msprime

    demography = msprime.Demography.isolated_model([1] * 6)
    for left in (0, 1, 3, 4):
        demography.set_symmetric_migration_rate([left, left + 1], 1.25)
    demography.add_symmetric_migration_rate_change(4, [2, 3], 1.25)

    def trees(count, seed):
        return msprime.sim_ancestry(
            {1: 7, 4: 8}, ploidy=1, demography=demography, num_replicates=count, random_seed=seed
        )

    mutated = (
        msprime.sim_mutations(t, 5, discrete_genome=False, random_seed=i) for i, t in enumerate(trees(100, 1), 1)
    )
    spectra = jaxsfs.Spectra.from_counts([m.allele_frequency_spectrum(polarised=True)[1:15] for m in mutated])
    rates = jaxsfs.epoch_rates(trees(5_000, 2))
    models = {
        "Constant size, β = 0": {"free": "theta"},
        "Constant size": {"growth": 0},
        "Simulated epoch rates": {"history": rates},
        "Simulated epoch rates, and the root's own β": {"history": rates, "epoch_betas": [None]},
    }
    fits = [jaxsfs.fit(spectra, theta_shape=np.inf, **options) for options in models.values()]
    rows = [
        [
            label,
            "; ".join(
                f"{k} {v:.3g} ({fit.intervals[k][0]:.3g} to {fit.intervals[k][1]:.3g})"
                for k, v in fit.estimates.items()
            ),
            f"{fit.loglik:.1f} ± {fit.se:.1f}",
        ]
        for label, fit in zip(models, fits, strict=True)
    ]
    show("The paper's stepping-stone example, where θ is 10", ["Model", "Estimates", "Log-likelihood"], rows)
