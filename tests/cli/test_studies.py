"""Histories, comparisons, outliers and the report, from the command."""

import csv
from pathlib import Path

import pytest

import jaxsfs


@pytest.fixture
def grown(folder):
    spectra = jaxsfs.simulate(n=5, loci=60, theta=2, growth=2, lengths=500, seed=1)
    names = ["<b>=1", *spectra.names[1:]]
    jaxsfs.write_spectra(jaxsfs.Spectra.from_counts(spectra.counts, names=names, lengths=500), "g.csv")


def test_the_bottleneck_option(command):
    command.text("simulate --n 5 --loci 4 --theta 3 --bottleneck 0.01,0.05,0.15 --out s.csv")
    result = command.json("loglik s.csv --theta 3 --bottleneck 0.01,0.05,0.15")
    same = command.json("loglik s.csv --theta 3 --times 0.05,0.15 --sizes 0.01,1")
    assert result["loglik"] == pytest.approx(same["loglik"]) != command.json("loglik s.csv --theta 3")["loglik"]
    assert result["model"] == {
        "theta": 3,
        "beta": 0,
        "bottleneck_size": 0.01,
        "bottleneck_start": 0.05,
        "bottleneck_end": 0.15,
    }


def test_a_fit_with_units_a_test_and_a_report(command, grown):
    result = command.json(
        "fit g.csv --beta 0 --theta-shape inf --mutation-rate 1e-7 --test growth=0"
        " --test growth=0 --test growth=9 --report r.html"
    )
    assert result["units"]["N0"]["estimate"] == pytest.approx(result["estimates"]["theta"] / 2e-4)
    assert result["tests"][0]["p_value"] < 0.05 < result["check"]["p_value"]
    assert [test["null"]["growth"] for test in result["tests"]] == [0, 0, 9]
    assert result["tests"][0] == result["tests"][1] != result["tests"][2]
    page = Path("r.html").read_text()
    assert page.count("<img") == 5 and "individuals" in page
    assert "already exists" in command.refusal("fit g.csv --report r.html")


def test_real_units_are_withheld_without_a_length(command):
    line = "fit t.csv --free theta --theta-shape inf --mutation-rate 1e-8"
    assert "--length" in command.text(line) and not command.json(line).get("units")
    assert command.json(f"{line} --length 500")["units"]["N0"]["estimate"] > 0


def test_outliers_and_estimates_for_each_locus(command, grown):
    result = command.json("outliers g.csv --theta 2 --growth 2 --beta 0 --estimate theta --out o.csv")
    with Path("o.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert result["outliers"] == [] and [float(row["p"]) for row in rows] == result["each"]["p"]
    assert all(float(row["theta_low"]) <= float(row["theta"]) <= float(row["theta_high"]) for row in rows)


def test_a_genome_wide_spectrum_gets_the_poisson_limit(command):
    Path("g.fs").write_text("7 unfolded\n0 9000 3000 1500 1000 750 0\n")
    result = command.json("fit g.fs --free theta,growth --bootstrap 20 --parametric")
    assert (result["likelihood"], result["unlinked"], result["se"]) == ("composite", True, 0)
    low, high = result["bootstrap"]["intervals"]["growth"]
    assert 0 < low < result["estimates"]["growth"] < high and "independent" in result["warnings"][-1]
    assert command.json("compare g.fs --beta 0 --models constant,growth")["best"] == "growth"
    assert "not the spectrum of one locus" in command.refusal("spectra g.fs --out s.csv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("loglik t.csv --theta 1 --bottleneck 0.1,0.2", "SIZE,START,END"),
        ("loglik t.csv --theta 1 --bottleneck 0.1,0.3,0.2", "less than"),
        ("loglik t.csv --theta 1 --bottleneck 0.1,free,0.2", "needs a value"),
        ("loglik t.csv --theta 1 --growth 1 --bottleneck 0.1,0.1,0.2", "growth"),
        ("loglik t.csv --theta 1 --omit 0", "class to omit"),
        ("fit t.csv --bottleneck --skyline", "two histories"),
        ("fit t.csv --rates free,free", "fix theta or one rate"),
        ("fit t.csv --folded --free theta,misorientation", "blind"),
        ("fit t.csv --bootstrap 100", "at least 10 blocks"),
        ("fit a.fasta --spacing 3", "--window"),
        ("compare t.csv --models growth", "two or more"),
    ],
)
def test_refusals(command, line, cause):
    assert cause in command.refusal(line)
