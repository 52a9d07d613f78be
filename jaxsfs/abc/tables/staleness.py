"""Whether a table from another program was drawn from a project's priors. DIYABC's does not record them."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.scenarios.model import Draws, ScenarioModel

_DRAWS = 20_000  # at most, for comparison
_SURPRISE = 18  # minus the log of a chance too small for any of some hundreds of comparisons
_SLACK = 0.01  # in a share, for rounding that differs between programs


def prior_mismatch(model: ScenarioModel, stored: Draws) -> str | None:
    """What shows that the ``stored`` records come from other priors, conditions or weights, if anything does."""
    for name, values in zip(model.parameters, stored.parameters.T, strict=True):
        prior = model.priors[name]
        slack = np.where(values == np.round(values), 0.5, 0) + 1e-6 * np.abs(values)
        if (outside := (values < prior.low - slack) | (values > prior.high + slack)).any():
            return f"it has {name} = {values[outside][0]:g}, outside {prior}"
    fresh = model.draw(0, min(4 * len(stored.scenarios), _DRAWS), 0)
    for number in range(1, len(model.scenarios) + 1):
        own, rows = stored.scenarios == number, fresh.scenarios == number
        if _differ(own, rows):
            return f"scenario {number} has {own.mean():.0%} of its records, not about {rows.mean():.0%}"
        for column, name in enumerate(model.parameters):
            theirs, ours = stored.parameters[own, column], fresh.parameters[rows, column]
            if name in model.roles[number - 1] and min(len(theirs), len(ours)) and _differ(theirs, ours):
                return (
                    f"in scenario {number} its {name} runs from {theirs.min():g} to {theirs.max():g} with a median of"
                    f" {np.median(theirs):g}, which does not fit {model.priors[name]} and the conditions"
                )
    return None


def _differ(theirs: NDArray, ours: NDArray) -> bool:
    """Kolmogorov and Smirnov's test; and, as that is weak in the tails, whether ``ours`` reach far more widely."""
    from scipy.special import gammaln

    theirs, ours = np.sort(theirs.astype(np.float32)), np.sort(ours.astype(np.float32))
    m, n, points = len(theirs), len(ours), np.concatenate([theirs, ours])
    gap = np.abs(np.searchsorted(theirs, points, "right") / m - np.searchsorted(ours, points, "right") / n).max()
    beyond = max((ours < theirs[0]).sum(), (ours > theirs[-1]).sum())
    # Were both from one law, this is the chance that so many of the most extreme values are all ours.
    extreme = gammaln(n + 1) - gammaln(n - beyond + 1) - gammaln(m + n + 1) + gammaln(m + n - beyond + 1)
    return bool(max(2 * max(gap - _SLACK, 0) ** 2 * m * n / (m + n), -extreme) > _SURPRISE)
