import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import jaxsfs

PACKAGE = Path(jaxsfs.__file__).parent
LAYERS = {
    "_runtime": 0,
    "data": 1,
    "models": 1,
    "io": 2,
    "smc": 2,
    "search": 2,
    "simulation": 2,
    "stats": 2,
    "forests": 2,
    "likelihood": 3,
    "inference": 4,
    "abc": 4,
    "core": 5,
    "report": 5,
    "workflows": 6,
    "web": 7,
    "__init__": 7,  # the public names
    "cli": 8,
    "__main__": 9,
}


def imported_parts(path):
    """The top-level parts of the package that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for package, part, *_ in (f"{name}.__init__".split(".") for name in names):
            if package == "jaxsfs":
                yield part if part in LAYERS else "__init__"


def test_imports_point_only_to_lower_layers():
    homes = {path: Path(path.relative_to(PACKAGE).parts[0]).stem for path in PACKAGE.rglob("*.py")}
    assert set(homes.values()) == set(LAYERS)
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path, home in homes.items()
        for part in imported_parts(path)
        if part != home and LAYERS[part] >= LAYERS[home]
    ]
    assert not wrong


def test_the_package_and_the_benchmarks_parse_as_python_3_12():
    """GPU images ship it, and ``benchmarks.device`` must run there."""
    for path in [*PACKAGE.rglob("*.py"), *(Path(__file__).parents[1] / "benchmarks").glob("*.py")]:
        ast.parse(path.read_text(encoding="utf-8"), path, feature_version=(3, 12))
    with pytest.raises(SyntaxError):
        ast.parse("try: pass\nexcept OSError, ValueError: pass", feature_version=(3, 12))


def test_importing_changes_no_global_setting():
    script = """
import importlib, os, pkgutil
import jax

settings, environment = dict(jax.config.values), dict(os.environ)
import jaxsfs
for module in pkgutil.walk_packages(jaxsfs.__path__, "jaxsfs."):
    importlib.import_module(module.name)

changed = [name for name, value in settings.items() if jax.config.values[name] != value]
changed += [name for name, value in os.environ.items() if environment.get(name) != value]
assert not changed, changed
jax.config.update("jax_num_cpu_devices", 3)  # refused if an import has started the backend
"""
    # Earlier tests may have imported scikit-learn, whose variables the child would inherit.
    clean = {name: value for name, value in os.environ.items() if not name.startswith("KMP_")}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=clean)
    assert done.returncode == 0, done.stderr
