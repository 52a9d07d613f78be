"""The notebooks run at their small size and find the truth, and their stored outputs are from a whole run."""

import ast
import json
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import jaxsfs

FOLDER = Path(__file__).parents[1] / "notebooks"
NAMES = sorted(path.stem for path in FOLDER.glob("*.ipynb"))
PUBLIC = {"jaxsfs": jaxsfs.__all__, "abc": jaxsfs.abc.__all__, "core": jaxsfs.core.__all__}


def code_cells(name):
    cells = json.loads((FOLDER / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def code_of(name):
    """Without IPython's magics."""
    return re.sub(r"^%.*", "", "\n".join("".join(cell["source"]) for cell in code_cells(name)), flags=re.MULTILINE)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A function that runs a notebook, and returns its variables."""
    monkeypatch.setenv("JAXSFS_NOTEBOOK_SIZE", "small")
    monkeypatch.chdir(FOLDER)
    plt.switch_backend("agg")

    def run(name):
        (tmp_path / "notebook.py").write_text(code_of(name), encoding="utf-8")
        return runpy.run_path(str(tmp_path / "notebook.py"))

    yield run
    plt.close("all")


@pytest.mark.thorough
def test_quickstart(run):
    found = run("quickstart")
    heights = {growth: point.loglik for growth, point in found["points"].items()}
    assert max(heights, key=heights.get) == 2
    assert found["fit"].estimates["theta"] == pytest.approx(found["THETA"], rel=0.6)
    assert found["fit"].intervals["growth"][0] > 0 and found["check"].p_value > 0.001
    assert found["scan"].best_loglik == pytest.approx(found["fit"].loglik, abs=1 + 3 * found["fit"].se)
    assert found["choice"].scenario == 3 and found["estimates"]["r"].median == pytest.approx(0.3, abs=0.15)


@pytest.mark.thorough
def test_sfs_paper(run):
    found = run("sfs-paper")
    assert all(np.isfinite(scan.loglik).all() for scan in found["scans"])
    assert found["table_1"].loglik.idxmax()[:2] == (0, 20) and np.isfinite(found["table_1"].loglik).all()
    assert found["table_2"].loglik.idxmax() == (10, 20, 0)
    assert all(table.loglik.idxmax()[:2] == (0, 20) for table in found["table_4"].values())
    for (mean, spread), exact in zip(*found["table_3"].values(), found["exact"], strict=True):
        assert abs(mean - exact) < 2 * spread < 2  # six standard errors of ten runs' mean
    assert found["bottleneck"].estimates["bottleneck_start"] == pytest.approx(0.05, rel=0.5)
    thetas = [fit.estimates["theta"] for fit in found["stepping"].values()]
    assert thetas[0] > 40 and thetas[-1] == pytest.approx(10, rel=0.5)


@pytest.mark.thorough
def test_diyabc_rf_paper(run):
    found = run("diyabc-rf-paper")
    assert found["observed"].shape == (130, 1)
    assert found["observed"].filter(like="FST2m", axis=0).to_numpy() == pytest.approx(0.06, abs=0.045)
    for method in found["METHODS"]:
        # Guessing errs in 1/2 and 5/6 of cases, and gives ra an NMAE of 0.9.
        assert found["choices"]["IndSeq", "groups", method].prior_error < 0.42
        assert found["choices"]["IndSeq", "scenarios", method].prior_error < 0.55
        assert found["estimates"]["IndSeq", method]["ra"].nmae_median < 0.6
    assert next(iter(found["importances"]["Choice, classic"])).startswith("LD")


@pytest.mark.thorough
def test_scan_and_optimise(run):
    found = run("scan-and-optimise")
    heights = {method: height for method, (_, height, _) in found["peaks"].items()}
    assert heights["differential evolution"] == pytest.approx(heights["gradient"], abs=0.05)
    # With so few loci the peak may lie off the grid, near whose best point Adam starts.
    assert heights["grid"] - 0.5 < heights["optax"] < heights["gradient"] + 0.05
    at_truth = jaxsfs.loglik(found["spectra"], **found["TRUTH"], sampler="exact").loglik
    assert 0 < heights["gradient"] - at_truth < 10  # half of a χ² with three degrees of freedom
    assert (found["heights"][:, -1] > found["heights"][:, 0]).all()


@pytest.mark.thorough
def test_posterior(run):
    from numpyro.diagnostics import effective_sample_size

    found = run("posterior")
    grid = {"theta": np.geomspace(1, 30, 60), "growth": np.arange(0.1, 10, 0.2)}
    exact = jaxsfs.scan(found["spectra"], **grid, sampler="exact").loglik[..., 0]
    weights = np.exp(exact - exact.max())
    for axis, (name, values) in enumerate(grid.items()):
        draws = np.asarray(found["draws"][name])
        se = draws.std() / effective_sample_size(draws[None]) ** 0.5
        assert abs(draws.mean() - np.average(values, weights=weights.sum(axis=1 - axis))) < 4 * se < draws.std() / 2


@pytest.mark.thorough
def test_own_optimiser(run):
    found = run("own-optimiser")
    for name, (low, high) in found["fit"].intervals.items():
        assert found["path"][name][0] < low < found["path"][name][-1] < high


@pytest.mark.parametrize("name", ["posterior", "own-optimiser"])
def test_the_cores_notebooks_are_short(name):
    assert len(code_of(name).splitlines()) < 40


@pytest.mark.thorough
def test_vcf_to_history(run):
    found = run("vcf-to-history")
    spectra, measures, truth = found["spectra"], found["measures"], found["TRUTH"]
    assert spectra.sites + sum(spectra.dropped.values()) == found["trees"].num_sites
    assert found["step"].likelihood == "composite"
    assert found["constant_check"].p_value < 0.001 < found["step_check"].p_value
    assert measures["size_1"].estimate == pytest.approx(truth["before"], rel=0.25)
    assert 0.5 < measures["time_1"].estimate / truth["generations"] < 2
    assert measures["N0"].low > 2 * truth["before"]


@pytest.mark.parametrize("name", NAMES)
def test_each_is_run_here_and_uses_only_public_names(name):
    assert f"test_{name.replace('-', '_')}" in globals()
    for node in ast.walk(ast.parse(code_of(name))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not re.search(r"jaxsfs\.", ast.unparse(node))
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in PUBLIC:
            assert node.attr in PUBLIC[node.value.id]


@pytest.mark.parametrize("name", NAMES)
def test_stored_outputs_are_from_one_clean_run(name):
    cells = code_cells(name)
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert not [output for output in outputs if output["output_type"] == "error" or output.get("name") == "stderr"]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert (FOLDER / f"{name}.ipynb").stat().st_size < 400_000
