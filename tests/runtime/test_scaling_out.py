"""One seed gives one result on one device, on four, on a Dask cluster and from shards."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from distributed import Client, LocalCluster

import jaxsfs
from jaxsfs import InputError, abc
from jaxsfs._runtime import backend
from jaxsfs._runtime.shards import Shard
from jaxsfs.abc.tables import manifest
from jaxsfs.abc.tables.store import Store
from jaxsfs.cli.main import execute, parse
from jaxsfs.inference.scanning import shards as scan_shards
from jaxsfs.likelihood.grid import Grid
from jaxsfs.likelihood.precision import Precision
from jaxsfs.likelihood.shapes import Shape
from tests.reference.peers import msprime_counts

EVENTS = "0 sample 1\n0 sample 2\n30 pulse 1 2 0.2\n300 merge 1 2"  # as in cli/test_abc_markers.py
MODEL = abc.ScenarioModel(abc.Scenario("N N", EVENTS), {"N": "UN[100,1000]"}, mutation=abc.Stepwise("UN[1e-4,1e-3]"))
PROJECT_FILE = """
data = { individuals = [5, 5] }
priors = { N = "UN[100,1000]" }
microsatellites = [{ loci = 40, motif = 2, rate = "UN[1e-4,1e-3]" }]
scenario = [{ sizes = "N N", events = "0 sample 1\\n0 sample 2\\n30 pulse 1 2 0.2\\n300 merge 1 2" }]
"""
PROJECT = abc.Project(MODEL, abc.Markers.of_design([5, 5], [abc.Loci(40, motif=2)]))
SPECTRA = jaxsfs.Spectra.from_counts(msprime_counts(4, 12, 3, 0))
GRID = {"theta": [1, 2, 3, 5, 40], "growth": [0, 1], "sampler": "paper", "error": 0.3, "seed": 5}
RECORDS = 2000
STORED = Path(__file__).parents[1] / "abc" / "stored"


@cache
def table():
    return abc.simulate(PROJECT, RECORDS, progress=False).statistics


@cache
def surface(sampler="paper"):
    found = jaxsfs.scan(SPECTRA, **GRID | {"sampler": sampler})
    return np.array([found.loglik, found.se])


def assert_same_surface(found, sampler="paper"):
    assert np.allclose([found.loglik, found.se], surface(sampler), rtol=1e-9, atol=1e-9)


def command(*words):
    return execute(parse(list(map(str, words))))


@pytest.fixture(scope="module")
def client():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def wait_for_chunks(run, count):
    while len(list(Path(run).glob("table/0*.npz"))) < count:
        time.sleep(0.01)


def few_records():
    return abc.simulate(PROJECT, 600, progress=False).statistics


def test_four_devices_each_work_and_results_keep_their_order():
    script = """
import jax
jax.config.update("jax_num_cpu_devices", 4)
from jaxsfs._runtime.devices import stream_on_devices
results = list(stream_on_devices(jax.jit(lambda x: x + 1), range(8)))
assert len({result.device for result in results}) == 4 and list(map(int, results)) == list(range(1, 9))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.thorough
@pytest.mark.parametrize("job", [few_records, surface])
def test_four_devices_give_the_results_of_one(job, tmp_path):
    script = f"""
import jax, numpy as np
jax.config.update("jax_num_cpu_devices", 4)
from tests.runtime.test_scaling_out import {job.__name__} as job
np.save({str(tmp_path / "found.npy")!r}, job())
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
    assert np.allclose(np.load(tmp_path / "found.npy"), job(), rtol=1e-9, atol=1e-9)


@pytest.mark.thorough
def test_a_cluster_gives_the_same_table(client):
    here = table()  # first, so that the workers find the code compiled
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    with jaxsfs.cluster(client):
        assert np.array_equal(abc.simulate(PROJECT, RECORDS, progress=False).statistics, here)
    assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before


@pytest.mark.thorough
def test_a_cluster_gives_the_same_scan_fit_and_bootstrap(client):
    def analyse():
        fit = jaxsfs.fit(SPECTRA, free="theta", sampler="paper", particles=1024)
        spread = jaxsfs.bootstrap(jaxsfs.fit(jaxsfs.Unlinked.pooling(SPECTRA), free="theta"), 20, kind="parametric")
        return [fit.loglik, *fit.intervals["theta"], *spread.replicates["theta"]]

    here, _ = analyse(), surface("paper")  # first, so that the workers find the code compiled
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    with jaxsfs.cluster(client):
        assert_same_surface(jaxsfs.scan(SPECTRA, **GRID))
        assert np.allclose(analyse(), here, rtol=1e-9)
    assert all(
        count > before[name] for name, count in client.run(lambda dask_worker: dask_worker.state.executed_count).items()
    )


@pytest.mark.thorough
def test_killing_a_worker_loses_nothing_and_a_killed_client_resumes(client, tmp_path):
    (project := tmp_path / "project.toml").write_text(PROJECT_FILE)
    words = [
        "abc",
        "simulate",
        project,
        "--quiet",
        "--out",
        run := tmp_path / "run",
        "--scheduler",
        client.scheduler.address,
    ]
    Store.claim(run, manifest.new_manifest(abc.load_project(project), manifest.CLASSIC, 0) | {"chunk": 512})
    with subprocess.Popen([sys.executable, "-m", "jaxsfs", *words, "--records", "10000000"]) as first:
        wait_for_chunks(run, 2)
        first.kill()
    kept = {path: path.stat().st_mtime_ns for path in run.glob("table/0*.npz")}
    records, victim = len(abc.open_table(run)) + 16 * 512, min(client.run(os.getpid).values())
    killer = Thread(target=lambda: (wait_for_chunks(run, len(kept) + 1), os.kill(victim, signal.SIGKILL)))
    killer.start()
    assert command(*words, "--records", records).fields["records"] == records
    killer.join()
    assert victim not in client.run(os.getpid).values() and kept == {path: path.stat().st_mtime_ns for path in kept}
    assert np.array_equal(abc.open_table(run).statistics, abc.simulate(PROJECT, records, progress=False).statistics)


def test_shards_of_a_table_merge_and_gaps_and_duplicates_are_found(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "_LARGEST_CHUNK", 256)
    folders = [tmp_path / name for name in "abc"]
    for number, folder in enumerate(folders, 1):
        abc.simulate(PROJECT, 2000, folder, shard=f"{number}/3", progress=False)
    assert "Only the first 256 of 2,000 records" in abc.open_table(folders[0]).notes[0]
    with pytest.raises(InputError, match=r"720 of 2,000 records are missing or damaged; run shards 2 of 3 again"):
        abc.merge_tables(PROJECT, folders[::2], tmp_path / "run")
    assert not (tmp_path / "run").exists()
    merged = abc.merge_tables(
        PROJECT, [*folders, copy := shutil.copytree(folders[2], tmp_path / "copy")], tmp_path / "run"
    )
    assert np.array_equal(merged.statistics, table()[:2000]) and "512 records were in two shards" in merged.notes[0]
    shutil.copy(folders[0] / "table/000000000-000000256.npz", copy / "table/000000512-000000768.npz")
    with pytest.raises(InputError, match=r"records 513 to 768 are in both .* and differ"):
        abc.merge_tables(PROJECT, [*folders, copy], tmp_path / "other")
    abc.simulate(PROJECT, 2000, tmp_path / "seeded", shard="2/3", seed=1, progress=False)
    with pytest.raises(InputError, match="have different seeds"):
        abc.merge_tables(PROJECT, [folders[0], tmp_path / "seeded"], tmp_path / "other")
    for number in (2, 3):  # shards may also share one folder
        abc.simulate(PROJECT, 2000, folders[0], shard=(number, 3), progress=False)
    assert np.array_equal(abc.merge_tables(PROJECT, [], folders[0]).statistics, merged.statistics)


def test_a_chunk_lost_between_the_check_and_the_copy_is_reported(tmp_path, monkeypatch):
    abc.simulate(PROJECT, 10, tmp_path / "a", shard="1/1", progress=False)
    claim = Store.claim

    def lose_and_claim(*arguments):
        (tmp_path / "a/table/000000000-000000010.npz").write_text("")
        return claim(*arguments)

    monkeypatch.setattr(Store, "claim", lose_and_claim)
    with pytest.raises(InputError, match=r"010\.npz is damaged or gone"):
        abc.merge_tables(PROJECT, [tmp_path / "a"], tmp_path / "run")


@pytest.mark.parametrize(
    "sampler", ["exact", *(pytest.param(name, marks=pytest.mark.thorough) for name in ("filter", "paper"))]
)
def test_shards_of_a_scan_merge_and_gaps_and_duplicates_are_found(sampler, tmp_path):
    options, paths = GRID | {"sampler": sampler}, [tmp_path / f"{number}.npz" for number in (1, 2, 3)]
    for number, path in enumerate(paths, 1):
        jaxsfs.scan_shard(SPECTRA, (number, 3), path, **options)
    assert_same_surface(jaxsfs.scan(SPECTRA, **options, shards=paths), sampler)
    for given, changes, message in [
        (paths[1:], {}, "shards 1 of 3 are missing"),
        ([*paths, paths[1]], {}, "shards 2 of 3 are given more than once"),
        (paths, {"seed": 6}, "1.npz is a shard of another scan"),
    ]:
        with pytest.raises(InputError, match=message):
            jaxsfs.scan(SPECTRA, **options | changes, shards=given)


def test_shards_of_histories_that_differ_only_in_their_function_do_not_merge(tmp_path):
    models = [jaxsfs.Model(1, history=jaxsfs.Intensity(lambda t, a, k=k: k * a * t, a=1)) for k in (1, 2)]
    precision, paths = Precision(None, None, None, 0, False), [tmp_path / "1.npz", tmp_path / "2.npz"]
    slow, fast = (scan_shards.Setting(SPECTRA, model, precision, Grid.of(model), []) for model in models)
    for number, (path, setting) in enumerate(zip(paths, (slow, fast), strict=True), 1):
        scan_shards.write_part(path, Shard(number, 2), setting, np.zeros(3), overwrite=False)
    assert slow.fingerprint("1", slow.spans) == fast.fingerprint("1", fast.spans)
    with pytest.raises(InputError, match=r"2\.npz is a shard of another scan"):
        scan_shards.Parts(paths).total(slow, lambda _: True)


@pytest.mark.parametrize("other_tiles", [False, True])
def test_shards_stored_in_format_1_merge(other_tiles, monkeypatch):
    if other_tiles:
        monkeypatch.setattr(scan_shards.Setting, "spans", np.array([[(0, 3), (0, 2), (0, 1)]]))
    spectra = jaxsfs.Spectra.from_counts([[4, 0, 1], [2, 1, 0], [0, 0, 0], [1, 3, 1]])
    paths, grid = sorted(STORED.glob("scan-1/*.npz")), {"theta": [1, 2, 3], "growth": [0, 1]}
    assert len(paths) == 2
    assert np.allclose(jaxsfs.scan(spectra, **grid, shards=paths).loglik, jaxsfs.scan(spectra, **grid).loglik, 1e-6)
    with pytest.raises(InputError, match="another scan"):
        jaxsfs.scan(spectra, **grid | {"theta": [1, 2, 3.1]}, shards=paths)


def test_the_command_shards_and_merges(tmp_path):
    jaxsfs.write_spectra(SPECTRA, loci := tmp_path / "loci.csv")
    scan, parts = ["scan", loci, "--theta", "1:5:5", "--quiet"], [tmp_path / "1.npz", tmp_path / "2.npz"]
    for number, part in enumerate(parts, 1):
        command(*scan, "--shard", f"{number}/2", "--out", part)
    assert command(*scan, "--merge", *parts).fields["best"] == pytest.approx(command(*scan).fields["best"])
    with pytest.raises(InputError, match="a shard's number must be a whole number from 1 to 2"):
        command(*scan, "--shard", "0/2", "--out", tmp_path / "0.npz")


def test_batches_follow_the_memory_of_an_accelerator(monkeypatch):
    found = []
    for gigabytes in (2, 64):
        monkeypatch.setattr(backend, "current", lambda own=gigabytes: backend.Backend(True, own << 30))
        found.append((backend.widening(), backend.lanes(Shape(128, 64, 256).bytes(timed=False), 10_000)))
    assert found[0][0] == 4 and found[1][0] == 64 and found[0][1] < found[1][1]


def test_only_the_backend_module_asks_which_device_is_in_use():
    package = Path(jaxsfs.__file__).parent
    asking = [
        path.name for path in package.rglob("*.py") if re.search(r"default_backend|\.accelerated", path.read_text())
    ]
    assert asking == ["backend.py"]
