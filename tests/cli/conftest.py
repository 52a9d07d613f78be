import json
import os
from pathlib import Path

import pytest

import jaxsfs
from jaxsfs.cli.main import main

TABLE = "locus,n,S1,S2,S3,S4\na,5,4,0,1,0\nb,3,2,1,,\nc,4,0,0,0,\n"
# Against the outgroup: two columns that show all four gametes, a singleton, a gap and three alleles.
ALIGNMENT = ">out\nAAAAAA\n>w\nAACAAA\n>x\nACA-CA\n>y\nCAAAGA\n>z\nCCAAAA\n"


class Command:
    """The command, run in this process on a line of words."""

    def __init__(self, capture):
        self.capture = capture

    def text(self, line):
        status, (out, err) = main(line.split()), self.capture.readouterr()
        assert status == 0, err
        return out

    def json(self, line):
        return json.loads(self.text(f"{line} --json"), parse_constant=lambda word: pytest.fail(word))

    def refusal(self, line):
        before = self.files()
        status, (out, err) = main(line.split()), self.capture.readouterr()
        assert (status, out, err.count("\n")) == (2, "", 1), err
        assert self.files() == before
        return err

    @staticmethod
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Work in a folder with two small inputs, and keep the command's cache settings out of other tests."""
    environment = os.environ.copy()
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    os.environ["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    Path("t.csv").write_text(TABLE)
    Path("a.fasta").write_text(ALIGNMENT)
    yield
    os.environ.clear()
    os.environ.update(environment)


@pytest.fixture
def command(capfd):
    import jax  # noqa: F401  (it reads the environment once, and must not see this test's cache)

    return Command(capfd)


@pytest.fixture
def answer(monkeypatch):
    """Make a library function return a given record. The returned dict receives its keywords."""

    def install(name, record):
        received = {}

        def function(spectra, **keywords):
            received.update(keywords)
            return record

        monkeypatch.setitem(vars(jaxsfs), name, function)
        return received

    return install
