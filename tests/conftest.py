import gc
import os
import tempfile
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

# The files of a group share compiled code, so one worker runs them all. The longest start first, and the files that
# are not named here fill in at the end, each as a group of its own.
GROUPS = {
    "tables": "abc/test_study abc/test_table cli/test_abc cli/test_abc_analysis",
    "samplers": "likelihood/test_filter likelihood/test_batches likelihood/test_paths inference/test_loglik"
    " inference/test_scan inference/test_fit cli/test_inference",
    "genealogies": "inference/test_general_fit inference/test_particles likelihood/test_histories",
    "snps": "simulation/test_snps",
    "markers": "simulation/test_markers",
    "spectra": "simulation/test_spectra simulation/test_histories inference/test_genomes cli/test_studies",
    "clusters": "runtime/test_scaling_out cli/test_abc_markers",
    "examples": "test_docs test_notebooks",
    "migration": "simulation/test_migration",
    "bridge": "abc/test_bridge",
}


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED.is_dir():
        pytest.skip("the shared reference data are absent")
    return SHARED / "data"


@pytest.fixture
def accelerator(monkeypatch):
    """A function that makes the CPU batch its work as an accelerator of so much memory, or so many lanes, would."""
    import jax

    from jaxsfs._runtime import backend

    def pretend(memory=1 << 30, lanes=None):
        jax.clear_caches()
        monkeypatch.setattr(backend, "current", lambda: backend.Backend(True, memory))
        if lanes:
            monkeypatch.setattr(backend, "lanes", lambda *_: lanes)

    yield pretend
    jax.clear_caches()


def pytest_configure(config):
    """Let the test processes share what they compile, within one session."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads spin, on cores that other tests need
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    if "PYTEST_XDIST_WORKER" not in os.environ and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="jaxsfs-compiled-")
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run the slowest checks")


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    group_of = {f"tests/{name}.py": group for group, names in GROUPS.items() for name in names.split()}
    places = {file: place for place, file in enumerate(group_of)}
    items.sort(key=lambda item: places.get(item.nodeid.partition("::")[0], len(places)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of.get(item.nodeid.partition("::")[0], item.path.stem)))
        if item.get_closest_marker("thorough") and not config.getoption("--thorough"):
            item.add_marker(pytest.mark.skip(reason="needs --thorough"))


@pytest.fixture(scope="module", autouse=True)
def _settled():
    """Modules and traced code are millions of objects that never die, so the collector need not visit them again."""
    gc.collect(1)
    gc.freeze()
