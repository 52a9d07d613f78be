"""Trained methods, which apply to any number of data sets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs.abc.analysis import diagnostics
from jaxsfs.abc.analysis.observations import Columns, Observation
from jaxsfs.abc.analysis.results import DISTURBED, FLAWED, TABLE, Choice, Estimate, Estimates
from jaxsfs.forests import PARTS
from jaxsfs.forests.assessment import SUMMARIES, Assessment, mean_and_error, summarise
from jaxsfs.forests.learned import LearnedEstimator
from jaxsfs.forests.misfit import FLAG_BELOW, Misfit
from jaxsfs.forests.network import Opinions

type Seen = NDArray[np.float64] | Opinions  # what the methods of an estimator take of a data set


@dataclass(frozen=True)
class Fallback:
    """The robust method, which answers for data that are far from every record that the usual one ``knows``.

    Most data never need it, so until it is stored ``trained`` is a function that trains it once.
    """

    knows: Misfit
    trained: "Chooser | Estimator | Callable[[], Chooser | Estimator]"


@dataclass(frozen=True)
class Chooser:
    """Call it on a data set to get a ``Choice``. ``method`` is None if there is only one class."""

    name: str
    groups: list[list[int]]
    columns: Columns
    method: Any
    assessment: Assessment
    misfit: Misfit
    records: int
    warnings: list[str]
    fallback: Fallback | None = None
    robust: bool = False

    def __call__(self, data: Observation) -> Choice:
        point = self.columns.point(data)
        return _answering(self, point)._choice(data, point)

    def _choice(self, data: Observation, point: NDArray[np.float64]) -> Choice:
        p_value, classes = float(self.misfit.p_values(point[None])[0]), len(self.groups)
        tested_on = _tested_on(self, [self.assessment], p_value)
        tested = self.assessment.among(flawed=tested_on == FLAWED)
        votes, probabilities, winner = self._predict(point, None)
        spread = np.std([self._predict(point, part)[1] for part in range(PARTS)], axis=0, ddof=1)
        confusion = np.bincount(tested.truth * classes + tested.predicted, minlength=classes**2)
        return Choice(
            winner + 1,
            self.groups,
            votes.tolist(),
            probabilities.tolist(),
            (spread / np.sqrt(PARTS)).tolist(),
            float(probabilities[winner]),
            float(1 - probabilities[winner]),
            *mean_and_error(tested.predicted != tested.truth),
            confusion.reshape(classes, classes).tolist(),
            *_importance_and_curve(tested, self.columns),
            p_value,
            self.name,
            self.records,
            _warnings(self, data, p_value, "every scenario"),
            tested_on,
        )

    def probabilities(self, data: Observation) -> NDArray[np.float64]:
        """Only these, which is much faster for many data sets."""
        point = self.columns.point(data)
        return _answering(self, point)._predict(point, None)[1]

    def _predict(
        self, point: NDArray[np.float64], part: int | None
    ) -> tuple[NDArray[np.intp], NDArray[np.float64], int]:
        return (np.zeros(1, np.intp), np.ones(1), 0) if self.method is None else self.method.predict(point, part)


@dataclass(frozen=True)
class Target:
    method: Any
    assessment: Assessment

    def sample(self, seen: Seen, part: int | None = None) -> NDArray[np.float64]:
        return self.method.values(seen, self.method.neighbours(seen, part), part)


@dataclass(frozen=True)
class Estimator:
    """Call it on a data set to get ``Estimates``."""

    name: str
    scenario: int
    columns: Columns
    targets: dict[str, Target]
    misfit: Misfit
    records: int
    warnings: list[str]
    fallback: Fallback | None = None
    robust: bool = False

    def __call__(self, data: Observation) -> Estimates:
        point = self.columns.point(data)
        return _answering(self, point)._estimates(data, point)

    def _estimates(self, data: Observation, point: NDArray[np.float64]) -> Estimates:
        p_value, seen = float(self.misfit.p_values(point[None])[0]), self._seen(point)
        tested_on = _tested_on(self, [target.assessment for target in self.targets.values()], p_value)
        found = {name: self._estimate(target, seen, tested_on == FLAWED) for name, target in self.targets.items()}
        warnings = _warnings(self, data, p_value, f"scenario {self.scenario}")
        if vague := [
            name for name, estimate in found.items() if diagnostics.like_prior(estimate.sample, estimate.prior)
        ]:
            warnings.append(f"The data say little about {', '.join(vague)}: the posterior is close to the prior.")
        return Estimates(self.scenario, found, p_value, self.name, self.records, warnings, tested_on)

    def samples(self, data: Observation) -> dict[str, NDArray[np.float64]]:
        """Only each target's posterior draws, which is much faster for many data sets."""
        targets, seen = self._asked(data)
        return {name: target.sample(seen) for name, target in targets.items()}

    def joint_sample(
        self, data: Observation, count: int, random: np.random.Generator, *, flawless: bool = False
    ) -> dict[str, NDArray[np.float64]]:
        """Approximate draws of all targets together: each takes them from one record that is near for some target.

        ``flawless`` leaves out what the flaws of real data add to their spread, to suit simulations without those.
        """
        targets, seen = self._asked(data)
        near = np.concatenate([target.method.neighbours(seen) for target in targets.values()])
        tested = next(iter(targets.values())).assessment
        if flawless and tested.flawed is not None and len(clean := near[np.isin(near, tested.records[~tested.flawed])]):
            near = clean
        records = random.choice(near, count)
        return {name: target.method.values(seen, records) for name, target in targets.items()}

    def _asked(self, data: Observation) -> tuple[dict[str, Target], Seen]:
        own = _answering(self, point := self.columns.point(data))
        return own.targets, own._seen(point)

    def _seen(self, point: NDArray[np.float64]) -> Seen:
        """Learned targets share an ensemble, which is asked once."""
        method = next((target.method for target in self.targets.values()), None)
        return method.ensemble.outputs(point) if isinstance(method, LearnedEstimator) else point

    def _estimate(self, target: Target, seen: Seen, flawed: bool) -> Estimate:
        tested, neighbours = target.assessment.among(flawed=flawed), target.method.neighbours(seen)
        sample = target.method.values(seen, neighbours)
        parts = np.vstack([summarise(target.sample(seen, part)[None]) for part in range(PARTS)])
        errors = dict(zip(SUMMARIES, (parts.std(0, ddof=1) / np.sqrt(PARTS)).tolist(), strict=True))
        truth, (mean, median, low, high) = tested.truth, tested.predicted.T
        weights = np.bincount(neighbours, minlength=tested.records.max() + 1)[tested.records]
        size, slack = np.where(truth == 0, np.nan, np.abs(truth)), 1e-6 * np.abs(truth)
        losses = {
            "nmae_mean": np.abs(mean - truth) / size,
            "nmae_median": np.abs(median - truth) / size,
            "coverage90": 1.0 * ((low - slack <= truth) & (truth <= high + slack)),
        }
        measures: dict[str, Any] = dict(zip(SUMMARIES, summarise(sample[None])[0].tolist(), strict=True))
        for name, loss in losses.items():
            measures[name], errors[name] = mean_and_error(loss[np.isfinite(loss)])
            measures[f"local_{name}"] = _weighted_mean(loss, weights)
        # Raynal et al. take the variance from the neighbours' own errors, as their forest's weights are too wide.
        variance = _weighted_mean((mean - truth) ** 2, weights) if self.name == "classic" else float(sample.var())
        importance, curve = _importance_and_curve(tested, self.columns)
        return Estimate(
            **measures,
            variance=variance,
            se=errors,
            importance=importance,
            error_by_trees=curve,
            sample=sample,
            prior=truth,
        )


def _answering[Trained: (Chooser, Estimator)](trained: Trained, point: NDArray[np.float64]) -> Trained:
    if trained.fallback is None or not trained.fallback.knows.is_far(point):
        return trained
    robust: Any = trained.fallback.trained
    return robust if isinstance(robust, Chooser | Estimator) else robust()  # type: ignore[return-value]


def _tested_on(trained: Chooser | Estimator, assessments: list[Assessment], p_value: float) -> str:
    """Errors are reported for the kind of record that the data are like."""
    if trained.robust:
        return DISTURBED
    return FLAWED if p_value < FLAG_BELOW and any(each.flawed is not None for each in assessments) else TABLE


def _warnings(trained: Chooser | Estimator, data: Observation, p_value: float, what: str) -> list[str]:
    return list(
        dict.fromkeys([*diagnostics.misfit(p_value, what), *trained.columns.diagnostics(data), *trained.warnings])
    )


def _weighted_mean(values: NDArray[np.float64], weights: NDArray[np.intp]) -> float:
    kept = np.isfinite(values) & (weights > 0)
    return float(np.average(values[kept], weights=weights[kept])) if kept.any() else np.nan


def _importance_and_curve(tested: Assessment, columns: Columns) -> tuple[dict[str, float], list[list[float]]]:
    """Importance, largest first, and the error against the number of trees."""
    if tested.importance is None or tested.error_by_trees is None:
        return {}, []
    pairs = zip([*columns.used, *tested.extra_features], tested.importance.tolist(), strict=True)
    return dict(sorted(pairs, key=lambda pair: -pair[1])), tested.error_by_trees.tolist()
