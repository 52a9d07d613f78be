import errno
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxsfs import InputError, abc
from jaxsfs.abc.tables import manifest
from jaxsfs.abc.tables.store import FORMAT
from tests.reference.projects import GENOTYPES, HEADER, write_project

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def project(tmp_path):
    return write_project(tmp_path / "project")


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(manifest, "_CHUNK_CELLS", 2000)


def simulate(*arguments, **options):
    return abc.simulate(*arguments, progress=False, **options)


def assert_same(table, other, records=None):
    for column in ("scenarios", "parameters", "statistics"):
        np.testing.assert_array_equal(getattr(table, column), getattr(other, column)[:records])


def test_records_depend_only_on_the_seed_and_their_index(project, tmp_path, monkeypatch):
    whole = simulate(project, 700, seed=3)
    monkeypatch.setattr(manifest, "_CHUNK_CELLS", 2000)
    for records in (1, 70, 333, 50):
        grown = simulate(project, records, tmp_path / "run", seed=3 if records == 1 else None)
    assert len(grown) == 333 and len(list((tmp_path / "run" / "table").glob("*.npz"))) == 6
    assert_same(grown, whole, 333)
    with jax.enable_x64(True):
        assert_same(simulate(project, 20, seed=3), whole, 20)
    assert not np.array_equal(simulate(project, 700, seed=4).statistics, whole.statistics)


def test_numpy_and_pandas_read_the_table(project, tmp_path, small_chunks):
    table = simulate(project, 100, tmp_path / "run")
    files = sorted((tmp_path / "run" / "table").glob("[0-9]*.npz"))
    np.testing.assert_array_equal(np.concatenate([np.load(file)["statistics"] for file in files]), table.statistics)
    frame = table.to_frame()
    assert list(frame) == ["scenario", *table.parameter_names, *abc.observe(project)]
    assert (frame["db"].isna() == (frame["scenario"] == 1)).all()


@pytest.mark.parametrize(
    ("header", "data", "options", "message"),
    [
        (HEADER.replace("UN[1,20", "UN[1,21"), GENOTYPES, {}, "change in the priors"),
        (HEADER.replace("N2 N1", "N1 N2"), GENOTYPES, {}, "change in the scenarios"),
        (HEADER, GENOTYPES.replace("1.5NF", "1NF"), {}, "change in the sex ratio"),
        (HEADER, GENOTYPES.replace("0.15", "0.16"), {}, "change in MAF"),
        (HEADER, GENOTYPES.replace("north 1 0 2", "north 1 0 1"), {}, "change in the data"),
        (HEADER, GENOTYPES, {"classic": True}, "has length-weighted SNPs"),
        (HEADER, GENOTYPES, {"seed": 1}, "has seed 0"),
    ],
)
def test_a_table_that_no_longer_matches_is_refused(header, data, options, message, project, tmp_path):
    simulate(project, 10, tmp_path / "run")
    write_project(project, header, data)
    with pytest.raises(InputError, match=message):
        simulate(project, 5, tmp_path / "run", **options)


def test_damaged_and_lost_chunks_are_reported_then_replaced(project, tmp_path, small_chunks):
    simulate(project, 300, tmp_path / "run")
    files = sorted((tmp_path / "run" / "table").glob("*.npz"))
    files[1].write_bytes(files[1].read_bytes()[:-200])
    files[3].unlink()
    with pytest.raises(InputError, match="damaged"):
        abc.open_table(tmp_path / "run").statistics  # noqa: B018
    repaired = simulate(project, 1, tmp_path / "run")
    assert "Records 65 to 128 were damaged" in repaired.notes[0]
    assert_same(repaired, simulate(project, 300))


def test_a_full_disk_loses_one_chunk(project, tmp_path, small_chunks, monkeypatch):
    save = np.savez

    def fill_up(path, **arrays):
        save(path, **arrays)
        if len(list(path.parent.glob("0*.npz"))) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(np, "savez", fill_up)
        simulate(project, 300, tmp_path / "run")
    assert len(abc.open_table(tmp_path / "run")) == 128
    assert len([path for path in (tmp_path / "run" / "table").iterdir() if not path.name.startswith("shard-")]) == 3
    assert_same(simulate(project, 300, tmp_path / "run"), simulate(project, 300))


@pytest.mark.thorough
def test_runs_that_overlap_and_are_killed_leave_the_same_table(project, tmp_path, small_chunks):
    run = tmp_path / "run"
    simulate(project, 1, run)
    command = [sys.executable, "-m", "jaxsfs", "abc", "simulate", project, "--out", run, "--quiet", "--records"]
    endless, finite = (subprocess.Popen([*command, n], stdout=subprocess.DEVNULL) for n in ("1000000", "1000"))
    try:
        assert finite.wait() == 0
        while len(abc.open_table(run)) < 1500 and endless.poll() is None:
            time.sleep(0.05)
    finally:
        endless.kill()
        endless.wait()
    records = len(abc.open_table(run)) + 100
    assert records >= 1600
    assert_same(simulate(project, records, run), simulate(project, records))


def test_an_exported_table_imports_unchanged(project, tmp_path):
    table = simulate(project, 50, tmp_path / "run")
    assert "t.1 as t_1" in abc.export_table(project, tmp_path / "run", tmp_path / "rf").notes[0]
    imported = abc.import_table(tmp_path / "rf", tmp_path / "back")
    assert_same(imported, table)
    np.testing.assert_allclose(imported.observed, table.observed, rtol=1e-15)
    assert_same(abc.import_table(project, tmp_path / "again", source=tmp_path / "rf" / "reftableRF.bin"), table)
    with pytest.raises(InputError, match="imported from DIYABC"):
        simulate(project, 60, tmp_path / "again")
    with pytest.raises(InputError, match="already exists"):
        abc.export_table(project, table, tmp_path / "rf")
    with pytest.raises(InputError, match="only read"):
        abc.export_table(project, table, project, overwrite=True)


def test_parameters_are_exported_by_first_appearance(project, tmp_path):
    table = simulate(project, 20, seed=1)
    abc.export_table(project, table, tmp_path / "rf")
    spaced = re.findall(r"\s-?\d\S*\s", (tmp_path / "rf" / "statobsRF.txt").read_text())  # as abcranger reads it
    assert list(map(float, spaced)) == pytest.approx(table.observed, rel=1e-15)
    words = np.fromfile(tmp_path / "rf" / "reftableRF.bin", "<i4")
    assert words[:7].tolist() == [20, 2, *np.bincount(table.scenarios)[1:], 3, 4, len(table.statistic_names)]
    start, orders = 7, {1: [0, 3, 1], 2: [3, 0, 1, 2]}
    for scenario, parameters, statistics in zip(table.scenarios, table.parameters, table.statistics, strict=True):
        expected = [*parameters[orders[scenario]], *statistics]
        assert words[start] == scenario and words[start + 1 :][: len(expected)].view("<f4").tolist() == expected
        start += 1 + len(expected)


def test_imports_that_do_not_fit_are_refused_and_short_ones_reported(project, tmp_path):
    abc.export_table(project, simulate(project, 50), tmp_path / "rf")
    (tmp_path / "rf" / "headerRF.txt").unlink()
    changes = [
        (HEADER.replace("UN[2,2", "UN[2,3"), GENOTYPES, "another header"),
        (HEADER.replace("UN[1,20", "UN[1,5"), GENOTYPES, "outside UN"),
        (HEADER, GENOTYPES.replace("north 1 0 2", "north 1 0 1"), "not computed from the project's data"),
    ]
    for header, data, message in changes:
        with pytest.raises(InputError, match=message):
            abc.import_table(write_project(tmp_path / "other", header, data), tmp_path / "run", source=tmp_path / "rf")
        assert not list((tmp_path / "run").glob("*"))
    binary = tmp_path / "rf" / "reftableRF.bin"
    binary.write_bytes(binary.read_bytes()[:-10])
    assert "after 49 of its 50" in abc.import_table(project, tmp_path / "run", source=binary).notes[0]


def test_a_table_stored_in_format_1_opens_and_grows(project, tmp_path):
    shutil.copytree(STORED / "format-1", tmp_path / "run")
    before = abc.open_table(tmp_path / "run", project)
    assert before.statistics.shape == (10, 16) and before.parameters[:, 0].min() >= 100
    assert_same(before, simulate(project, 20, tmp_path / "run").head(10))
    path = tmp_path / "run" / "table" / "table.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": FORMAT + 1}))
    with pytest.raises(InputError, match="not in table format 1"):
        abc.open_table(tmp_path / "run")
