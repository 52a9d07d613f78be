"""Checking every fit, and turning to richer histories where growth does not explain the data."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from jaxsfs.data.unlinked import rows_of
from jaxsfs.inference.comparison import Comparison, compare
from jaxsfs.inference.composite import towards_growth
from jaxsfs.inference.fitted import Fit, Origin, Rival
from jaxsfs.inference.goodness import Goodness, dependence_of, quick_check
from jaxsfs.inference.histories import HISTORIES
from jaxsfs.inference.maximum import fit_in
from jaxsfs.models.histories import History

LEVEL, _LEANING = 0.05, 0.1  # to reject a model, and to look at richer ones
_LEAST_LOCI = 5  # fewer genealogies cannot tell richer histories apart
_ROUNDS = (("step", "bottleneck"), ("recent-growth", "steps"))
_CLEAR_LEAD, _TENABLE = 3.0, 7.0  # in AIC: by which a history must beat a simpler one, and growth may trail it


def checked(fit: Fit, check: Goodness | None = None) -> Fit:
    """With its check, whose verdict leads the warnings if it is a rejection."""
    check = check or quick_check(fit)
    return fit.amended(check=check, warnings=[*[check.verdict] * (check.p_value < LEVEL), *fit.warnings])


def best_supported(growth: Fit, origin_for: Callable[[History], Origin]) -> Fit:
    """This fit of growth, unless the data reject it and support a richer history."""
    check = quick_check(growth)
    enough = growth.origin.composite or len(rows_of(growth.origin.data)) >= _LEAST_LOCI
    if not (enough and (check.rejects_spectrum(LEVEL) or _leans_to_decline(growth))):
        return checked(growth, check)

    def as_composite(origin: Origin) -> Origin:
        known = {name: value for name, value in growth.estimates.items() if name not in ("theta", "growth")}
        return origin._replace(composite=True, space=origin.space.fixing(known))

    # A richer history costs minutes by the full likelihood, so the composite one first says whether any is needed.
    first = growth if growth.origin.composite else fit_in(as_composite(growth.origin), intervals=False)
    fits, ranking, best = _contest(first, lambda history: as_composite(origin_for(history)))
    if best and not growth.origin.composite:
        fits, ranking, best = _contest(growth, origin_for)
    # The choice is itself uncertain, and today's size depends on it.
    if best:
        chosen, note = _with_intervals(fits[best]), f"The best supported history is: {fits[best].history}."
        tenable: Sequence[float] = growth.intervals.get("theta", ()) if ranking.delta_aic[0] <= _TENABLE else ()
    else:
        chosen, note = growth, "No richer history is clearly better."
        tenable = [fits[ranking.best].model.theta]
    notes, intervals = (
        [*growth.notes, f"The data lean away from growth and constant size. {note}"],
        dict(chosen.intervals),
    )
    if fits[0].likelihood != growth.likelihood:
        notes.append("The histories were compared by the composite likelihood.")
    if (own := intervals.get("theta")) and (wider := (min([*own, *tenable]), max([*own, *tenable]))) != own:
        intervals["theta"] = wider
        notes.append("The choice is close, so the interval of θ, and so of N₀, reaches the other history's.")
    rivals = {
        fit.history: Rival(fit.estimates, *row)
        for fit, *row in zip(fits, ranking.delta_aic, ranking.se, ranking.weights, strict=True)
    }
    return checked(chosen.amended(compared=rivals, notes=notes, intervals=intervals))


def _contest(growth: Fit, origin_for: Callable[[History], Origin]) -> tuple[list[Fit], Comparison, int]:
    """Fits of growth and of richer histories, their ranking, and the place of the simplest that is near the best."""
    fits = [growth]
    for names in _ROUNDS:
        fits += [fit_in(origin_for(HISTORIES[name]), intervals=False) for name in names]
        ranking = compare(fits, seed=growth.origin.precision.seed)
        close = [
            (len(fits[i].estimates), delta, i) for i, delta in enumerate(ranking.delta_aic) if delta <= _CLEAR_LEAD
        ]
        if not quick_check(fits[best := min(close)[2]]).rejects_spectrum(LEVEL):
            break
    return fits, ranking, best


def _with_intervals(fit: Fit) -> Fit:
    return fit_in(fit.origin._replace(space=replace(fit.origin.space, starts=fit.estimates)))


def _leans_to_decline(fit: Fit) -> bool:
    """A score test of whether the spectrum would have growth below 0, which is keener than a check of every aspect."""
    if fit.intervals["growth"][0] > 0:
        return False
    field, dependence = dependence_of(fit)
    terms, unlinked = towards_growth(field, fit.model.beta)
    variance, freedom = dependence.spread(terms)
    return bool(stdtr(freedom, terms(field, 1.0).sum() / np.sqrt(max(variance, unlinked, 1e-300))) < _LEANING)
