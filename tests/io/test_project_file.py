import shutil
from pathlib import Path

import pytest

from jaxsfs import InputError, abc

EXAMPLE = Path(__file__).parents[2] / "examples" / "admixture"
TEXT = (EXAMPLE / "project.toml").read_text(encoding="utf-8")


def load(tmp_path, text):
    shutil.copy(EXAMPLE / "genotypes.snp", tmp_path)
    (tmp_path / "project.toml").write_bytes(text.encode())
    return abc.load_project(tmp_path)


def test_the_example_reads_as_saved_on_windows_too(tmp_path):
    project = load(tmp_path, "\ufeff" + TEXT.replace("\n", "\r\n"))
    assert project.model.scenarios[2].lines[-2:] == ["t_island split 3 1 2 r", "t_root merge 1 2"]
    assert project.model.describe() == abc.load_project(EXAMPLE).model.describe()
    assert project.design.copies.shape == (3, 1000) and project.design.maf == 0.05


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("maf =", "mfa =", "unknown key 'mfa'"),
        ("maf = 0.05", 'maf = "0.05"', "maf must be a whole number or a number"),
        ("maf = 0.05", "loci = 1001", "too few loci"),
        ("format = 1", "format = 2", "reads format 1"),
        ("loguniform(100,", "loguniform(0,", "lower bound above 0"),
        ('r = "uniform(0.05', 'r.1 = "uniform(0.05', "a name with a dot needs quotes"),
        ("merge south island", "merge south isle", r"\(scenario 2\): unknown population 'isle'"),
        ("south r ", "south q ", r"\(scenario 3\): unknown name 'q'"),
        ("t_island < t_root", "t_island < t_rot", "unknown name 't_rot'"),
    ],
)
def test_faults_name_their_line(old, new, message, tmp_path):
    line = TEXT[: TEXT.index(old)].count("\n") + 1
    with pytest.raises(InputError, match=rf"project.toml, line {line}\b.*{message}"):
        load(tmp_path, TEXT.replace(old, new))


def test_bad_toml_names_its_line(tmp_path):
    with pytest.raises(InputError, match=r"not a project file in TOML.*line 9"):
        load(tmp_path, TEXT.replace("maf = 0.05", "maf = "))
