"""Runs that are killed, and outputs that cannot be written."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest

import jaxsfs
from jaxsfs import InputError, abc
from jaxsfs._runtime.files import write_text
from jaxsfs.abc import simulation
from jaxsfs.abc.tables import manifest
from jaxsfs.abc.tables.store import Chunk
from jaxsfs.workflows import abc as workflow
from tests.reference.projects import write_project


class Stop(BaseException):
    """Like a kill, which no handler turns into a message."""


@pytest.fixture
def simulator(monkeypatch):
    """Blank records in chunks of 4,096, until ``chunks_left`` is 0. ``run_abc`` stops once it has its table."""
    write_project(Path("p"))
    state = {"chunks_left": 100}

    def run(self, spans, progress):
        for start, stop, _ in spans:
            if not state["chunks_left"]:
                raise Stop
            state["chunks_left"] -= 1
            widths = len(self.model.parameters), len(self.sources.names)
            yield Chunk(np.ones(stop - start, np.int32), *(np.zeros((stop - start, width)) for width in widths))

    def study(project, table, **_):
        raise Stop(len(table))

    monkeypatch.setattr(simulation._Simulation, "run", run)
    monkeypatch.setattr(manifest, "chunk_size", lambda _: 4096)
    monkeypatch.setattr(workflow, "Study", study)
    return state


def records_analysed(**options):
    with pytest.raises(Stop) as stopped:
        jaxsfs.run_abc("p", "run", **options)
    return stopped.value.args[0] if stopped.value.args else None


@pytest.mark.parametrize(("asked", "planned"), [(None, 10_000), (15_000, 15_000)])
def test_a_killed_run_finishes_the_table_that_it_planned(simulator, asked, planned):
    simulator["chunks_left"] = 1
    assert records_analysed(records=asked) is None
    assert f"first 4,096 of {planned:,} records" in abc.open_table("run").notes[0]
    simulator["chunks_left"] = 100
    assert records_analysed() == planned
    assert not abc.open_table("run").notes and not list(Path("run/table").glob("shard*"))


def test_a_killed_growth_is_finished_unless_fewer_records_are_asked_for(simulator):
    abc.simulate("p", 100, "run")
    for asked, analysed in [(None, 20_000), (30_000, 30_000)]:
        simulator["chunks_left"] = 1
        with pytest.raises(Stop):
            abc.simulate("p", analysed if asked is None else 1_000_000, "run")
        simulator["chunks_left"] = 100
        assert records_analysed(records=asked) == analysed == records_analysed()


def test_a_killed_repair_keeps_the_size(simulator):
    abc.simulate("p", 5000, "run")
    max(Path("run/table").glob("0*.npz")).write_bytes(b"torn")
    simulator["chunks_left"] = 0
    assert records_analysed() is None
    simulator["chunks_left"] = 100
    assert records_analysed() == 5000


@pytest.fixture
def locked(simulator, monkeypatch):
    """A run's folder on a read-only disk, whose permissions look fine. Reaching any work fails the test."""
    for run in ("locked", "shard"):
        abc.simulate("p", 40, run)
    abc.export_table("p", "shard", "rf")
    real, folder = os.open, Path("locked").resolve()

    def refuse(path, flags, *rest, **options):
        if flags & (os.O_WRONLY | os.O_RDWR) and Path(path).resolve().is_relative_to(folder):
            raise OSError(errno.EROFS, "Read-only file system")
        return real(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", refuse)
    for name in (
        "abc.simulation.new_manifest",
        "abc.tables.exchange.new_manifest",
        "abc.tables.merging._sound_copies",
        "abc.analysis.study.Evidence",
        "abc.tables.table.Table.chunks",
    ):
        monkeypatch.setattr(f"jaxsfs.{name}", lambda *_, name=name: pytest.fail(f"{name} was reached"))


def test_every_command_refuses_a_read_only_disk_before_any_work(locked, command):
    for line in [
        "abc run p --out locked",
        "abc run p --out locked/new/run",
        "abc simulate p --records 50 --out locked",
        "abc simulate p --records 50 --out locked/new",
        "abc check p --out locked",
        "abc choose p --out locked",
        "abc estimate p --scenario 1 --out locked",
        "abc merge p shard --out locked",
        "abc import p --from rf --out locked/new",
        "abc export p --out shard --to locked",
        "abc dataset p --out locked/d.snp",
        "fit t.csv --report locked/fit.html",
        "scan t.csv --theta 1,2 --out locked/scan.csv",
    ]:
        assert "cannot write locked" in (message := command.refusal(line)) and "Read-only" in message, line


def test_python_refuses_it_too(locked):
    with pytest.raises(InputError, match="Read-only"):
        jaxsfs.scan_shard(None, "1/2", "locked/part.npz", theta=[1, 2])
    with pytest.raises(InputError, match="Read-only"):
        jaxsfs.write_report(None, "locked/fit.html")


def test_a_folder_that_cannot_be_made_is_refused_before_any_work(locked):
    Path("broken").symlink_to("nowhere")
    for out, cause in [("t.csv/run", "t.csv is not a folder"), ("broken", "not a folder"), ("x" * 300, "too long")]:
        with pytest.raises(InputError, match=cause):
            jaxsfs.run_abc("p", out)


def test_python_does_not_replace_a_pipe():
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="not a regular file"):
        write_text("pipe", "", overwrite=True)
