"""Fitted scenarios for other programs."""

from collections.abc import Mapping

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike, write_text
from jaxsfs.abc.analysis.results import Estimates
from jaxsfs.abc.project import ProjectLike, load_project
from jaxsfs.io.demes.export import demes_text


def as_demes(project: ProjectLike, values: Estimates | Mapping[str, float], *, scenario: int = 1) -> str:
    """The text of a Demes file: the scenario of some estimates at their medians, or any at given values."""
    project = load_project(project)
    model = project.model
    if isinstance(values, Estimates):
        scenario, targets = values.scenario, values.targets.items()
        values = {name: target.median for name, target in targets if model.own_name(name) in model.parameters}
    means = {name: model.priors[name].low for name in model.parameters if name not in model.historical}
    draws = model.at(scenario, means | dict(values))
    if not model.allows(scenario, draws.parameters).all():
        model.steps(draws)  # names the event, if one is at fault
        raise InputError(f"the values break the conditions of scenario {scenario}")
    own, columns = model.scenarios[scenario - 1], model.values(scenario - 1, draws.parameters)
    point = {name: float(f"{columns[name][0]:.7g}") for name in own.parameters}
    return demes_text(own, point, project.sources.labels if project.has_design else ())


def write_demes(
    project: ProjectLike,
    values: Estimates | Mapping[str, float],
    path: PathLike,
    *,
    scenario: int = 1,
    overwrite: bool = False,
) -> None:
    """Write what ``as_demes`` gives."""
    text = as_demes(project, values, scenario=scenario)
    write_text(path, text, overwrite=overwrite)
