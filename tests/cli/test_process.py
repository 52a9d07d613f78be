"""What only a process of its own shows: imports, streams, exit status and the compile cache."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from jaxsfs.cli import cache


def run(line, *flags, stdout=subprocess.PIPE, **environment):
    words = [sys.executable, *flags, "-m", "jaxsfs", *line.split()]
    return subprocess.run(words, stdout=stdout, stderr=subprocess.PIPE, text=True, env=os.environ | environment)


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("--help", {"numpy"}),
        ("scan --help", {"numpy"}),
        ("spectra a.fasta --out s.csv", set()),
        ("loglik t.csv --theta 2 --growth 1 --sampler exact", set()),
        ("loglik t.csv --theta 2", set()),
    ],
)
def test_quick_commands_import_nothing_slow(line, unneeded):
    done = run(line, "-X", "importtime")
    assert done.returncode == 0, done.stderr[-500:]
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"jax", "matplotlib", *unneeded}


def test_progress_stays_off_standard_output_and_compiled_code_is_kept():
    done = run("simulate --n 5 --loci 3 --theta 1 --out s.csv --json")
    assert json.loads(done.stdout)["loci"] == 3
    assert any(Path(os.environ["XDG_CACHE_HOME"], "jaxsfs", "compiled").iterdir())


def test_bad_input_gives_status_2_and_no_traceback():
    done = run("loglik t.csv --theta 0 --json")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("line", ["--help", "spectra t.csv --out s.csv"])
def test_a_closed_pipe_is_silent(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(line, stdout=writer, PYTHONUNBUFFERED="")
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_an_ascii_terminal_is_enough():
    assert r"\xe9" in run("spectra t.csv --out é.csv", PYTHONIOENCODING="ascii").stdout


@pytest.fixture
def compiled():
    folder = Path(os.environ["XDG_CACHE_HOME"], "jaxsfs", "compiled")
    folder.mkdir(mode=0o700, parents=True)
    return folder


def test_a_cache_that_others_can_write_is_not_used(compiled):
    compiled.chmod(0o777)
    cache.enable_compile_cache()
    assert "JAX_COMPILATION_CACHE_DIR" not in os.environ


def test_the_cache_sheds_its_oldest_entries(compiled, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25)
    for time in range(4):
        (compiled / f"{time}-cache").write_bytes(bytes(10))
        os.utime(compiled / f"{time}-cache", (time, time))
    cache.enable_compile_cache()
    assert {path.name for path in compiled.iterdir()} == {"2-cache", "3-cache"}
