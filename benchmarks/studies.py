"""How often intervals hold the truth, over many msprime data sets, and how the full likelihood compares with others."""

import json
import time
from typing import NamedTuple

import numpy as np

import jaxsfs
from benchmarks.measure import show
from jaxsfs.inference.histories import GROWTH
from tests.reference.peers import bottleneck, msprime_counts

DATA_SETS = {"growth": 400, "bottleneck": 200}


class Setting(NamedTuple):
    n: int
    loci: int
    truth: dict

    def data(self, seed):
        dip = [value for name, value in self.truth.items() if name.startswith("bottleneck")]
        theta, growth = self.truth["theta"], self.truth.get("growth", 0)
        counts = msprime_counts(self.n, self.loci, theta, growth, seed, bottleneck(*dip) if dip else ())
        return jaxsfs.Spectra.from_counts(counts)

    @property
    def history(self):
        return None if "growth" in self.truth else jaxsfs.Bottleneck()


def _dip(theta, size, start, end):
    return {"theta": theta, "bottleneck_size": size, "bottleneck_start": start, "bottleneck_end": end}


SETTINGS = {
    "growth": Setting(8, 100, {"theta": 5, "growth": 2}),
    "bottleneck": Setting(8, 100, _dip(10, 0.05, 0.1, 0.2)),
}


def kept(args, name, count, work):
    """``work(seed)`` for seeds from 1. Results stay in the tables' folder, so a later run goes on from them."""
    path = args.tables / f"{name}.jsonl"
    done = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    for seed in range(len(done) + 1, count + 1):
        done.append(work(seed))
        with path.open("a") as file:
            print(json.dumps(done[-1]), file=file)
    return done[:count]


def fitted(spectra, **options):
    start = time.process_time()
    result = jaxsfs.fit(spectra, theta_shape=np.inf, **options)
    record = {"estimates": result.estimates, "intervals": result.intervals, "cpu": time.process_time() - start}
    return record | {"unsettled": any("settle" in warning for warning in result.warnings)}, result


def coverage_of(records, name, truth):
    return np.mean([low <= truth <= high for low, high in (record["intervals"][name] for record in records)])


def percent(share, count):
    return f"{100 * share:.1f} ± {100 * (share * (1 - share) / count) ** 0.5:.1f}%"


def full_fits(args, label):
    setting = SETTINGS[label]

    def work(seed):
        record, result = fitted(setting.data(seed), history=setting.history or GROWTH, seed=seed)
        # With a bottleneck the interval stands for the test, which would cost as much again.
        return record | ({} if setting.history else {"p": jaxsfs.ratio_test(result, beta=0).p_value})

    return kept(args, f"coverage-{label}", DATA_SETS[label], work)


def interval_coverage(args):
    rows = []
    for label, setting in SETTINGS.items():
        records = full_fits(args, label)
        for name, truth in {**setting.truth, "beta": 0}.items():
            median = np.median([record["estimates"][name] for record in records])
            rows.append(
                [label, len(records), name, truth, median, percent(coverage_of(records, name, truth), len(records))]
            )
        if "p" in records[0]:
            share = np.mean([record["p"] > 0.05 for record in records])
            rows.append([label, len(records), "`ratio_test(beta=0)`", "", "", percent(share, len(records))])
        print(f"{label}: {sum(record['unsettled'] for record in records)} fits did not settle")
    header = ["History", "Data sets", "Parameter", "Truth", "Median estimate", "Covered"]
    show("msprime data sets of 100 loci with n = 8, all parameters free", header, rows)


def paper_bottleneck(args):
    """As in the paper, θ and the duration are known, and a locus has about ten sites."""
    rows, count = [], 40
    for n, theta in ((3, 130), (10, 40)):
        setting = Setting(n, 100, _dip(theta, 0.01, 0.05, 0.15))

        def work(seed, setting=setting, theta=theta):
            return fitted(setting.data(seed), theta=theta, beta=0, history=jaxsfs.Bottleneck(duration=0.1), seed=seed)[
                0
            ]

        records = kept(args, f"paper-bottleneck-{n}", count, work)
        sizes = [record["estimates"]["bottleneck_size"] for record in records]
        covered = [coverage_of(records, name, setting.truth[name]) for name in ("bottleneck_size", "bottleneck_start")]
        rows.append([n, theta, *np.quantile(sizes, [0.5, 0, 1]), *(f"{round(count * share)}" for share in covered)])
    header = ["n", "θ", "Median ε", "Least", "Most", "Cover ε", "Cover the start"]
    show(f"The paper's bottleneck, ε = 0.01, in {count} msprime data sets of 100 loci", header, rows)
