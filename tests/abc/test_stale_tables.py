"""A table that was made under other assumptions is not used."""

import shutil

import pytest

import jaxsfs
from jaxsfs import InputError, abc
from tests.reference.projects import GENOTYPES, HEADER, write_project
from tests.reference.stand_in_tables import store_stand_in


@pytest.fixture
def folder(tmp_path):
    """A DIYABC project with its reftableRF.bin."""
    project = abc.load_project(write_project(tmp_path / "project"))
    abc.export_table(project, store_stand_in(project, tmp_path / "made", 1000), tmp_path / "rf")
    for name in ("reftableRF.bin", "statobsRF.txt"):
        shutil.copy(tmp_path / "rf" / name, project.folder)
    return project.folder


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("UN[100,10000", "UN[100,100000", "its N1 runs from"),
        ("UN[100,10000", "UN[100,11000", "its N1 runs from"),
        ("UN[100,10000", "LU[100,10000", "its N1 runs from"),
        ("LU[10,", "LU[5,", "its t.1 runs from"),
        ("t.1>db", "N1>N2", "its N. runs from"),
        ("1 [0.5]", "1 [0.8]", r"scenario 1 has \d+% of its records"),
    ],
)
def test_diyabcs_table_is_refused_once_the_header_changes(old, new, cause, folder, tmp_path):
    with pytest.raises(InputError, match=f"reftableRF.bin was made under another header: .*{cause}.*abc simulate"):
        abc.Study(write_project(folder, HEADER.replace(old, new)), tmp_path / "run")
    assert len(abc.Study(write_project(folder), tmp_path / "run").table) == 1000


def test_a_project_file_is_compared_with_the_header_beside_it(folder, tmp_path):
    (folder / "new.txt").write_text(HEADER.replace("UN[100,10000", "UN[100,10001"))
    (folder / "project.toml").write_text('header = "new.txt"\n[data]\nfile = "data.snp"')
    with pytest.raises(InputError, match=r"headerRF.txt has other scenarios or priors"):
        abc.Study(folder, tmp_path / "run")


def test_tables_know_the_minor_allele_count(folder, tmp_path):
    write_project(folder, data=GENOTYPES.replace("<MAF", "<MAC=2> <MAF"))
    with pytest.raises(InputError, match=r"filter \(MAF 0.15, MAC 2\) that DIYABC did not simulate"):
        abc.Study(folder, tmp_path / "run")
    with pytest.raises(InputError, match="a change in MAC"):
        abc.Study(folder, tmp_path / "made")


def test_a_classic_run_refuses_a_length_weighted_table(folder, tmp_path):
    with pytest.raises(InputError, match="has length-weighted SNPs; leave out --classic"):
        jaxsfs.run_abc(folder, tmp_path / "made", classic=True, progress=False)


def test_a_header_without_conditions_drops_draws_that_make_no_history(tmp_path):
    free = HEADER.replace("(5,1)", "(5,0)").replace("t.1>db\nDRAW UNTIL\n", "")
    assert abc.load_project(write_project(tmp_path, free)).model.draw_until
    model = abc.load_project(write_project(tmp_path, free.replace("0 sample 2\nt.1-", "db sample 2\nt.1-"))).model
    draws = model.draw(0, 500, 0)
    time, sampled = draws.parameters[draws.scenarios == 2, 1:3].T
    assert not model.draw_until and (sampled <= time).all()
