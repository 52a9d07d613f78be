import errno
import json
import re
import shutil
from pathlib import Path

import pytest

from jaxsfs import InputError, abc, run_abc

EXAMPLE = Path(__file__).parents[2] / "examples" / "admixture"
TRUTH = {"N_north": 6000, "N_south": 3000, "N_island": 2000, "t_island": 150, "r": 0.3, "t_root": 1200}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    abc.simulate(EXAMPLE, 3000, run := tmp_path_factory.mktemp("run"), progress=False)
    return run


@pytest.fixture(autouse=True)
def project(folder, stored):
    shutil.copytree(EXAMPLE, "p")
    shutil.copytree(stored, "run")


def test_run_recovers_the_example_and_writes_a_safe_report(command):
    text = Path("p/project.toml").read_text().replace("from both", "<script>$x^$")
    Path("p/project.toml").write_text(text)
    result = command.json("abc run p --out run --target t_island/N_island")
    assert result["scenario"] == 3 and result["posterior_probability"] > 0.8 and len(result["votes"]) == 3
    assert sum(result["targets"][name]["q05"] < x < result["targets"][name]["q95"] for name, x in TRUTH.items()) >= 5
    assert result["targets"]["t_island/N_island"]["median"] == pytest.approx(0.075, rel=0.3)
    assert not result["check"]["misfit"] and not result["predictive"]["misfit"]
    page = Path("run/report.html").read_text()
    assert page.count("<img") == 6 and "t_island&lt;t_root" in page and "scikit-learn 1" in page
    assert not re.search(r"<script|https?:", re.sub(r"base64,[^\"]+", "", page))
    assert json.loads(Path("run/analysis.json").read_text())["choice"]["scenario"] == 3
    assert result["settings"]["robust_share"] == 0


@pytest.mark.thorough
def test_a_folder_with_diyabcs_output_but_no_genotypes_works(command):
    command.text("abc export p --out run --to rf")
    assert command.json("abc choose rf --out new --classic --trees 50 --groups 1,2;3")["scenario"] == 2
    rate = command.json("abc estimate rf --out new --scenario 3 --target r --classic --trees 50")["targets"]["r"]
    assert rate["q05"] < 0.3 < rate["q95"] and {"mean", "nmae_mean", "nmae_median", "coverage90"} < set(rate)
    result = command.json("abc run rf --out new --classic --trees 20 --groups 1,2;3")
    assert result["estimated_scenario"] == 3 and "predictive" not in result


def test_a_design_and_observed_statistics_stand_in_for_genotypes(command):
    command.text("abc export p --out run --to rf")
    data = 'statistics = "statobsRF.txt"\nindividuals = [10, 10, 10]\nloci = 1000\nmaf = 0.05'
    Path("rf/project.toml").write_text(f'header = "headerRF.txt"\n[data]\n{data}')
    command.text("abc simulate rf --records 1000 --out new")
    result = command.json("abc choose rf --out new --classic --trees 50")
    assert result["scenario"] == 3 and "DIYABC defines differently" in result["warnings"][-1]


def test_a_saved_method_applies_to_other_data_without_a_table(command):
    shutil.copytree("p", "other")
    values = ",".join(f"{name}={value}" for name, value in (TRUTH | {"t_island": 30}).items())
    command.text(f"abc dataset p --scenario 1 --set {values} --out other/genotypes.snp --force")
    first = command.json("abc choose p --out run --classic --trees 40 --save forest.npz")
    again = command.json("abc choose p --out nowhere --load forest.npz --data other")
    assert again["probabilities"] == first["probabilities"] and again["data"][0]["scenario"] == 1
    assert "saved by the other" in command.refusal("abc estimate p --out run --load forest.npz")
    Path("other/project.toml").write_text(Path("p/project.toml").read_text().replace("maf = 0.05", "loci = 500"))
    assert "needs a table of its own" in command.refusal("abc choose p --out run --data other")


@pytest.mark.thorough
def test_the_posterior_check_rejects_the_wrong_scenario(command):
    result = command.json("abc check p --out run --scenario 1")
    assert not result["misfit"] and result["predictive"]["misfit"] and Path(result["report"]).exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("abc choose p --out empty", "holds no reference table"),
        ("abc estimate p --out run", "name the scenario"),
        ("abc estimate p --out run --scenario 1 --target r", "scenario 1 has no parameter r"),
        ("abc run p --out new --target nothing", "no scenario has"),
        ("abc run p --out new --groups 1", "at least two groups"),
        ("abc choose p --out run --save t.csv", "already exists"),
        ("abc choose p --out run --load t.csv", "not a trained method"),
        ("abc run p --out run --classic --records 4000", "has length-weighted SNPs"),
    ],
)
def test_refusals(command, line, message):
    assert message in command.refusal(line)


def test_a_full_disk_is_not_taken_for_a_scenario_that_demes_cannot_hold(monkeypatch):
    write = Path.write_text

    def fill_up(path, *arguments, **options):
        if path.suffix == ".yaml":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, *arguments, **options)

    abc.export_table("p", "run", "rf")
    monkeypatch.setattr(Path, "write_text", fill_up)
    with pytest.raises(InputError, match=r"fitted\.yaml: No space left"):
        run_abc("rf", "new", classic=True, trees=10, progress=False)


def test_someone_elses_report_is_not_replaced(command):
    Path("run/report.html").write_text("my notes")
    assert "not written by jaxsfs" in command.refusal("abc run p --out run")
