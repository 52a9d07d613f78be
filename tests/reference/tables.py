"""The shared tables of exact values."""

import csv

from jaxsfs import Spectra


def read_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def exact_rows(data):
    """Each row without a bottleneck, as its locus, its point and its log-likelihood."""
    return [
        (
            Spectra.from_counts(list(map(int, row["spectrum"].split())), n=int(row["n"]), folded=row["folded"] == "1"),
            {name: float(row[name]) for name in ("theta", "growth", "beta")},
            float(row["loglik"]),
        )
        for row in read_rows(data / "likelihood/exact.csv")
        if not row["bottleneck_size"]
    ]
