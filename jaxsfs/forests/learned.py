"""The default method: forests on axes that an ensemble of networks has learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, logsumexp, softmax

from jaxsfs.forests import PARTS
from jaxsfs.forests.assessment import Assessment, assess_posteriors, error_curve, halving, running_votes
from jaxsfs.forests.classic import NOISE
from jaxsfs.forests.forest import Forest, ScikitTrees, grow
from jaxsfs.forests.network import Ensemble, Opinions
from jaxsfs.forests.scores import Scale

if TYPE_CHECKING:
    from jaxsfs.forests.training import CrossFit

_MOST_DRAWS = 30_000
_MOST_TESTED_CHOICES, _MOST_TESTED_ESTIMATES = 50_000, 5000
_PER_TREE = 8
_SHARE_FLOOR = 0.01
_LOWEST_LOG = -15
_FLAWED_WEIGHT = 3  # some flaws cannot be seen in the statistics, so a posterior's tails must allow for them


@dataclass(frozen=True)
class LearnedChooser:
    """Probabilities pool the networks' and the forest's, in logs, with the two ``weights`` that calibrate them.

    ``groups`` says which of the ensemble's scenarios (columns) make up each class (rows).
    """

    ensemble: Ensemble
    groups: NDArray[np.bool_]
    forest: Forest
    labels: NDArray[np.intp]
    weights: NDArray[np.float64]

    def predict(
        self, point: NDArray[np.floating], part: int | None = None
    ) -> tuple[NDArray[np.intp], NDArray[np.float64], int]:
        """The trees' votes, probabilities and the winner."""
        axes = _class_axes(self.ensemble.outputs(point)[part].logits[None], self.groups)[0]
        members = self.labels[self.forest.neighbours(axes, part)][..., None] == np.arange(len(self.groups))
        probabilities = softmax(_evidence(axes, members.sum((0, 1))) @ self.weights)
        votes = np.bincount((members.sum(1) + probabilities / 2).argmax(1), minlength=len(self.groups))
        return votes, probabilities, int(probabilities.argmax())


@dataclass(frozen=True)
class LearnedEstimator:
    """The forest finds records with a like centre and spread, and their ``residuals`` are put around the point's."""

    ensemble: Ensemble
    head: tuple[int, int]  # the scenario and the target, among the ensemble's outputs
    scale: Scale
    forest: Forest
    residuals: NDArray[np.float32]

    def neighbours(self, opinions: Opinions, part: int | None = None) -> NDArray[np.int32]:
        """``opinions`` are the ``ensemble``'s, which serve all targets."""
        return self.forest.neighbours(self._axes(opinions, part), part).ravel()

    def values(self, opinions: Opinions, records: NDArray[Any], part: int | None = None) -> NDArray[np.float64]:
        centre, log_spread = self._axes(opinions, part)
        return self.scale.values(centre + np.exp(log_spread) * self.residuals[records]).astype(np.float64)

    def _axes(self, opinions: Opinions, part: int | None) -> NDArray[np.float32]:
        return np.array([values[self.head] for values in opinions[part][1:]])


def train_learned_choice(
    fit: "CrossFit",
    statistics: NDArray[np.float32],
    scenarios: NDArray[np.intp],
    groups: NDArray[np.bool_],
    trees: int,
    random: np.random.Generator,
) -> tuple[LearnedChooser, Assessment]:
    from sklearn.tree import ExtraTreeClassifier

    rows = np.flatnonzero(groups.sum(0)[scenarios])
    labels, axes = groups.argmax(0)[scenarios[rows]], _class_axes(fit.held_out.logits[rows], groups)
    tested = np.arange(min(len(rows), _MOST_TESTED_CHOICES))
    tree = ScikitTrees(ExtraTreeClassifier, max_features=min(len(groups), 8), min_samples_leaf=_leaf(len(rows)) // 2)
    grown = grow(tree, axes, labels, trees, random, watched=tested, per_tree=_PER_TREE // 2, most_draws=_MOST_DRAWS)
    running = running_votes(grown.out_of_bag, labels, len(groups))
    evidence = _evidence(axes[tested], running[-1])
    weights = _calibrate(evidence, labels[tested])
    first = rows % PARTS == 0
    halved = _class_axes(fit.halved.logits[rows[first] // PARTS], groups)
    assessment = Assessment(
        tested,
        labels[tested],
        (evidence @ weights).argmax(1),
        error_curve(running, labels[tested], trees, random),
        halving(halved.argmax(1) != labels[first], axes[first].argmax(1) != labels[first]),
        _importance(statistics, rows, np.exp(axes), random),
        NOISE,
        _flawed(fit, rows[tested]),
    )
    return LearnedChooser(fit.ensemble, groups, grown.forest, labels, weights), assessment


def train_learned_estimate(
    fit: "CrossFit",
    statistics: NDArray[np.float32],
    rows: NDArray[np.intp],
    head: tuple[int, int],
    target: Sequence[NDArray[np.floating]],
    trees: int,
    random: np.random.Generator,
) -> tuple[LearnedEstimator, Assessment]:
    """``rows`` are the scenario's records, and ``target`` their values and normal scores."""
    from sklearn.tree import ExtraTreeRegressor

    truth, scores = target
    scale, centre, log_spread = Scale.fit(truth), *(values[rows, head[1]] for values in fit.held_out[1:])
    residuals, tested = (scores - centre) * np.exp(-log_spread), np.arange(min(len(rows), _MOST_TESTED_ESTIMATES))
    # Splits look for changes in the residuals' tails as well as their middle.
    below = (residuals[:, None] < np.quantile(residuals, [0.1, 0.5, 0.9])).astype(np.float64)
    tree, axes = (
        ScikitTrees(ExtraTreeRegressor, min_samples_leaf=_leaf(len(rows))),
        np.column_stack([centre, log_spread]),
    )
    offered = np.repeat(np.arange(len(rows)), np.where(fit.flawed[rows], _FLAWED_WEIGHT, 1))
    grown = grow(
        tree, axes, below, trees, random, watched=tested, per_tree=_PER_TREE, most_draws=_MOST_DRAWS, offered=offered
    )

    def values(some: slice, neighbours: NDArray[np.int32]) -> NDArray[np.float32]:
        at, spread = centre[tested[some], None, None], np.exp(log_spread[tested[some], None, None])
        return scale.values(at + spread * residuals[neighbours])

    first = rows % PARTS == 0
    halved = fit.halved.centre[rows[first] // PARTS, head[1]]
    assessment = assess_posteriors(tested, truth[tested], grown.out_of_bag, values)
    assessment = replace(
        assessment,
        flawed=_flawed(fit, rows[assessment.records]),
        halving=halving(np.abs(halved - scores[first]), np.abs(centre - scores)[first]),
        importance=_importance(statistics, rows, centre, random),
        extra_features=NOISE,
    )
    # Residuals are one network's, and the mean of all lacks the part on which they disagree.
    narrowing = np.float32(np.sqrt(max(1 - fit.discord[head] / residuals.var(), 0.7)))
    return LearnedEstimator(fit.ensemble, head, scale, grown.forest, narrowing * residuals), assessment


def _flawed(fit: "CrossFit", rows: NDArray[np.intp]) -> NDArray[np.bool_] | None:
    """A robust ensemble's test records are all disturbed, and so of one kind."""
    return fit.flawed[rows] if fit.flawed[rows].any() and not fit.ensemble.robust else None


def _leaf(records: int) -> int:
    return max(10, round(2 * min(records, _MOST_DRAWS) ** 0.5))


def _class_axes(logits: NDArray[np.float32], groups: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The networks' log-probability of each class."""
    pooled = np.column_stack([logsumexp(logits[:, members], axis=1) for members in groups])
    return np.maximum(log_softmax(pooled, axis=1), _LOWEST_LOG)


def _evidence(axes: NDArray[np.float32], neighbours: NDArray[np.intp]) -> NDArray[np.float64]:
    shares = neighbours / np.maximum(neighbours.sum(-1, keepdims=True), 1)
    return np.stack([axes, np.log(shares + _SHARE_FLOOR)], -1)


def _calibrate(evidence: NDArray[np.float64], labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """Maximise the held-out likelihood. A slight pull to equal weights keeps them finite when no record is wrong."""
    from scipy.optimize import minimize

    own = evidence[np.arange(len(labels)), labels].sum(0)

    def cost(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores, pull = evidence @ weights, weights - 0.5
        expected = np.einsum("ik,ikw->w", softmax(scores, axis=1), evidence)
        return logsumexp(scores, axis=1).sum() - own @ weights + pull @ pull, expected - own + 2 * pull

    return minimize(cost, np.full(2, 0.5), jac=True, bounds=[(0, None)] * 2).x


def _importance(
    statistics: NDArray[np.float32], rows: NDArray[np.intp], axes: NDArray[np.floating], random: np.random.Generator
) -> NDArray[np.float64]:
    """The forests proper see only axes, so a small one is grown to predict those from the statistics."""
    from sklearn.tree import ExtraTreeRegressor

    rows = rows[:3000]
    table = np.hstack([statistics[rows], random.random((len(rows), len(NOISE)))], dtype=np.float32)
    tree = ScikitTrees(ExtraTreeRegressor, max_features="sqrt", min_samples_leaf=5)
    return grow(tree, table, axes[: len(rows)].astype(np.float64), 60, random).importance
