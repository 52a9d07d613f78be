"""Trees, kept as plain arrays that say which training records share a point's leaves.

Votes, means and quantiles all follow from those neighbours. Unlike scikit-learn's forests, this form is small, is
stored without pickle, and gives out-of-bag quantiles.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import run_jobs
from jaxsfs.forests import PARTS

IN_BAG = -1
MOST_DRAWS = 100_000  # records in one tree, as in abcranger
PER_TREE = 60  # neighbours for a data set: a multiple of every leaf size up to 6, whose weights are thus exact


@dataclass(frozen=True)
class Forest:
    """Nodes of all trees, end to end. A left child follows its parent, and a leaf's ``feature`` is negative.

    The records drawn into node i's leaf are ``members[first[i]:first[i + 1]]``.
    """

    roots: NDArray[np.int64]
    feature: NDArray[np.int32]
    threshold: NDArray[np.float32]
    to_right: NDArray[np.int32]
    first: NDArray[np.int32]
    members: NDArray[np.int32]

    def neighbours(self, point: NDArray[np.floating], part: int | None = None) -> NDArray[np.int32]:
        """Records from the point's leaf in each tree, of shape (trees, ``PER_TREE``), all of equal weight."""
        roots, point = self.roots if part is None else self.roots[part::PARTS], point.astype(np.float32)
        leaves = descend(self.feature, self.threshold, self.to_right, roots, lambda features, _: point[features])
        return _spread(self.members, self.first, leaves, PER_TREE)


class Tree(NamedTuple):
    """Nodes as in a ``Forest``, the leaf of every record, and each feature's decrease in impurity."""

    feature: NDArray[np.int32]
    threshold: NDArray[np.float32]
    to_right: NDArray[np.int32]
    leaves: NDArray[np.intp]
    importance: NDArray[np.float64]


type Fitter = Callable[[NDArray[np.float64], list[int]], list[Tree]]  # given each tree's weights and seed


class TreeKind(Protocol):
    def together(self, draws: int) -> int:
        """How many trees of so many records one job fits."""

    def fitter(self, features: NDArray[np.floating], response: NDArray[Any]) -> Fitter: ...


class ScikitTrees:
    """One of scikit-learn's classes of tree, with its ``options``."""

    def __init__(self, make_tree: Callable[..., Any], **options: Any) -> None:
        self._make_tree = partial(make_tree, **options)

    def together(self, draws: int) -> int:
        return 1

    def fitter(self, features: NDArray[np.floating], response: NDArray[Any]) -> Fitter:
        columns, rows = np.asfortranarray(features, np.float32), np.ascontiguousarray(features, np.float32)

        def fit(weights: NDArray[np.float64], seed: int) -> Tree:
            tree = self._make_tree(random_state=seed).fit(columns, response, weights, check_input=False).tree_
            threshold = tree.threshold.astype(np.float32)  # rounded down, so that float32 features go the same way
            threshold = np.where(threshold > tree.threshold, np.nextafter(threshold, -np.inf), threshold)
            to_right = (tree.children_right - np.arange(tree.node_count)).astype(np.int32)
            importance = tree.compute_feature_importances(normalize=False) * weights.sum()
            return Tree(tree.feature.astype(np.int32), threshold, to_right, tree.apply(rows), importance)

        return lambda weights, seeds: list(map(fit, weights, seeds))


class Grown(NamedTuple):
    """``out_of_bag`` has the neighbours of each watched record by tree, or ``IN_BAG`` where the tree drew it.

    ``importance`` is each feature's decrease in impurity, summed over a tree's records and averaged over trees.
    """

    forest: Forest
    out_of_bag: NDArray[np.int32]
    importance: NDArray[np.float64]


def grow(
    kind: TreeKind,
    features: NDArray[np.floating],
    response: NDArray[Any],
    trees: int,
    random: np.random.Generator,
    *,
    watched: NDArray[np.intp] | None = None,
    per_tree: int = 1,
    most_draws: int = MOST_DRAWS,
    offered: NDArray[np.intp] | None = None,
    label: str | None = None,
) -> Grown:
    """Fit trees to bootstrap samples on all cores.

    Samples are drawn from the ``offered`` records, which may repeat some to give them more weight.
    """
    records, watched = len(features), np.empty(0, np.intp) if watched is None else watched
    pool = (np.arange(records) if offered is None else offered).astype(np.int32)
    out_of_bag, draws = np.empty((len(watched), trees, per_tree), np.int32), min(records, most_draws)
    fitter, seeds = kind.fitter(features, response), random.integers(2**32, size=trees).tolist()

    def fit(indices: tuple[int, ...]) -> list[tuple[NDArray[Any], ...]]:
        own = [seeds[index] for index in indices]
        drawn = [pool[np.random.default_rng(seed).integers(len(pool), size=draws, dtype=np.int32)] for seed in own]
        weights = np.array([np.bincount(sample, minlength=records) for sample in drawn], np.float64)
        return list(map(filled, indices, fitter(weights, own), drawn, weights))

    def filled(index: int, tree: Tree, drawn: NDArray[np.int32], weights: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        members = drawn[np.argsort(tree.leaves[drawn], kind="stable")]
        sizes = np.bincount(tree.leaves[drawn], minlength=len(tree.feature)).astype(np.int32)
        found = _spread(members, np.append(0, sizes.cumsum()), tree.leaves[watched], per_tree)
        out_of_bag[:, index] = np.where(weights[watched, None] > 0, IN_BAG, found)
        return tree.feature, tree.threshold, tree.to_right, sizes, members, tree.importance

    jobs = list(batched(range(trees), kind.together(draws)))
    *parts, importance = map(list, zip(*chain.from_iterable(run_jobs(fit, jobs, label=label)), strict=True))
    roots = np.cumsum([0, *map(len, parts[0][:-1])])
    feature, threshold, to_right, sizes, members = (np.concatenate(parts.pop(0)) for _ in range(5))
    first = np.concatenate([[0], sizes], dtype=np.int32).cumsum(dtype=np.int32)
    return Grown(Forest(roots, feature, threshold, to_right, first, members), out_of_bag, np.mean(importance, 0))


def descend(
    feature: NDArray[np.int32],
    threshold: NDArray[np.float32],
    to_right: NDArray[np.int32],
    roots: NDArray[Any],
    values: Callable[[NDArray[np.int32], NDArray[np.intp]], NDArray[Any]],
) -> NDArray[Any]:
    """The leaf at the end of a walk from each of the ``roots``. ``values`` gives some features for some walks."""
    nodes, walks = roots.copy(), np.arange(len(roots))
    while len(walks := walks[feature[nodes[walks]] >= 0]):
        at = nodes[walks]
        nodes[walks] = at + np.where(values(feature[at], walks) <= threshold[at], 1, to_right[at])
    return nodes


def _spread(members: NDArray[np.int32], first: NDArray[Any], leaves: NDArray[Any], count: int) -> NDArray[np.int32]:
    """``count`` evenly spaced members of each leaf."""
    start, size = first[leaves, None], (first[leaves + 1] - first[leaves])[:, None]
    return members[start + (2 * np.arange(count) + 1) * size // (2 * count)]
