"""The Python in the manual and the notebook runs as written."""

import json
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def code_of(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code")
    return "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))


@pytest.mark.parametrize(
    ("page", "theta", "growth"),
    [
        ("README.md", 20, 2),
        ("docs/python.md", 5, 1),
        pytest.param("docs/inference.md", 3, 2, marks=pytest.mark.thorough),
        ("notebooks/quickstart.ipynb", 20, 2),
    ],
)
def test_examples_recover_their_truth(page, theta, growth, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    Path("example.py").write_text(code_of(ROOT / page), encoding="utf-8")
    intervals = runpy.run_path("example.py")["result"].intervals
    assert intervals["theta"][0] < theta < intervals["theta"][1]
    assert intervals["growth"][0] < growth < intervals["growth"][1]


@pytest.mark.thorough
def test_the_bottleneck_example_recovers_its_truth(tmp_path):
    (tmp_path / "example.py").write_text(code_of(ROOT / "docs/models.md"), encoding="utf-8")
    low, high = runpy.run_path(str(tmp_path / "example.py"))["result"].intervals["bottleneck_size"]
    assert low < 0.05 < high < 1


def test_the_analysis_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    Path("example.py").write_text(code_of(ROOT / "docs/analysis.md"), encoding="utf-8")
    found = runpy.run_path("example.py")
    assert found["choice"].scenario == 3 and found["estimates"]["r"].q05 < 0.3 < found["estimates"]["r"].q95


@pytest.mark.parametrize(("page", "shape"), [("docs/tables.md", (2000, 16)), ("docs/markers.md", (500, 16))])
def test_the_table_examples_run(page, shape, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text(code_of(ROOT / page), encoding="utf-8")
    assert runpy.run_path("example.py")["table"].statistics.shape == shape
