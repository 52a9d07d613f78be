"""Trees, kept as plain arrays that say which training records share a point's leaves.

Votes, means and quantiles all follow from those neighbours. Unlike scikit-learn's own forests, this form is small, is
stored without pickle, and gives out-of-bag quantiles.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import run_jobs
from jaxsfs.forests import PARTS
from jaxsfs.forests.trees import Planter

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
    plant: Planter,
    trees: int,
    random: np.random.Generator,
    *,
    watched: NDArray[np.intp] | None = None,
    per_tree: int = 1,
    most_draws: int = MOST_DRAWS,
    label: str | None = None,
) -> Grown:
    """Fit trees to bootstrap samples on all cores."""
    records, watched = plant.records, np.empty(0, np.intp) if watched is None else watched
    out_of_bag = np.empty((len(watched), trees, per_tree), np.int32)

    def fit(job: tuple[int, int]) -> Sequence[tuple[NDArray[Any], ...]]:
        start, own = job[0], np.random.default_rng(job[1])
        samples = own.integers(records, size=(min(plant.together, trees - start), min(records, most_draws)))
        weights, fitted = np.array([np.bincount(drawn, minlength=records) for drawn in samples]), []
        for index, (drawn, tree) in enumerate(zip(samples, plant(weights, own), strict=True)):
            members = drawn[np.argsort(tree.leaves[drawn], kind="stable")].astype(np.int32)
            sizes = np.bincount(tree.leaves[drawn], minlength=len(tree.feature)).astype(np.int32)
            found = _spread(members, np.append(0, sizes.cumsum()), tree.leaves[watched], per_tree)
            out_of_bag[:, start + index] = np.where(weights[index, watched, None] > 0, IN_BAG, found)
            fitted.append((tree.feature, tree.threshold, tree.to_right, sizes, members, tree.importance))
        return fitted

    jobs = [(start, int(random.integers(2**32))) for start in range(0, trees, plant.together)]
    *parts, importance = map(list, zip(*chain.from_iterable(run_jobs(fit, jobs, label=label)), strict=True))
    roots = np.cumsum([0, *map(len, parts[0][:-1])])
    feature, threshold, to_right, sizes, members = (np.concatenate(parts.pop(0)) for _ in range(5))
    first = np.concatenate([[0], sizes], dtype=np.int32).cumsum(dtype=np.int32)
    return Grown(Forest(roots, feature, threshold, to_right, first, members), out_of_bag, np.mean(importance, 0))


def _spread(members: NDArray[np.int32], first: NDArray[Any], leaves: NDArray[Any], count: int) -> NDArray[np.int32]:
    """``count`` evenly spaced members of each leaf."""
    start, size = first[leaves, None], (first[leaves + 1] - first[leaves])[:, None]
    return members[start + (2 * np.arange(count) + 1) * size // (2 * count)]
