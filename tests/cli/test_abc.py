from pathlib import Path

import numpy as np
import pytest

from jaxsfs import abc
from tests.reference.projects import HEADER, write_project


@pytest.fixture(autouse=True)
def project(folder):
    return write_project(Path("p"))


def test_observe_reports_statistics_and_what_was_filtered(command):
    assert command.json("abc observe p")["statistics"] == abc.observe("p")
    assert "1 monomorphic, 1 below MAF, 3 not asked for" in command.text("abc observe p/headerRF.txt")


@pytest.mark.parametrize(
    ("own", "other", "fix"),
    [("", "--classic", "leave out"), pytest.param("--classic", "", "pass", marks=pytest.mark.thorough)],
)
def test_a_table_grows_and_is_exported_without_touching_the_project(command, own, other, fix):
    assert [command.json(f"abc simulate p --records {n} --out run {own}")["records"] for n in (5, 9)] == [5, 9]
    assert f"{fix} --classic" in command.refusal(f"abc simulate p --records 12 --out run {other}")
    assert command.json("abc export p --out run --to rf")["records"] == 9
    assert "--force" in command.refusal("abc export p --out run --to rf")
    assert command.json("abc import p --from rf --out back")["records"] == 9
    assert sorted(path.name for path in Path("p").iterdir()) == ["data.snp", "headerRF.txt"]


def test_a_data_set_copies_the_design(command):
    files = command.json("abc dataset p --scenario 2 --set N1=500,N2=900 --set t.1=50,db=9 --out new.vcf")["files"]
    assert files == ["new.vcf", "new.popmap"]
    np.testing.assert_array_equal(abc.read_snps("new.vcf", maf=0.15).design.copies, abc.load_project("p").design.copies)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("abc", "COMMAND"),
        ("abc observe nowhere", "does not exist"),
        ("abc observe .", "holds no project"),
        ("abc observe t.csv", "a DIYABC header starts with"),
        ("abc simulate p --records 0 --out run", "records must be"),
        ("abc simulate p --records 5 --out run --seed -1", "seed must be"),
        ("abc simulate p --records 5 --out t.csv", "cannot write"),
        ("abc export p --out run --to rf", "holds no reference table"),
        ("abc import p --out run", "cannot read"),
        ("abc dataset p --set N1=5 --out d.snp", "needs values for N2, t.1"),
        ("abc dataset p --set N1=0,N2=5,t.1=5 --out d.snp", "the size N1 is outside"),
        ("abc dataset p --scenario 3 --out d.snp", "scenario must be"),
    ],
)
def test_refusals(command, line, message):
    assert message in command.refusal(line)


def test_a_broken_header_leaves_no_run_behind(command):
    write_project(Path("p"), HEADER.replace("2 Nb", "2 Nx"))
    assert "line 14 (scenario 2): unknown name" in command.refusal("abc simulate p --records 5 --out run")
    assert not Path("run").exists()
