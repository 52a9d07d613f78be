"""Checking every fit, and turning to richer histories where growth does not explain the data."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import stdtr, xlogy

from jaxsfs.data.unlinked import rows_of
from jaxsfs.inference.checks.comparison import Comparison, compare
from jaxsfs.inference.checks.goodness import Goodness, dependence_of, quick_check
from jaxsfs.inference.fitting.composite import Leaning, towards_growth
from jaxsfs.inference.fitting.fitted import Fit, Origin
from jaxsfs.inference.fitting.maximum import fit_in
from jaxsfs.inference.histories import HISTORIES
from jaxsfs.likelihood.expected import Field
from jaxsfs.models.histories import History
from jaxsfs.models.parameters import Model

LEVEL, _LEANING = 0.05, 0.1  # to reject a model, and to look at richer ones
_LEAST_LOCI = 5  # fewer genealogies cannot tell richer histories apart
_ROUNDS = (("step", "bottleneck"), ("recent-growth", "steps"))
_CLEAR_LEAD, _TENABLE = 3.0, 7.0  # in AIC: by which a history must beat a simpler one, and growth may trail it
_RECENT = 0.02  # the age of the declines that an interval allows for, in coalescent units of the earlier size
_DECLINES = np.geomspace(1.05, 1_000, 60)  # the earlier size over today's
_BETTER = 0.25  # in log-likelihood; half of all spectra from a constant size favour some decline by more than 0


def checked(fit: Fit, check: Goodness) -> Fit:
    """With its check, whose verdict leads the warnings if it is a rejection."""
    return fit.amended(check=check, warnings=[*[check.verdict] * (check.p_value < LEVEL), *fit.warnings])


def best_supported(growth: Fit, origin_for: Callable[[History], Origin]) -> Fit:
    """This fit of growth, unless the data reject it and support a richer history.

    The choice is itself uncertain, and today's size depends on it, so θ's interval reaches the close rivals'.
    """
    check, chosen, declining, declines = cache(quick_check), growth, False, list[float]()
    enough = growth.origin.composite or len(rows_of(growth.origin.data)) >= _LEAST_LOCI
    if enough and growth.intervals["growth"][0] <= 0:
        field, dependence = dependence_of(growth)
        leaning = towards_growth(field, dependence, growth.model.beta)
        # This score test is keener than a check of every aspect.
        declining = stdtr(leaning.inflation.freedom, leaning.z) < _LEANING
        declines = _after_declines(growth.model, field, leaning)
    if declining or (enough and check(growth).rejects_spectrum(LEVEL)):
        chosen = _against_richer(growth, origin_for, check)
    if chosen.objective is not growth.objective:
        return checked(chosen, check(chosen))
    note = "A recent decline fits a little better, so the interval of θ, and so of N₀, allows for one."
    return checked(_reaching(chosen, declines, note), check(growth))


def _against_richer(growth: Fit, origin_for: Callable[[History], Origin], check: Callable[[Fit], Goodness]) -> Fit:
    def as_composite(origin: Origin) -> Origin:
        known = {name: value for name, value in growth.estimates.items() if name not in ("theta", "growth")}
        return origin._replace(composite=True, space=origin.space.fixing(known))

    # A richer history costs minutes by the full likelihood, so the composite one first says whether any is needed.
    first = growth if growth.origin.composite else fit_in(as_composite(growth.origin), intervals=False)
    fits, ranking, best = _contest(first, lambda history: as_composite(origin_for(history)), check)
    if best and not growth.origin.composite:
        fits, ranking, best = _contest(growth, origin_for, check)
    if best:
        origin, note = fits[best].origin, f"The best supported history is: {fits[best].history}."
        chosen = fit_in(origin._replace(space=replace(origin.space, starts=fits[best].estimates)))
        tenable = list(growth.intervals.get("theta", ())) if _lags(fits, ranking)[0] <= _TENABLE else []
    else:
        chosen, note, tenable = growth, "No richer history is clearly better.", [fits[ranking.best].model.theta]
    notes = [*growth.notes, f"The data lean away from growth and constant size. {note}"]
    if fits[0].likelihood != growth.likelihood:
        notes.append("The histories were compared by the composite likelihood.")
    chosen = chosen.amended(compared=ranking.rivals({fit.history: fit for fit in fits}), notes=notes)
    note = "The choice is close, so the interval of θ, and so of N₀, reaches the other history's."
    return _reaching(chosen, tenable, note)


def _contest(
    growth: Fit, origin_for: Callable[[History], Origin], check: Callable[[Fit], Goodness]
) -> tuple[list[Fit], Comparison, int]:
    """Fits of growth and of richer histories, their ranking, and the place of the simplest that is near the best."""
    fits = [growth]
    for names in _ROUNDS:
        fits += [fit_in(origin_for(HISTORIES[name]), intervals=False) for name in names]
        ranking = compare(fits, seed=growth.origin.precision.seed)
        close = [(len(fits[i].estimates), lag, i) for i, lag in enumerate(_lags(fits, ranking)) if lag <= _CLEAR_LEAD]
        if not check(fits[best := min(close)[2]]).rejects_spectrum(LEVEL):
            break
    return fits, ranking, best


def _lags(fits: list[Fit], ranking: Comparison) -> list[float]:
    """How far each fit trails in AIC. Growth of 0 is a constant size, which has one parameter less to pay for."""
    return [ranking.delta_aic[0] - 2 * (fits[0].model.growth == 0), *ranking.delta_aic[1:]]


def _after_declines(model: Model, field: Field, leaning: Leaning) -> list[float]:
    """Today's θ under each recent decline that explains the spectrum's shape better than this model does.

    Growth stops at 0, so its own interval takes for granted that there was none.
    """
    pooled, exposure = field.pooled(), np.bincount(field.kind, field.scales)

    def loglik_and_sites(model: Model) -> tuple[float, float]:
        means = field.means(model.form, model.values)
        return xlogy(pooled, means / means.sum(axis=1, keepdims=True)).sum(), exposure @ means.sum(axis=1)

    loglik, sites = loglik_and_sites(model)
    step = replace(model.form, family=HISTORIES["step"].family)
    declines = (step.model(model.values | {"time_1": _RECENT * size, "size_1": size}) for size in _DECLINES)
    logliks, totals = np.transpose(list(map(loglik_and_sites, declines)))
    return (model.theta * sites / totals)[logliks - loglik > _BETTER * leaning.inflation.widening].tolist()


def _reaching(fit: Fit, thetas: list[float], note: str) -> Fit:
    """With θ's interval widened to these values, within its bounds, and the note if that changes it."""
    if not (own := fit.intervals.get("theta")):
        return fit
    thetas = [*own, *np.clip(thetas, *fit.origin.space.bounds[fit.origin.space.axes["theta"]]).tolist()]
    if (wider := (min(thetas), max(thetas))) == own:
        return fit
    return fit.amended(intervals={**fit.intervals, "theta": wider}, notes=[*fit.notes, note])
