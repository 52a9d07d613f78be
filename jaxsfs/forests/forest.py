"""scikit-learn's trees, kept as plain arrays that say which training records share a point's leaves.

Votes, means and quantiles all follow from those neighbours. Unlike scikit-learn's own forests, this form is small, is
stored without pickle, and gives out-of-bag quantiles.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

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
        nodes = (self.roots if part is None else self.roots[part::PARTS]).copy()
        point, inner = point.astype(np.float32), np.arange(len(nodes))
        while len(inner := inner[self.feature[nodes[inner]] >= 0]):
            at = nodes[inner]
            nodes[inner] += np.where(point[self.feature[at]] <= self.threshold[at], 1, self.to_right[at])
        return _spread(self.members, self.first, nodes, PER_TREE)


class Grown(NamedTuple):
    """``out_of_bag`` has the neighbours of each watched record by tree, or ``IN_BAG`` where the tree drew it.

    ``importance`` is each feature's decrease in impurity, summed over a tree's records and averaged over trees.
    """

    forest: Forest
    out_of_bag: NDArray[np.int32]
    importance: NDArray[np.float64]


def grow(
    make_tree: Callable[..., Any],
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
    """Fit trees to bootstrap samples on all cores. ``make_tree`` takes a ``random_state``.

    Samples are drawn from the ``offered`` records, which may repeat some to give them more weight.
    """
    records, watched = len(features), np.empty(0, np.intp) if watched is None else watched
    columns, rows = np.asfortranarray(features, np.float32), np.ascontiguousarray(features, np.float32)
    pool = (np.arange(records) if offered is None else offered).astype(np.int32)
    out_of_bag = np.empty((len(watched), trees, per_tree), np.int32)

    def fit(job: tuple[int, int]) -> tuple[NDArray[Any], ...]:
        index, seed = job
        drawn = pool[np.random.default_rng(seed).integers(len(pool), size=min(records, most_draws), dtype=np.int32)]
        weights = np.bincount(drawn, minlength=records).astype(np.float64)
        tree = make_tree(random_state=seed).fit(columns, response, weights, check_input=False).tree_
        leaves = tree.apply(rows)
        members = drawn[np.argsort(leaves[drawn], kind="stable")]
        sizes = np.bincount(leaves[drawn], minlength=tree.node_count).astype(np.int32)
        found = _spread(members, np.append(0, sizes.cumsum()), leaves[watched], per_tree)
        out_of_bag[:, index] = np.where(weights[watched, None] > 0, IN_BAG, found)
        threshold = tree.threshold.astype(np.float32)  # rounded down, so that single-precision features go the same way
        threshold = np.where(threshold > tree.threshold, np.nextafter(threshold, -np.inf), threshold)
        to_right = (tree.children_right - np.arange(tree.node_count)).astype(np.int32)
        importance = tree.compute_feature_importances(normalize=False) * len(drawn)
        return tree.feature.astype(np.int32), threshold, to_right, sizes, members, importance

    jobs = list(enumerate(random.integers(2**32, size=trees).tolist()))
    *parts, importance = map(list, zip(*run_jobs(fit, jobs, label=label), strict=True))
    roots = np.cumsum([0, *map(len, parts[0][:-1])])
    feature, threshold, to_right, sizes, members = (np.concatenate(parts.pop(0)) for _ in range(5))
    first = np.concatenate([[0], sizes], dtype=np.int32).cumsum(dtype=np.int32)
    return Grown(Forest(roots, feature, threshold, to_right, first, members), out_of_bag, np.mean(importance, 0))


def _spread(members: NDArray[np.int32], first: NDArray[Any], leaves: NDArray[Any], count: int) -> NDArray[np.int32]:
    """``count`` evenly spaced members of each leaf."""
    start, size = first[leaves, None], (first[leaves + 1] - first[leaves])[:, None]
    return members[start + (2 * np.arange(count) + 1) * size // (2 * count)]
