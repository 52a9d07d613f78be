"""Reasons not to trust an analysis."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.forests.assessment import Assessment
from jaxsfs.forests.misfit import FLAG_BELOW

_NEAR_CHANCE = 0.8  # of the error of always choosing the commonest class
_STILL_FALLING = 0.05
_LIKE_PRIOR = 0.15  # the largest gap between the two distribution functions
_FEW_RECORDS = 500


def misfit(p_value: float, what: str) -> list[str]:
    text = f"The data lie outside {what} (p = {p_value:.2g}), so probabilities and intervals may mislead."
    return [f"{text} Look at the check's extreme statistics, and at the priors."] * (p_value < FLAG_BELOW)


def near_chance(assessment: Assessment) -> list[str]:
    error = np.mean(assessment.predicted != assessment.truth)
    chance = 1 - np.bincount(assessment.truth).max() / len(assessment.truth)
    text = (
        f"The statistics hardly tell these scenarios apart: the error is {error:.2f}, and guessing gives {chance:.2f}."
    )
    return [text] * bool(chance and error > _NEAR_CHANCE * chance)


def small_table(assessments: dict[str, Assessment], fewest: int) -> list[str]:
    """``fewest`` is the records of the rarest scenario in use."""
    gains = {name: item.halving for name, item in assessments.items() if item.halving is not None}
    falling = [
        f"{rise:.0%} for {name}" for name, (rise, error) in gains.items() if rise > max(_STILL_FALLING, 2 * error)
    ]
    if falling:
        return [f"More records would help: half as many raise the error by {', '.join(falling)}."]
    return [f"More records would help: a scenario has only {fewest}."] * (fewest < _FEW_RECORDS)


def like_prior(sample: NDArray[np.float64], prior: NDArray[np.float64]) -> bool:
    grid = np.quantile(prior, np.linspace(0.02, 0.98, 49), method="lower") * (1 + 1e-6)
    below = (np.searchsorted(np.sort(values), grid, side="right") / len(values) for values in (sample, prior))
    return bool(np.abs(np.subtract(*below)).max() < _LIKE_PRIOR)
