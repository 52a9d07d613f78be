"""The steps of an analysis by simulation, page by page."""

from dataclasses import replace

import numpy as np

from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.web.editor import model_of
from jaxsfs.web.fields import Field, Step, as_argument
from jaxsfs.web.folder import ProjectPlace
from jaxsfs.web.jobs import Job
from jaxsfs.web.numbers import COUNT, REAL, typable
from jaxsfs.web.scenario_form import counted_parameters
from jaxsfs.workflows.abc import FITTED, REPORT, RESULTS, usual_records

PAGES = {
    "data": "1 Data",
    "scenarios": "2 Scenarios",
    "simulate": "3 Simulate",
    "analyse": "4 Analyse",
    "pseudo": "Pseudo-observed data",
}

_SEED = Field("seed", "Random seed", "The same seed gives the same result.", kind="whole", rare=True)
_FORESTS = Field("classic", "Use DIYABC-RF's own forests", kind="check", rare=True)
_SNP_MODEL = replace(_FORESTS, label="DIYABC's SNP model: one mutation on each genealogy")
_GROUPS = Field("groups", "Groups of scenarios", "Such as 1,2;3 to weigh the first two against the third.", rare=True)
_TARGETS = Field(
    "target", "Parameters or expressions", "Such as t/N, with blanks between several. Empty for all.", kind="words"
)


def data_step(project: ProjectPlace) -> Step:
    tables, keys = project.tables, ("data", "header", "microsatellites", "sequences")
    state = project.text if tables is None else {key: tables.get(key) for key in keys}
    about = "Check the numbers of loci and individuals, and what was left out."
    words = ["abc", "data", as_argument(project.name)]
    return Step("data", "What was read", about, "Read the data", f"{project.name} {state}", words)


def steps_of(project: ProjectPlace, page: str) -> list[Step]:
    """The later pages need sound scenarios."""
    if page == "data":
        return [data_step(project)]
    model, run = model_of(project.file, project.text), project.run

    def step(name: str, title: str, about: str, button: str, *fields: Field, files: tuple[str, ...] = ()) -> Step:
        words = ["abc", name, as_argument(project.name), "--out", run]
        return Step(name, title, about, button, run, words, fields, files=[f"{run}/{file}" for file in files])

    if page == "simulate":
        about = "Each record is one simulated data set. You can close this page, or cancel and resume later."
        records = Field(
            "records",
            "Records",
            "Ask for more later to grow the table.",
            str(usual_records(model)),
            kind="whole",
            required=True,
        )
        simulation = step("simulate", "Simulate a reference table", about, "Simulate", records, _SNP_MODEL, _SEED)
        return [replace(simulation, resumes=True)]
    if page == "pseudo":
        return [_pseudo_step(project, model)]
    choice = Job.of(project.folder.root, run, "choose")
    best = None if "--groups" in choice.request.get("words", ()) else choice.result.get("scenario")
    extra = replace(
        _TARGETS, label="Also estimate", hint="Expressions such as t/N, with blanks between several.", rare=True
    )
    return [
        step(
            "check",
            "Can these scenarios produce the data?",
            "If none can, change the scenarios or the priors before you choose among them.",
            "Check",
            files=("check.html",),
        ),
        step(
            "choose",
            "Which scenario?",
            "Each scenario's posterior probability, and how often such a choice is wrong.",
            "Choose",
            _GROUPS,
            _FORESTS,
            _SEED,
        ),
        step(
            "estimate",
            "Its parameters",
            "Times are in generations, and sizes in individuals. NMAE is the typical relative error.",
            "Estimate",
            replace(_scenario(model), default=str(best or 1)),
            _TARGETS,
            _FORESTS,
            _SEED,
        ),
        step(
            "run",
            "The report",
            "All of the above for the best scenario, with plots and a methods paragraph, in one file.",
            "Make the report",
            extra,
            _GROUPS,
            _FORESTS,
            _SEED,
            files=(REPORT, FITTED, RESULTS),
        ),
    ]


def _scenario(model: ScenarioModel) -> Field:
    choices = {str(i): f"{i}: {scenario.name}".rstrip(": ") for i, scenario in enumerate(model.scenarios, 1)}
    return Field("scenario", "Scenario", default="1", kind="choice", choices=choices)


def _pseudo_step(project: ProjectPlace, model: ScenarioModel) -> Step:
    values, counts = [], counted_parameters(model.scenarios)
    for number, row in enumerate(model.typical, 1):
        names = [(name, value) for name, value in zip(model.parameters, row, strict=True) if np.isfinite(value)]
        values += [
            Field(
                f"set:{number}:{name}",
                name,
                model.priors[name].in_words(),
                typable(value, 4),
                kind=COUNT if name in counts else REAL,
                required=True,
            )
            for name, value in names
        ]
    tables = project.tables or {}
    snps = not model.mutation or ("header" not in tables and bool({"file", "loci"} & set(tables.get("data", {}))))
    out = project.folder.free_name("pseudo", ".snp" if snps else ".mss")
    about = (
        "One data set with your samples and missing data, at values that you choose. Pick it under Data to analyse it."
    )
    title, words = "Make pseudo-observed data", ["abc", "dataset", as_argument(project.name)]
    files = list(dict.fromkeys([out, out.replace(".snp", ".mss")]))
    fields = [_scenario(model), *values, _SNP_MODEL, _SEED]
    return Step("dataset", title, about, "Make the data", project.run, words, fields, ["--out", out], files)
