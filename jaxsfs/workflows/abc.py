"""From a project to a report."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.analysis.evidence import FEWEST_RECORDS, table_for
from jaxsfs.abc.analysis.fitted import as_demes
from jaxsfs.abc.analysis.requests import CHOICE_METHODS, Groups, checked_groups, checked_targets, checked_trees
from jaxsfs.abc.analysis.results import Analysis, Choice
from jaxsfs.abc.analysis.study import Study
from jaxsfs.abc.project import Project, ProjectLike, load_project
from jaxsfs.abc.simulation import simulate
from jaxsfs.abc.tables.store import MAX_RECORDS, Store
from jaxsfs.abc.tables.table import Table
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.workflows.outputs import claim, save_result, save_text

REPORT, RESULTS, FITTED = "report.html", "analysis.json", "fitted.yaml"

_RECORDS_FOR_A_SCENARIO, _LEAST_RECORDS = 5000, 10_000
_PACKAGES = ("jaxsfs", "jax", "optax", "scikit-learn", "numpy")


def run_abc(
    project: ProjectLike,
    out: PathLike,
    *,
    records: int | None = None,
    classic: bool = False,
    groups: Groups | None = None,
    scenario: int | None = None,
    targets: Sequence[str] = (),
    trees: int | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Analysis:
    """Simulate, check, choose and estimate; write ``report.html``, ``analysis.json`` and ``fitted.yaml`` in ``out``.

    Parameters
    ----------
    records
        The table's size. By default a stored table gets the size that was planned for it, and a new one 5,000 for
        each scenario.
    classic
        DIYABC-RF's SNP model and forests.
    scenario
        Estimate under this one, not the chosen one.
    targets
        Expressions to estimate besides the scenario's parameters.
    """
    project, method = load_project(project), "classic" if classic else "learned"
    model, trees = project.model, checked_trees(method, CHOICE_METHODS, trees)
    checked_groups(model, groups)
    _require_targets(project, scenario, targets)
    for name in (REPORT, RESULTS, FITTED):
        claim(out, name)
    if project.statistics is None:
        project.sources.observed  # noqa: B018  (refuses a project with no data now)
    table = _table(project, out, records, classic, seed, progress)
    study = Study(project, table, compounds=targets, seed=seed or 0, progress=progress)
    check, choice = study.check(), study.choose(groups, method=method, trees=trees)
    scenario = scenario or _best_scenario(study, choice, method, trees)
    foreign = [target for target in targets if not model.knows(scenario, target)]
    wanted = [*checked_targets(model, scenario, ())[1], *(target for target in targets if target not in foreign)]
    estimator = study.estimator(scenario, wanted, method=method, trees=trees)
    estimates = estimator(study.observed)
    skipped = [f"Scenario {scenario} lacks a parameter of {target}, which was not estimated." for target in foreign]
    try:
        fitted = as_demes(project, estimates)
    except InputError as error:
        claim(out, FITTED).unlink(missing_ok=True)
        skipped.append(f"No Demes file was written at the medians: {error}.")
    else:
        save_text(out, FITTED, fitted)
    predictive = study.check_posterior(estimator) if project.has_design and wanted else None
    settings = {
        "records": len(table),
        "simulation": table.manifest["simulation"],
        "dependence": table.manifest.get("dependence"),
        "table_seed": table.manifest["seed"],
        "seed": study.seed,
        "trees": trees,
        "robust_share": study.robust_share if method == "learned" else 0.0,
        "flawed_records": study.flawed_records if method == "learned" else 0,
        "versions": {name: version(name) for name in _PACKAGES},
    }
    analysis = Analysis(check, choice, replace(estimates, warnings=estimates.warnings + skipped), predictive, settings)
    save_result(out, RESULTS, analysis)
    from jaxsfs.report.abc_report import analysis_report  # mistakes are reported before Matplotlib loads

    save_text(out, REPORT, analysis_report(project, analysis))
    return analysis


def usual_records(model: ScenarioModel) -> int:
    return max(_LEAST_RECORDS, _RECORDS_FOR_A_SCENARIO * len(model.scenarios))


def _require_targets(project: Project, scenario: int | None, targets: Sequence[str]) -> None:
    if scenario is not None:
        checked_targets(project.model, scenario, targets)
    for target in targets:
        if not any(project.model.knows(number + 1, target) for number in range(len(project.model.scenarios))):
            raise InputError(f"target {target[:60]}: no scenario has all of its parameters")


def _table(
    project: Project, out: PathLike, records: int | None, classic: bool, seed: int | None, progress: bool
) -> Table:
    if records is not None:
        require_count("records", records, FEWEST_RECORDS, MAX_RECORDS)
    store = Store.open(out)
    if not project.has_design or (store is not None and store.manifest["seed"] is None):
        table = table_for(project, out)
        short = [f"The table has {len(table):,} records and cannot grow without genotypes, or once imported."]
        return replace(table, notes=[*table.notes, *short * (len(table) < (records or 0))])
    stored, planned = (0, 0) if store is None else (store.records(), store.planned())
    wanted = records or planned or usual_records(project.model)
    # A stored table keeps its seed, and its SNP model unless another is asked for. The report says which they are.
    return simulate(project, wanted, out, classic=classic or None, seed=None if stored else seed, progress=progress)


def _best_scenario(study: Study, choice: Choice, method: str, trees: int) -> int:
    """The winner, or the winner within the winning group."""
    members = choice.groups[choice.scenario - 1]
    if len(members) == 1:
        return members[0]
    return members[study.choose([[member] for member in members], method=method, trees=trees).scenario - 1]
