"""Checking every fit, and turning to richer histories where growth does not explain the data."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from jaxsfs.data.unlinked import rows_of
from jaxsfs.inference.comparison import compare
from jaxsfs.inference.composite import towards_growth
from jaxsfs.inference.fitted import Fit, Origin, Rival
from jaxsfs.inference.goodness import Goodness, dependence_of, quick_check
from jaxsfs.inference.histories import HISTORIES
from jaxsfs.inference.maximum import fit_in
from jaxsfs.models.histories import History

LEVEL, _LEANING = 0.05, 0.1  # to reject a model, and to look at richer ones
_LEAST_LOCI = 5  # fewer genealogies cannot tell richer histories apart
_ROUNDS = (("step", "bottleneck"), ("recent-growth", "steps"))
_CLEAR_LEAD, _TENABLE = 3.0, 7.0  # in AIC: by which a history must beat a simpler one, and may trail the best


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
    fits, best = [growth], growth
    for names in _ROUNDS:
        fits += [fit_in(origin_for(HISTORIES[name]), intervals=False) for name in names]
        ranking = compare(fits, seed=growth.origin.precision.seed)
        close = [fit for fit, delta in zip(fits, ranking.delta_aic, strict=True) if delta <= _CLEAR_LEAD]
        best = min(close, key=lambda fit: (len(fit.estimates), ranking.delta_aic[fits.index(fit)]))
        if not quick_check(best).rejects_spectrum(LEVEL):
            break
    rivals = {
        fit.history: Rival(fit.estimates, *row)
        for fit, *row in zip(fits, ranking.delta_aic, ranking.se, ranking.weights, strict=True)
    }
    if best is growth:
        note = "The data lean away from growth and constant size, but no richer history is clearly better."
        behind = min(ranking.delta_aic[1:])
        chosen, other = growth, _with_intervals(fits[ranking.delta_aic.index(behind, 1)])
    else:
        note = f"The data reject growth and constant size. The best supported history is: {best.history}."
        chosen, other, behind = _with_intervals(best), growth, ranking.delta_aic[0]
    notes, intervals = [*growth.notes, note], dict(chosen.intervals)
    # The choice is itself uncertain, and today's size depends on it.
    if "theta" in intervals and behind <= _TENABLE:
        ends = *intervals["theta"], *other.intervals["theta"]
        intervals["theta"] = min(ends), max(ends)
        notes.append(f"The interval of θ, and so of N₀, also covers that under {other.history}, which remains tenable.")
    return checked(chosen.amended(compared=rivals, notes=notes, intervals=intervals))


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
