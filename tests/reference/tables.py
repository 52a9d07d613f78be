"""The shared tables of exact values."""

import csv

from jaxsfs import Bottleneck, Spectra


def read_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def exact_rows(data, bottlenecks=False):
    """Each row without a bottleneck, or with one, as its locus, its point and its log-likelihood."""
    return [
        (
            Spectra.from_counts(list(map(int, row["spectrum"].split())), n=int(row["n"]), folded=row["folded"] == "1"),
            {name: float(row[name]) for name in ("theta", "growth", "beta")} | _history(row),
            float(row["loglik"]),
        )
        for row in read_rows(data / "likelihood/exact.csv")
        if bool(row["bottleneck_size"]) == bottlenecks
    ]


def _history(row):
    values = [row[f"bottleneck_{name}"] for name in ("size", "start", "end")]
    return {"history": Bottleneck(*map(float, values))} if values[0] else {}
