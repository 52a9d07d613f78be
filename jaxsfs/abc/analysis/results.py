"""What an analysis finds. Scenarios and groups are numbered from 1, and each ``_se`` is a Monte Carlo error."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TABLE, FLAWED, DISTURBED = "table", "flawed", "disturbed"

_NOT_PLAIN = {"plain": False}  # for drawing: too large for JSON


@dataclass(frozen=True)
class Choice:
    """The best ``scenario``, or the best of the ``groups``. Lists follow their order.

    Attributes
    ----------
    votes
        Of trees; for the baselines, the records kept.
    prior_error
        The share of test records misclassified.
    local_error
        That share near the data: 1 less the posterior probability.
    confusion
        Test records, with the true class by row and the chosen one by column.
    error_by_trees
        Pairs of a number of trees and the error of their vote.
    fit_p_value
        The overall goodness of fit of these scenarios.
    tested_on
        The records that the errors are for: the "table"'s, ones "flawed" like real data, or "disturbed" ones.
    """

    scenario: int
    groups: list[list[int]]
    votes: list[int]
    probabilities: list[float]
    probabilities_se: list[float]
    posterior_probability: float
    local_error: float
    prior_error: float
    prior_error_se: float
    confusion: list[list[int]] = field(repr=False)
    importance: dict[str, float] = field(repr=False)
    error_by_trees: list[list[float]] = field(repr=False)
    fit_p_value: float
    method: str
    records: int
    warnings: list[str]
    tested_on: str = TABLE


@dataclass(frozen=True)
class Estimate:
    """One target's posterior.

    Attributes
    ----------
    q05, q95
        The ends of the 90% interval.
    nmae_mean, nmae_median, coverage90
        Over test records from the prior: the mean of |estimate - truth| / |truth|, and the share in the interval.
    local_nmae_mean, local_nmae_median, local_coverage90
        The same over the test records near the data.
    se
        The standard errors of the point estimates, the interval's ends and the three global measures.
    sample, prior
        Draws from the posterior and the prior.
    """

    mean: float
    median: float
    q05: float
    q95: float
    variance: float
    nmae_mean: float
    nmae_median: float
    coverage90: float
    local_nmae_mean: float
    local_nmae_median: float
    local_coverage90: float
    se: dict[str, float] = field(repr=False)
    importance: dict[str, float] = field(repr=False)
    error_by_trees: list[list[float]] = field(repr=False)
    sample: NDArray[np.float64] = field(repr=False, metadata=_NOT_PLAIN)
    prior: NDArray[np.float64] = field(repr=False, metadata=_NOT_PLAIN)


@dataclass(frozen=True)
class Estimates:
    """Posteriors under one scenario, by target. ``tested_on`` is as in ``Choice``."""

    scenario: int
    targets: dict[str, Estimate]
    fit_p_value: float
    method: str
    records: int
    warnings: list[str]
    tested_on: str = TABLE

    def __getitem__(self, target: str) -> Estimate:
        return self.targets[target]


@dataclass(frozen=True)
class Projection:
    """Some records and the data, on the first two axes, or on the only one."""

    records: NDArray[np.float32]
    scenarios: NDArray[np.int32]
    observed: NDArray[np.float32]


@dataclass(frozen=True)
class Check:
    """Whether simulations from the prior, or from a posterior, look like the data.

    Attributes
    ----------
    p_value
        The share of simulated data sets that are as far from the others. Below 0.05, ``misfit`` is set.
    scenario_p_values
        The same among each scenario's records.
    tails
        For each statistic, the share of records below the observed value.
    scenario_tails
        The same by scenario.
    projections
        "PCA", and "LDA" if there are several scenarios.
    """

    p_value: float
    p_value_se: float
    misfit: bool
    scenario_p_values: dict[int, float]
    tails: dict[str, float] = field(repr=False)
    scenario_tails: dict[int, dict[str, float]] = field(repr=False)
    projections: dict[str, Projection] = field(repr=False, metadata=_NOT_PLAIN)
    records: int
    warnings: list[str]

    def extreme(self, most: int = 10) -> dict[str, float]:
        """The statistics in the outer 1% on either side, furthest first."""
        outer = sorted((min(share, 1 - share), name) for name, share in self.tails.items())
        return {name: self.tails[name] for tail, name in outer[:most] if tail < 0.01}


@dataclass(frozen=True)
class Analysis:
    """All that ``run_abc`` finds. ``predictive`` is None if the project has no design to simulate."""

    check: Check
    choice: Choice
    estimates: Estimates
    predictive: Check | None
    settings: dict[str, Any]

    @property
    def warnings(self) -> list[str]:
        parts = (self.check, self.choice, self.estimates, self.predictive)
        return list(dict.fromkeys(warning for part in parts if part for warning in part.warnings))


def plain(result: Any) -> Any:
    """A result as dicts and lists, without its samples."""
    if is_dataclass(result):
        return {item.name: plain(getattr(result, item.name)) for item in fields(result) if item.metadata != _NOT_PLAIN}
    return {str(key): plain(value) for key, value in result.items()} if isinstance(result, Mapping) else result
