"""Data and samples are paired by name wherever both have one."""

import json
from dataclasses import replace

import numpy as np
import pytest

from jaxsfs import InputError, abc
from jaxsfs.abc.analysis import archive
from jaxsfs.abc.analysis.observations import Columns
from jaxsfs.cli.main import main
from jaxsfs.io.diyabc.results import format_observed
from jaxsfs.models.scenarios.names import pair_samples
from tests.reference.stand_in_tables import store_stand_in

ROWS = {"north": ["1 0 2 1", "0 0 1 1"], "south": ["1 1 0 2", "2 1 0 2"], "east": ["0 1 1 0", "0 2 1 0"]}
PROJECT = """
[data]
file = "data.snp"
[priors]
t = "uniform(10, 1000)"
[[scenario]]
sizes = { north = 100, south = 200, east = 300 }
events = "0 sample north\\n0 sample south\\n0 sample east\\nt merge north south\\nt merge north east"
"""
ROTATED = ["south", "east", "north"]


def write(folder, order=tuple(ROWS), labels=None, text=PROJECT):
    folder.mkdir()
    pairs = zip(order, labels or order, strict=True)
    rows = [f"{name}{i} F {label} {row}" for name, label in pairs for i, row in enumerate(ROWS[name])]
    (folder / "data.snp").write_text("\n".join(["IND SEX POP A A A A", *rows]))
    (folder / "project.toml").write_text(text)
    return folder


@pytest.mark.parametrize(
    ("places", "labels", "paired"),
    [
        ("a b c", "C A b", [2, 0, 1]),
        ("North_Island b", "b north-island", [1, 0]),
        ("pop1 pop2", "pop2 pop1", [1, 0]),
        ("a b", "P1 a", [1, 0]),
        ("1 2", "b a", [0, 1]),
        ("1 2", "2 1", [0, 1]),
        ("b a", "POP1 POP2", [0, 1]),
        ("pop1 pop2", "pop0 pop1", [0, 1]),
        ("lake lake", "modern ancient", [0, 1]),
        ("west east west", "east west west_old", [1, 0, 2]),
        ("west east west east", "east1990 west1990 east1900 west1900", [1, 0, 3, 2]),
        ("a b", "x y", None),
        ("a b", "a y", None),
        ("lake", "pond", None),
        ("west east west", "west east east_old", None),
        ("west east west east", "a b c d", None),
    ],
)
def test_pairing(places, labels, paired):
    assert pair_samples(places.split(), labels.split()) == paired


def test_names_that_match_nothing_are_refused_with_both_sets(tmp_path, capsys):
    assert main(["abc", "observe", str(write(tmp_path / "p", labels=["nord", "sud", "est"]))]) == 2
    assert "samples north, south, east, but the data's samples are nord, sud, est" in capsys.readouterr().err


def test_demes_and_other_markers_are_held_to_their_names(tmp_path):
    (path := tmp_path / "m.yaml").write_text(
        "time_units: generations\ndemes: [{name: lake, epochs: [{start_size: 500}]}]"
    )
    model = abc.ScenarioModel(abc.scenario_from_demes(path), mutation=abc.Stepwise(1e-4))
    abc.Project(model, abc.Markers.of_design([2], [abc.Loci(1, motif=2)]))
    with pytest.raises(InputError, match="samples lake, but the data's samples are pond"):
        abc.Project(model, abc.Markers.of_design({"pond": 2}, [abc.Loci(1, motif=2)]))


@pytest.fixture
def estimator(tmp_path):
    project = abc.load_project(write(tmp_path / "own"))
    store_stand_in(project, tmp_path / "run")
    return abc.Study(project, tmp_path / "run", progress=False).estimator(method="rejection")


def test_a_trained_method_puts_other_data_in_its_order(estimator, tmp_path):
    own, other = abc.load_project(tmp_path / "own"), abc.load_project(write(tmp_path / "other", ROTATED))
    numbered = abc.load_project(write(tmp_path / "numbered", labels=["1", "2", "3"]))
    for data in (other, other.snps, own.with_data(other.snps), numbered, numbered.snps):
        assert estimator.columns.point(data) == pytest.approx(estimator.columns.point(own))
    foreign = replace(own.snps, design=replace(own.design, labels=("x", "y", "z")))
    with pytest.raises(InputError, match="are x, y, z, but the analysis is for north, south, east"):
        estimator(foreign)
    # Numbered data are known by the names of their populations.
    columns = replace(estimator.columns, samples=numbered.sample_names)
    assert columns.point(other.snps) == pytest.approx(columns.point(own))


def test_other_markers_are_put_in_order_too(tmp_path):
    blocks = {"a": "1 , 100102\n2 , 102104\n", "b": "3 , 100100\n4 , 100100\n", "c": "5 , 106108\n6 , 106106\n"}
    markers = {}
    for order in ("abc", "bca"):
        (tmp_path / order).write_text("title\nms\n" + "".join(f"POP {name}\n{blocks[name]}" for name in order))
        markers[order] = abc.read_markers(abc.Group(tmp_path / order, motif=2))
    observed = abc.observe(markers["abc"])
    columns = Columns(list(observed), list(observed), None, {}, list("abc"))
    assert columns.point(markers["bca"]).tolist() == list(observed.values())


def test_statistics_in_another_order_are_refused(estimator, tmp_path):
    table = 'statistics = "s.txt"\nindividuals = { south = 2, east = 2, north = 2 }\nloci = 4'
    folder = write(tmp_path / "other", text=PROJECT.replace('file = "data.snp"', table))
    (folder / "s.txt").write_text(format_observed(abc.observe(tmp_path / "own")))
    with pytest.raises(InputError, match="statistics are for south, east, north"):
        estimator(*abc.read_observations(folder))


@pytest.mark.parametrize("version", [1, 2])
def test_the_command_matches_data_and_stored_methods(version, estimator, tmp_path, capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT", version)
        for added in ("samples", "least_minor") * (version == 1):
            del vars(estimator.columns)[added]
        abc.save_trained(estimator, tmp_path / "m.npz")
    other = str(write(tmp_path / "other", ROTATED))
    project = other if version == 2 else str(tmp_path / "own")
    line = ["abc", "estimate", project, "--out", str(tmp_path / "run"), "--load", str(tmp_path / "m.npz"), "--json"]
    assert main([*line, "--data", other]) == 0
    result, own = json.loads(capsys.readouterr().out), estimator(abc.load_project(tmp_path / "own"))["t"].mean
    assert np.allclose([result["targets"]["t"]["mean"], result["data"][0]["targets"]["t"]["mean"]], own)
