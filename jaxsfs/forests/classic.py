"""The forests of DIYABC-RF (Pudlo et al. 2016; Raynal et al. 2019), with abcranger's settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs.forests.assessment import Assessment, assess_posteriors, error_curve, halving, running_votes, winners
from jaxsfs.forests.binned_trees import BINS, BinnedTrees
from jaxsfs.forests.forest import Forest, ScikitTrees, TreeKind, grow
from jaxsfs.forests.linear import Axes, discriminant_axes, least_squares_axes

NOISE = tuple(f"NOISE{i}" for i in range(1, 6))

_CUTS = np.sin(np.linspace(0, np.pi / 2, BINS + 1)[1:-1]) ** 2  # quantiles, closer together in the tails
_MOST_TESTED = 10_000
_SMALLEST_SPLIT = 4  # distinct records: on average the more than 5 draws that abcranger asks for


@dataclass(frozen=True)
class Features:
    """Statistics, linear axes and noise, each cut at its quantiles: trees use only order, and ties sort faster."""

    axes: Axes
    edges: NDArray[np.float32]
    noise: NDArray[np.float64]  # of any new data set

    @classmethod
    def fit(
        cls, statistics: NDArray[np.float32], axes: Axes, random: np.random.Generator
    ) -> tuple["Features", NDArray]:
        noise = random.random((len(statistics) + 1, len(NOISE)))
        table = np.hstack([statistics, axes(statistics), noise[1:]], dtype=np.float32)
        edges = np.quantile(table[:_MOST_TESTED], _CUTS, axis=0, method="lower").T
        features = cls(axes, edges, noise[0])
        return features, features._cut(table)

    def __call__(self, point: NDArray[np.floating]) -> NDArray[np.float32]:
        return self._cut(np.hstack([point, self.axes(point), self.noise], dtype=np.float32)[None])[0]

    def _cut(self, table: NDArray[np.float32]) -> NDArray[np.float32]:
        for column, edges in zip(table.T, self.edges, strict=True):
            column[:] = np.searchsorted(edges, column)
        return table

    def names(self, prefix: str) -> tuple[str, ...]:
        return (*(f"{prefix}{i + 1}" for i in range(self.axes.matrix.shape[1])), *NOISE)


@dataclass(frozen=True)
class ClassicChooser:
    """One forest votes, and a second says how often its winner is ``wrong`` near a point."""

    features: Features
    voters: Forest
    labels: NDArray[np.intp]
    critics: Forest
    wrong: NDArray[np.bool_]

    def predict(
        self, point: NDArray[np.floating], part: int | None = None
    ) -> tuple[NDArray[np.intp], NDArray[np.float64], int]:
        """Votes, probabilities and the winner. The losers share what the winner leaves, by their votes."""
        features, classes = self.features(point), self.labels.max() + 1
        ballots = self.labels[self.voters.neighbours(features)[:, 0]]
        votes = np.bincount(ballots, minlength=classes)
        winner, error = int(votes.argmax()), self.wrong[self.critics.neighbours(features, part)].mean()
        if part is not None:
            votes = np.bincount(self.labels[self.voters.neighbours(features, part)[:, 0]], minlength=classes)
        losers = np.where(np.arange(classes) == winner, 0, votes + 1e-9)
        return votes, np.where(losers, error * losers / losers.sum(), 1 - error), winner


@dataclass(frozen=True)
class ClassicEstimator:
    """A quantile regression forest."""

    features: Features
    forest: Forest
    truth: NDArray[np.float64]

    def neighbours(self, point: NDArray[np.floating], part: int | None = None) -> NDArray[np.int32]:
        return self.forest.neighbours(self.features(point), part).ravel()

    def values(
        self, point: NDArray[np.floating], records: NDArray[Any], part: int | None = None
    ) -> NDArray[np.float64]:
        return self.truth[records]


def train_classic_choice(
    statistics: NDArray[np.float32], labels: NDArray[np.intp], trees: int, random: np.random.Generator, progress: bool
) -> tuple[ClassicChooser, Assessment]:
    from sklearn.tree import DecisionTreeClassifier

    features, table = Features.fit(statistics, discriminant_axes(statistics, labels), random)
    records, classes, root = np.arange(len(table)), labels.max() + 1, math.sqrt(table.shape[1])
    voter = ScikitTrees(DecisionTreeClassifier, max_features=int(root))
    voters, out_of_bag, importance = grow(voter, table, labels, trees, random, watched=records, label=_label(progress))
    running = running_votes(out_of_bag, labels, classes)
    predicted, judged = winners(running[-1], random), np.flatnonzero(running[-1].any(1))

    def losses(neighbours: NDArray[np.int32]) -> NDArray[np.bool_]:
        return winners(running_votes(neighbours, labels, classes)[-1], random) != labels[: len(neighbours)]

    gain = _halving(voter, table, labels, out_of_bag, losses, random)
    del out_of_bag
    wrong = (predicted != labels)[judged]
    # On a yes or no, Gini impurity is the variance.
    critic = BinnedTrees(round(root), _SMALLEST_SPLIT)
    critics = grow(critic, table[judged], wrong, trees, random, label=_label(progress, "Posterior probability")).forest
    curve = error_curve(running, labels, trees, random)
    assessment = Assessment(judged, labels[judged], predicted[judged], curve, gain, importance, features.names("LDA"))
    return ClassicChooser(features, voters, labels, critics, wrong), assessment


def train_classic_estimate(
    statistics: NDArray[np.float32], truth: NDArray[np.float64], trees: int, random: np.random.Generator, progress: bool
) -> tuple[ClassicEstimator, Assessment]:
    features, table = Features.fit(statistics, least_squares_axes(statistics, truth), random)
    tested, response = np.arange(min(len(table), _MOST_TESTED)), (truth - truth.mean()) / truth.std()
    tree = BinnedTrees(max(1, table.shape[1] // 3), _SMALLEST_SPLIT)
    grown = grow(tree, table, response, trees, random, watched=tested, per_tree=6, label=_label(progress))
    single = truth.astype(np.float32)

    def losses(neighbours: NDArray[np.int32]) -> NDArray[np.float64]:
        seen = neighbours >= 0
        means = (single[neighbours] * seen).sum((1, 2)) / np.maximum(seen.sum((1, 2)), 1)
        return np.abs(means - truth[: len(neighbours)])

    assessment = replace(
        assess_posteriors(tested, truth[tested], grown.out_of_bag, lambda _, neighbours: single[neighbours]),
        halving=_halving(tree, table, response, grown.out_of_bag, losses, random),
        importance=grown.importance * truth.var(),
        extra_features=features.names("PLS"),
    )
    return ClassicEstimator(features, grown.forest, truth), assessment


def _halving(
    kind: TreeKind,
    table: NDArray[np.float32],
    response: NDArray[Any],
    out_of_bag: NDArray[np.int32],
    losses: Callable[[NDArray[np.int32]], NDArray[Any]],
    random: np.random.Generator,
) -> tuple[float, float]:
    """Compare a tenth of the trees with as many grown on the first half of the records."""
    half, (watched, trees, per_tree) = len(table) // 2, out_of_bag.shape
    tested, trees = np.arange(min(half, watched)), max(10, trees // 10)
    small = grow(kind, table[:half], response[:half], trees, random, watched=tested, per_tree=per_tree).out_of_bag
    return halving(losses(small), losses(out_of_bag[tested, :trees]))


def _label(progress: bool, text: str = "Growing trees") -> str | None:
    return text if progress else None
