"""loglik, scan and fit, from a file to their output."""

from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

# Two sequences differ at a geometric number of sites, so these loci have a likelihood in closed form.
SITES = np.array([0, 1, 2, 3, 5, 1, 0, 4, 2, 2])


def closed_form(theta):
    return stats.geom.logpmf(SITES + 1, 1 / (1 + theta))


@pytest.fixture(autouse=True)
def pairs(folder):
    Path("pairs.csv").write_text("n,S1\n" + "".join(f"2,{sites}\n" for sites in SITES))


def test_loglik_lists_exact_loci_in_input_order(command):
    result = command.json("loglik pairs.csv --theta 3 --sampler exact")
    assert (result["loglik"], result["se"]) == (pytest.approx(closed_form(3).sum()), 0)
    assert [locus["loglik"] for locus in result["loci"]] == pytest.approx(closed_form(3))
    assert all(locus["exact"] and locus["ess"] > 0 and locus["se"] == 0 for locus in result["loci"])


@pytest.mark.parametrize("sampler", ["filter", "paper"])
def test_loglik_by_sampling(command, sampler):
    Path("one.csv").write_text("n,S1,S2,S3,S4,S5\n6,4,2,1,0,0\n")
    line = "loglik one.csv --theta 2 --growth 0.5 --beta -1 --sampler"
    exact = command.json(f"{line} exact")["loglik"]
    line += f" {sampler} --particles 1024"
    result = command.json(f"{line} --seed 1")
    assert abs(result["loglik"] - exact) < 4 * result["se"] < 1
    assert not result["loci"][0]["exact"] and result["loci"][0]["ess"] > 1
    assert command.json(f"{line} --seed 1") == result
    assert command.json(f"{line} --seed 2")["loglik"] != result["loglik"]


def test_loglik_of_an_alignment_is_that_of_its_table(command):
    command.text("spectra a.fasta --out s.csv")
    direct, stored = (command.json(f"loglik {name} --theta 2 --sampler exact") for name in ("a.fasta", "s.csv"))
    assert direct["loci"] == stored["loci"]


def test_scan(command):
    result = command.json("scan pairs.csv --theta 1:4:4 --sampler exact --out s.csv --plot s.svg")
    assert (result["best"]["theta"], result["best"]["loglik"]) == (2, pytest.approx(closed_form(2).sum()))
    surface = np.genfromtxt("s.csv", delimiter=",", names=True)
    assert surface["loglik"] == pytest.approx([closed_form(theta).sum() for theta in (1, 2, 3, 4)])
    assert Path("s.svg").exists()


def test_scan_of_three_axes_agrees_with_loglik(command):
    best = command.json("scan t.csv --theta 1,2 --growth 0:2:3 --beta -1.5:10:4 --sampler exact")["best"]
    point = "--theta {theta} --growth {growth} --beta {beta}".format(**best)
    assert best["loglik"] == pytest.approx(command.json(f"loglik t.csv {point} --sampler exact")["loglik"])


@pytest.mark.parametrize("method", ["gradient", "de"])
def test_fit(command, method):
    result = command.json(f"fit pairs.csv --free theta --method {method} --sampler exact")
    top = closed_form(2).sum()
    ends = [optimize.brentq(lambda theta: closed_form(theta).sum() - top + 1.9207, 2, far) for far in (0.1, 50)]
    assert result["estimates"] == {"theta": pytest.approx(2, rel=0.02)}
    assert result["intervals"] == {"theta": pytest.approx(ends, rel=0.03)}
    assert (result["loglik"], result["se"]) == (pytest.approx(top, abs=0.01), 0)


def test_fit_says_what_the_data_cannot_identify(command):
    result = command.json("fit pairs.csv --growth 0 --sampler exact")  # two leaves have one tree shape
    assert result["unidentified"] == ["beta"]
    assert result["intervals"]["beta"][1] is None
    assert result["warnings"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("loglik t.csv --theta 1 --particles 0", "particles"),
        ("loglik t.csv --theta 1 --error -1", "error must"),
        ("loglik t.csv --theta 1 --seed -1", "seed"),
        ("loglik large.csv --theta 1 --sampler exact", "huge"),
        ("scan large.csv --theta 1,2 --sampler exact --out s.csv", "huge"),
        ("fit t.csv --free theta,size", "size"),
        ("fit t.csv --free growth", "theta"),
        ("fit t.csv --bounds size=1:2", "size"),
        ("fit t.csv --bounds theta=5:1", "theta"),
        ("fit t.csv --bounds beta=-3:1", "beta"),
    ],
)
def test_the_library_s_refusals(command, line, cause):
    Path("large.csv").write_text(f"locus,n,{','.join(f'S{j}' for j in range(1, 60))}\nhuge,60{',3' * 59}\n")
    assert cause in command.refusal(line)
