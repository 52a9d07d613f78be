"""A number typed in a form is the number meant, or is refused by its field's name."""

import tomllib

import pytest

from jaxsfs import InputError
from jaxsfs.web import data_form, scenario_form
from jaxsfs.web.editor import model_of
from jaxsfs.web.fields import Field
from jaxsfs.web.folder import Folder, ProjectPlace
from jaxsfs.web.loci_steps import loci_steps
from jaxsfs.web.project_steps import steps_of

READ = {
    "real": {
        "0,05": "0.05",
        "0,500": "0.500",
        "1.125": "1.125",
        "−1,5": "-1.5",
        "1,2e-8": "1.2e-8",
        "1.500,5": "1500.5",
    },
    "count": {"1,500": "1500", "20\u202f000": "20000", "1'500": "1500", "1.000.000": "1000000", "1,500.5": "1500.5"},
    "whole": {"20,000": "20000", "1e5": "1e5", " 7 ": "7"},
    "wholes": {"20,20": "20,20", "20 20": "20,20", "100, 100": "100,100", "1,500; 20": "1500,20"},
    "axis": {"0,5:2,5:1,000": "0.5:2.5:1000", "1,2,3": "1,2,3", "0.5,1.5": "0.5,1.5", "0,5; 1": "0.5,1", "2": "2"},
    "prior": {
        "uniform(0,1, 0,3)": "uniform(0.1, 0.3)",
        "UN[1e-4,1e-3,5e-4,2]": "UN[1e-4, 1e-3, 5e-4, 2]",
        "0,001": "0.001",
    },
}
REFUSED = {
    "real": ["1,500", "1 5", "1,2,3", "5%", "10³", "nan", "1e999", "1,50,0"],
    "count": ["1.500", "20.000", "20k", "1,500 000", "5, 10"],
    "whole": ["1,5", "20.000"],
    "wholes": ["1,500", "1 500", "20,000,5", "2.5", "20,"],
    "axis": ["0,5", "1,500", "1,500:2000:3", "1:2", "1:2:2,5"],
    "prior": ["uniform(0,1,0,3)", "UN[0,0001,0,001]", "uniform(1,500, 20,000)", "uniform(1,500,20,500)"],
}


@pytest.mark.parametrize("kind", READ)
def test_each_kind_of_field(kind):
    field = Field("x", "Its label", kind=kind)
    assert {typed: field.value({"x": typed}, None) for typed in READ[kind]} == READ[kind]
    for typed in REFUSED[kind]:
        with pytest.raises(InputError, match=r"^Its label: "):
            field.value({"x": typed}, None)


@pytest.fixture
def project(tmp_path):
    ProjectPlace.create(Folder(tmp_path), "p").file.write_text("[data]\nindividuals = [2, 2]\nloci = 5\n")
    return ProjectPlace(Folder(tmp_path), "p")


def edited(project, *, sizes="A = N\nB = N*f", time="t", conditions="", **priors):
    scenario = {"name": "", "sizes": sizes, "events": f"0 sample A\n0 sample B\n{time} merge A B"}
    priors = {name: [*own, "", "", ""][:5] for name, own in priors.items()}
    return scenario_form.edited_text(project, {"scenarios": [scenario], "priors": priors, "conditions": conditions})


def test_priors_and_sizes_are_the_numbers_meant(project):
    text = edited(
        project,
        sizes="A = N\nB = N*f\nC = 20,000",
        N=["uniform", "1,500", "20,000"],
        t=["lognormal", "1,000", "9 000", "2,500", "1.125"],
        f=["uniform", "0,1", "0,9"],
    )
    model = model_of(project.file, text)
    assert {name: str(prior) for name, prior in model.priors.items()} == {
        "N": "UN[1500,20000,0,0]",
        "t": "LN[1000,9000,2500,1.125]",
        "f": "UN[0.1,0.9,0,0]",
    }
    assert str(model.scenarios[0].sizes[2]) == "20000"


@pytest.mark.parametrize(
    ("typed", "field", "message"),
    [
        ({"N": ["uniform", "1.500", "20.000"]}, "prior-N", "The prior of N: '1.500' could be 1500 or 1.5"),
        ({"f": ["uniform", "1", "1,500"]}, "prior-f", "The prior of f: '1,500' could be 1500 or 1.5"),
        ({"N": ["uniform", "1 5", "200"]}, "prior-N", "The prior of N: '1 5' is not a number"),
        ({"N": ["normal", "1", "200"]}, "prior-N", "The prior of N: a number is needed"),
        ({"sizes": "A = N\nB = 20.000"}, "sizes-1", "Scenario 1, populations: '20.000' could be"),
        ({"time": "t+1.500"}, "events-1", "Scenario 1, line 3: '1.500' could be"),
        ({"conditions": "t > 1.500"}, "conditions", "Conditions, line 1: '1.500' could be"),
    ],
)
def test_an_unclear_number_in_a_scenario_is_refused_at_its_field(project, typed, field, message):
    with pytest.raises(scenario_form.FormError, match=message) as refused:
        edited(project, **typed)
    assert refused.value.field == field


def test_the_form_reads_back_what_it_shows(project):
    project.save(edited(project, t=["uniform", "1.1250", "20"]), project.version)
    project = ProjectPlace(project.folder, "p")
    assert tomllib.loads(scenario_form.edited_text(project, scenario_form.form_state(project, ()))) == project.tables


def test_a_prior_that_has_no_row_any_more_stays_as_the_file_has_it(project):
    project.save(edited(project, t=["uniform", "1,500", "2,000"]), project.version)
    text = edited(ProjectPlace(project.folder, "p"), time="100", t=["uniform", "1,500", "2,000"])
    assert tomllib.loads(text)["priors"]["t"] == "uniform(1500, 2000)"


def test_the_data_form_and_the_steps_use_these_rules(project):
    typed = {"data.individuals": "20, 20", "data.loci": "5,000", "data.maf": "0,05", "sequences.type": "M"}
    assert tomllib.loads(data_form.edited_text(project, typed))["data"] == {
        "individuals": [20, 20],
        "loci": 5000,
        "maf": 0.05,
    }
    project.save(edited(project), project.version)
    project = ProjectPlace(project.folder, "p")
    (simulate,), (pseudo,) = (steps_of(project, page) for page in ("simulate", "pseudo"))
    assert simulate.command({"records": "20,000"}, project.folder)[-2:] == ["--records", "20000"]
    typed = {"scenario": "1", "set:1:N": "1,500", "set:1:f": "0,5", "set:1:t": "20"}
    assert "N=1500,f=0.5,t=20" in pseudo.command(typed, project.folder)
    assert loci_steps(project.folder)[0].command({"input": "a", "window": "10,000"}, project.folder)[3] == "10000"
