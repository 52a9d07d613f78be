"""Prior and posterior predictive checks."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jaxsfs.abc.analysis import diagnostics
from jaxsfs.abc.analysis.evidence import FEWEST_RECORDS, Evidence
from jaxsfs.abc.analysis.results import Check, Projection
from jaxsfs.abc.analysis.trained import Estimator
from jaxsfs.abc.simulation import simulate_statistics
from jaxsfs.abc.tables.manifest import IMPORTED, WEIGHTED
from jaxsfs.forests.linear import discriminant_axes, principal_axes
from jaxsfs.forests.misfit import FLAG_BELOW, Misfit, shares_below
from jaxsfs.models.scenarios.model import Draws
from jaxsfs.stats.snps import DEFINED_DIFFERENTLY

PREDICTIVE_RECORDS = 600

_DRAWN = 3000  # records in a plot


def prior_check(evidence: Evidence) -> Check:
    columns, point = evidence.columns, evidence.columns.point(evidence.data)
    return _check(
        evidence.statistics, evidence.misfit, evidence.scenarios, point, columns.used, "every scenario", evidence.notes
    )


def predictive_check(evidence: Evidence, estimator: Estimator, random: np.random.Generator, progress: bool) -> Check:
    """Simulate from the posterior of all the scenario's parameters."""
    project, scenario, model = evidence.project, estimator.scenario, evidence.project.model
    sample = estimator.joint_sample(evidence.data, 20 * PREDICTIVE_RECORDS, random, flawless=True)
    rows = np.column_stack([sample.get(name, np.full(20 * PREDICTIVE_RECORDS, np.nan)) for name in model.parameters])
    rows = rows[model.allows(scenario, rows)][:PREDICTIVE_RECORDS]
    what = f"what scenario {scenario} predicts at its estimates"
    if len(rows) < FEWEST_RECORDS:  # the estimates contradict the conditions, so fall back on the prior
        rows = evidence.parameters[evidence.rows([scenario])][:PREDICTIVE_RECORDS]
        what = f"scenario {scenario}"
    simulation, draws = evidence.table.manifest["simulation"], Draws(np.full(len(rows), scenario, np.int32), rows)
    seed = int(random.integers(2**32))
    simulated = simulate_statistics(
        project,
        *draws,
        classic=simulation != WEIGHTED,
        dependence=evidence.table.dependence,
        seed=seed,
        progress=progress,
    )
    places = {name: i for i, name in enumerate(project.sources.names)}
    unlike = DEFINED_DIFFERENTLY if simulation == IMPORTED else ()
    names = [name for name in evidence.columns.used if name in places and not name.startswith(unlike)]
    point = np.array([evidence.data[name] for name in names])
    simulated = simulated[:, [places[name] for name in names]]
    misfit = Misfit.fit(simulated)
    return _check(simulated, lambda _: misfit, draws.scenarios, point, names, what, [])


def _check(
    statistics: NDArray[np.float32],
    misfit_of: Callable[[list[int] | None], Misfit],
    scenarios: NDArray[np.int32],
    point: NDArray[np.float64],
    names: list[str],
    what: str,
    notes: list[str],
) -> Check:
    def tails(rows: NDArray[np.float32]) -> dict[str, float]:
        return dict(zip(names, shares_below(rows, point).tolist(), strict=True))

    overall = misfit_of(None)
    p_value = float(overall.p_values(point[None])[0])
    present = np.flatnonzero(np.bincount(scenarios) >= FEWEST_RECORDS).tolist()
    p_values = {scenario: float(misfit_of([scenario]).p_values(point[None])[0]) for scenario in present}
    by_scenario = {scenario: tails(statistics[scenarios == scenario]) for scenario in present}
    axes = {"PCA": principal_axes(statistics, 2)}
    if len(present) > 1:
        # On the leading axes, since with about as many statistics as records LDA would part any labels.
        axes["LDA"] = overall.axes.then(discriminant_axes(overall.axes(statistics), scenarios.astype(np.intp)))
    projections = {
        name: Projection(project(statistics[:_DRAWN])[:, :2], scenarios[:_DRAWN], project(point)[:2])
        for name, project in axes.items()
        if project.matrix.size
    }
    warnings = [*diagnostics.misfit(p_value, what), *notes]
    error, flagged = overall.error(p_value), p_value < FLAG_BELOW
    return Check(
        p_value, error, flagged, p_values, tails(statistics), by_scenario, projections, len(statistics), warnings
    )
