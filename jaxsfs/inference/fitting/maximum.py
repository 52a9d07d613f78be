"""The fit of one model whose options have been checked."""

from collections.abc import Sequence

from jaxsfs.data.unlinked import rows_of
from jaxsfs.inference.diagnostics import composite_warnings, data_warnings
from jaxsfs.inference.fitting.fitted import Fit, Origin
from jaxsfs.inference.fitting.intervals import intervals_of
from jaxsfs.inference.fitting.objectives import objective_for
from jaxsfs.inference.histories import history_name

_NUISANCE = "theta_shape"  # equal rates lie at its upper bound, and are a model like any other


def fit_in(origin: Origin, notes: Sequence[str] = (), *, intervals: bool = True) -> Fit:
    """Without ``intervals`` it has no warnings on them either."""
    data, space, composite, _, _ = origin
    objective = objective_for(origin)
    ends, settled = objective.settle(intervals) if space.axes else ({}, True)
    loglik, se, on_error = objective.at_peak(ends)
    model, found, limits = space.model(objective.peak), intervals_of(space, ends), space.on_limits(objective.peak)
    values = model.values
    at_bound = [name for name, axis in space.axes.items() if limits[axis, : 1 if name == _NUISANCE else 2].any()]
    unidentified = [
        name for name in found if found[name].is_open(space.form.parameters[name].kind) and name != _NUISANCE
    ]
    warnings = [
        *(composite_warnings(data) if composite else data_warnings(rows_of(data))),
        *(f"The estimate of {name} lies on its bound, {values[name]:g}." for name in at_bound),
        *(found[name].describe_open(name, space.chosen[space.axes[name]]) for name in unidentified),
        *on_error,
    ]
    if not settled:
        warnings.append("The search did not settle, so the estimates and intervals are unreliable. Lower the error.")
    return Fit(
        model,
        estimates={name: values[name] for name in space.axes},
        estimate_se={name: objective.error_of(name, ends) for name in found},
        intervals={name: interval.ends for name, interval in found.items()},
        loglik=loglik,
        se=se,
        at_bound=at_bound,
        unidentified=unidentified,
        warnings=warnings,
        likelihood="composite" if composite else "full",
        notes=notes,
        aic=None if composite and data is rows_of(data) else 2 * len(space.axes) - 2 * loglik,
        history=history_name(model, space),
    ).explored(origin, objective)
