"""Fitted trees as plain arrays, and scikit-learn's in that form."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Tree(NamedTuple):
    """Nodes as in a ``Forest``, each record's leaf, and each feature's decrease in impurity summed over the draws."""

    feature: NDArray[np.int32]
    threshold: NDArray[np.float32]
    to_right: NDArray[np.int32]
    leaves: NDArray[np.intp]
    importance: NDArray[np.float64]


class Planter(Protocol):
    """Fits trees to one table, so many ``together``. ``weights`` say how often each tree drew each record."""

    records: int
    together: int

    def __call__(self, weights: NDArray[np.intp], random: np.random.Generator) -> list[Tree]: ...


class ScikitTrees:
    """``make_tree`` takes a ``random_state``."""

    together = 1

    def __init__(self, make_tree: Callable[..., Any], features: NDArray[np.floating], response: NDArray[Any]) -> None:
        self.records, self._make_tree, self._response = len(features), make_tree, response
        self._columns, self._rows = np.asfortranarray(features, np.float32), np.ascontiguousarray(features, np.float32)

    def __call__(self, weights: NDArray[np.intp], random: np.random.Generator) -> list[Tree]:
        return [self._fit(own.astype(np.float64), int(random.integers(2**32))) for own in weights]

    def _fit(self, weights: NDArray[np.float64], seed: int) -> Tree:
        tree = self._make_tree(random_state=seed).fit(self._columns, self._response, weights, check_input=False).tree_
        threshold = tree.threshold.astype(np.float32)  # rounded down, so that single-precision features go the same way
        return Tree(
            tree.feature.astype(np.int32),
            np.where(threshold > tree.threshold, np.nextafter(threshold, -np.inf), threshold),
            (tree.children_right - np.arange(tree.node_count)).astype(np.int32),
            tree.apply(self._rows),
            tree.compute_feature_importances(normalize=False) * weights.sum(),
        )
