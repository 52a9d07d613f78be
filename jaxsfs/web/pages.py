"""The pages, and the requests that their forms make."""

import os
from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from jaxsfs._runtime.errors import InputError
from jaxsfs.web import data_form, scenario_form
from jaxsfs.web.editor import drawing, faulty_line, model_of, place_pattern
from jaxsfs.web.fields import Step, shown
from jaxsfs.web.folder import RESULTS, ProjectPlace
from jaxsfs.web.jobs import Job
from jaxsfs.web.loci_steps import loci_steps
from jaxsfs.web.project_steps import PAGES, data_step, steps_of

pages = Blueprint("pages", __name__)


def short(error: Exception | str) -> str:
    """A message with its paths relative to the working folder."""
    return str(error).replace(f"{g.folder.root}{os.sep}", "") if "folder" in g else str(error)


@pages.app_template_global()
def job_of(step: Step) -> Job:
    return Job.of(g.folder.root, step.scope, step.name)


@pages.app_template_global()
def command_of(step: Step, values: dict[str, str]) -> str:
    try:
        return shown(step.command(values, g.folder))
    except InputError:
        return "(shown once the fields above are filled in)"


@pages.app_template_test()
def made(name: str) -> bool:
    return g.folder.path(name).is_file()


@pages.get("/")
def home() -> str:
    return render_template("home.html", running=Job.running(g.folder.root))


@pages.post("/new")
def create() -> ResponseReturnValue:
    return redirect(url_for(".page", name="data", project=ProjectPlace.create(g.folder, request.form["name"]).name))


@pages.get("/page/<name>")
def page(name: str) -> str:
    if name == "loci":
        return render_template("steps.html", page=name, steps=_steps(name), project=None)
    project = _project()
    common = {"page": name, "project": project, "tabs": PAGES}
    if name in ("scenarios", "text"):
        state = scenario_form.form_state(project, _labels(project)) if name == "scenarios" else None
        return render_template("editor.html", state=state, **common)
    if name == "data":
        form = {"sections": data_form.SECTIONS, "values": data_form.form_values(project)}
        return render_template("data.html", steps=_steps(name), **form, **common)
    try:
        return render_template("steps.html", steps=_steps(name), **common)
    except InputError as error:
        return render_template("steps.html", steps=[], fault=short(error), **common)


@pages.get("/page/<name>/<step_name>")
def status(name: str, step_name: str) -> str:
    return render_template("status.html", step=_step(name, step_name))


@pages.post("/page/<name>/<step_name>/<any(start, cancel, command):action>")
def act(name: str, step_name: str, action: str) -> ResponseReturnValue:
    step, values = _step(name, step_name), {key: "\n".join(own) for key, own in request.form.lists()}
    if action == "start":
        _start(name, step, values)
    elif action == "cancel":
        job_of(step).cancel()
    return {"command": command_of(step, values)}


@pages.post("/data")
def save_data() -> ResponseReturnValue:
    project = _project()
    if data_form.form_values(project) is None:
        abort(400, "This project can be changed only as text.")
    project.save(data_form.edited_text(project, request.form), request.form["version"])
    job_of(step := data_step(_project())).cancel()
    _start("data", step, {})
    return {"next": url_for(".page", name="data", project=project.name, _anchor="data")}


@pages.post("/runs")
def add_run() -> ResponseReturnValue:
    (project := _project()).add_run()
    return {"next": url_for(".page", name="simulate", project=project.name)}


@pages.post("/edit")
def edit() -> ResponseReturnValue:
    """Draw what is being edited, as ``text`` or as a form's ``state``, or name its fault; and ``save`` it if asked."""
    project, asked = _project(), request.get_json()
    answer: dict[str, Any] = {}
    try:
        state = _checked(asked["state"]) if "state" in asked else None
        text = str(asked["text"]) if state is None else ""
    except (KeyError, TypeError, ValueError, AttributeError):
        abort(400)
    try:
        if state is not None:
            if scenario_form.form_state(project, ()) is None:
                abort(400, "This project can be changed only as text.")
            answer["priors"] = list(scenario_form.used_priors(state).items())
            text = scenario_form.edited_text(project, state)
        model, labels = model_of(project.file, text), _labels(project)
        model = model.for_samples(labels) if labels else model
    except InputError as error:
        return answer | _fault(project, error, text if state is not None else None)
    if asked.get("save"):
        project.save(text, asked.get("version"))
        return {"next": url_for(".page", name="simulate", project=project.name)}
    return answer | {"drawing": drawing(model, labels)}


def _checked(state: Any) -> scenario_form.State:
    scenarios = [{key: str(own[key]) for key in ("name", "sizes", "events")} for own in state["scenarios"]]
    priors = {name: [str(own[i]) for i in range(5)] for name, own in state["priors"].items()}
    return {"scenarios": scenarios, "priors": priors, "conditions": str(state["conditions"])}


def _fault(project: ProjectPlace, error: InputError, generated: str | None) -> dict[str, Any]:
    """With its field and line. The lines of a ``generated`` text are put in the form's terms."""
    line, pattern = faulty_line(project.file, str(error)), place_pattern(project.file)
    if generated is None:
        return {"error": short(error), "field": "text", "line": line}
    message = pattern.sub(lambda place: scenario_form.locate(generated, int(place[1]))[0], str(error))
    _, field, line = scenario_form.locate(generated, line) if line else ("", getattr(error, "field", ""), None)
    return {"error": short(message), "field": field, "line": line}


def _project() -> ProjectPlace:
    return ProjectPlace(g.folder, request.args["project"])


def _labels(project: ProjectPlace) -> tuple[str, ...]:
    """Known once the data have been read."""
    return tuple(job_of(data_step(project)).result.get("samples") or ())


def _steps(name: str) -> list[Step]:
    if name not in (*PAGES, "loci") or name == "scenarios":
        abort(404)
    return loci_steps(g.folder) if name == "loci" else steps_of(_project(), name)


def _step(name: str, step_name: str) -> Step:
    return next((step for step in _steps(name) if step.name == step_name), None) or abort(404)


def _start(name: str, step: Step, values: dict[str, str]) -> None:
    words = step.command(values, g.folder)
    for path in step.files:
        g.folder.path(path)
    if any(path.startswith(f"{RESULTS}/") for path in step.files):
        g.folder.path(RESULTS).mkdir(exist_ok=True)
    address = url_for(".page", name=name, project=request.args.get("project"), _anchor=step.name)
    address = address.removeprefix(request.script_root)  # the token is neither for the disk nor for the next launch
    job_of(step).start(words, {"title": step.title, "page": address, "values": values, "files": list(step.files)})
