"""From words to keywords, and from records to text and JSON, with the inference replaced by set answers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from jaxsfs import Fit, Loglik, Model
from jaxsfs.report.numbers import with_error
from tests.reference.surfaces import bowl

LOGLIK = Loglik(
    Model(2.0),
    loglik=-9.87654,
    se=0.0123,
    locus_loglik=np.array([-5.0, -3.0, -1.87654]),
    locus_se=np.array([0.0123, 0, 0]),
    locus_ess=np.array([321.5, np.inf, np.inf]),
    locus_particles=np.array([1000, 0, 0]),
    warnings=("Few particles.",),
)
FIT = Fit(
    Model(3.0, 0.0, -1.0),
    estimates={"theta": np.float64(3.0), "growth": 0.0},
    estimate_se={"theta": 0.02, "growth": 0.0},
    intervals={"theta": (1.5, 6.0), "growth": (0.0, np.inf)},
    loglik=-9.0,
    se=0.05,
    at_bound=("growth",),
    unidentified=("growth",),
    warnings=("The data do not bound growth.",),
)
RECORDS = {"loglik": LOGLIK, "scan": bowl(), "fit": FIT}
DEFAULTS = {"sampler": None, "particles": None, "error": None, "seed": 0, "progress": True}


@pytest.mark.parametrize(
    ("line", "keywords"),
    [
        ("loglik t.csv --theta 2", {"theta": 2, "growth": 0, "beta": 0}),
        (
            "loglik --beta -1 t.csv --theta 2 --growth 1 --sampler paper --particles 1e4 --seed 7 --quiet",
            {"theta": 2, "growth": 1, "beta": -1}
            | {"sampler": "paper", "particles": 10_000, "seed": 7, "progress": False},
        ),
        (
            "scan t.csv --theta 1:3:3 --growth 2,0.5 --beta -1.5:10:2 --error 0.1",
            {"theta": [1, 2, 3], "growth": [2, 0.5], "beta": [-1.5, 10], "error": 0.1, "shards": []},
        ),
        (
            "scan t.csv --theta 4:4:1 --beta -1e-1,-.5",
            {"theta": [4], "growth": [0], "beta": [-0.1, -0.5], "shards": []},
        ),
        ("fit t.csv", {"free": None, "bounds": None, "method": "gradient", "likelihood": "auto"}),
        (
            "fit t.csv --free theta,beta --beta=-1 --bounds beta=-1.5:3 --bounds theta=1:9 --method de",
            {"free": ["theta", "beta"], "beta": -1, "method": "de", "likelihood": "auto"}
            | {"bounds": {"beta": (-1.5, 3), "theta": (1, 9)}},
        ),
    ],
)
def test_words_become_keywords(command, answer, line, keywords):
    keywords = {"likelihood": "full" if line.startswith("loglik") else "auto", **keywords}
    name = line.split()[0]
    received = answer(name, RECORDS[name])
    command.text(line)
    assert received == DEFAULTS | keywords


def test_loglik(command, answer):
    answer("loglik", LOGLIK)
    result = command.json("loglik t.csv --theta 2")
    assert (result["loglik"], result["se"], result["warnings"]) == (-9.87654, 0.0123, ["Few particles."])
    assert result["loci"][:2] == [
        {"name": "a", "loglik": -5, "se": 0.0123, "ess": 321.5, "particles": 1000, "exact": False},
        {"name": "b", "loglik": -3, "se": 0, "ess": 1e9, "particles": 0, "exact": True},
    ]
    assert command.json("loglik t.csv --theta 2 --particles 1000")["loci"][1]["ess"] == 1000
    text = command.text("loglik t.csv --theta 2")
    assert "-9.877 ± 0.012" in text
    assert "Solved 2 loci exactly and sampled 1" in text
    assert text.endswith("Warning: Few particles.\n")


def test_numbers_that_json_lacks_are_null(command, answer):
    answer("loglik", replace(LOGLIK, loglik=-np.inf, se=np.nan))
    result = command.json("loglik t.csv --theta 2")
    assert result["loglik"] is result["se"] is None
    assert "-inf" in command.text("loglik t.csv --theta 2")


def test_scan(command, answer):
    answer("scan", bowl([10, 20, 30], [0, 2], warnings=["On the edge."]))
    result = command.json("scan t.csv --theta 10:30:3 --growth 0,2 --out s.csv --plot s.png")
    assert result["best"] == {"theta": 20, "growth": 2, "beta": 0, "loglik": -100, "se": 0.1}
    assert result["warnings"] == ["On the edge."]
    assert len(Path("s.csv").read_text().splitlines()) == 7
    assert Path("s.png").read_bytes().startswith(b"\x89PNG")
    assert "Best of 6 points: theta = 20, growth = 2, beta = 0" in command.text("scan t.csv --theta 1")


def test_fit(command, answer):
    answer("fit", FIT)
    result = command.json("fit t.csv --beta -1")
    assert result["estimates"] == {"theta": 3, "growth": 0}
    assert result["intervals"] == {"theta": [1.5, 6], "growth": [0, None]}
    assert (result["loglik"], result["se"], result["unidentified"]) == (-9, 0.05, ["growth"])
    lines = [" ".join(line.split()) for line in command.text("fit t.csv --beta -1").splitlines()]
    assert "theta 3.000 ± 0.020 1.5 to 6" in lines
    assert "growth 0 0 to unbounded at a bound, not identified" in lines
    assert "beta -1 fixed" in lines
    assert lines[-1] == "Warning: The data do not bound growth."


@pytest.mark.parametrize("line", ["spectra --force --out s.csv", "loglik --theta 1", "scan --theta 1", "fit"])
def test_every_command_reports_what_the_reader_did(command, answer, line):
    for name, record in RECORDS.items():
        answer(name, record)
    line += " a.fasta --window 2"
    result, text = command.json(line), command.text(line)
    assert result["dropped"] == {"missing": 1, "multi-allelic": 1}
    assert "Dropped 1 site: missing" in text
    assert result["notes"] and all(note in text for note in result["notes"])
    (failure,) = result["four_gamete_failures"]
    assert "four-gamete" in text and failure in text


def test_names_cannot_drive_the_terminal(command, answer):
    answer("loglik", LOGLIK)
    Path("odd.csv").write_text("locus,n,S1\nx\x1b[2J,2,1\nb,2,0\nc,2,0\n")
    assert r"x\x1b[2J" in command.text("loglik odd.csv --theta 1")
    assert command.json("loglik odd.csv --theta 1")["loci"][0]["name"] == "x\x1b[2J"


@pytest.mark.parametrize(
    ("error", "text"), [(0, "-1234.5678"), (25, "-1235 ± 25"), (1e-17, "-1234.56780000 ± 0.00000000")]
)
def test_digits_follow_the_error(error, text):
    assert with_error(-1234.5678, error) == text
