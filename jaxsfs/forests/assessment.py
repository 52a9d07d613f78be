"""How well a method does on records that it did not train on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs.forests.forest import IN_BAG

SUMMARIES = ("mean", "median", "q05", "q95")
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Assessment:
    """Predictions for test ``records``: a class, or the ``SUMMARIES`` of a posterior.

    Attributes
    ----------
    error_by_trees
        Rows of a number of trees and the error with so many: the share misclassified, or the mean squared error.
    halving
        How much higher the error is after training on half of the records, relative to it, and the standard error.
    importance
        For each statistic, then each of ``extra_features``.
    flawed
        The test records that were given flaws, if any were.
    """

    records: NDArray[np.intp]
    truth: NDArray[Any]
    predicted: NDArray[Any]
    error_by_trees: NDArray[np.float64] | None = None
    halving: tuple[float, float] | None = None
    importance: NDArray[np.float64] | None = None
    extra_features: tuple[str, ...] = ()
    flawed: NDArray[np.bool_] | None = None

    def among(self, *, flawed: bool) -> "Assessment":
        """The test records with flaws, or those without; or all, if they are of one kind."""
        if self.flawed is None:
            return self
        own = self.flawed == flawed
        return replace(
            self, records=self.records[own], truth=self.truth[own], predicted=self.predicted[own], flawed=None
        )


def mean_and_error(values: NDArray[Any]) -> tuple[float, float]:
    if len(values) < 2:
        return float(values[0]) if len(values) else np.nan, np.nan
    return float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values)))


def halving(half: NDArray[Any], whole: NDArray[Any]) -> tuple[float, float]:
    """From the same records' losses under both trainings."""
    rise, error = mean_and_error(half.astype(float) - whole)
    scale = max(float(whole.mean()), 1e-12)
    return rise / scale, error / scale


def tree_counts(trees: int) -> NDArray[np.intp]:
    """Where to report the error against the number of trees."""
    return np.unique(np.geomspace(min(10, trees), trees, 12).round().astype(np.intp))


def summarise(samples: NDArray[np.floating]) -> NDArray[np.float64]:
    """The ``SUMMARIES`` of each row, leaving out NaN."""
    ordered = np.sort(samples, axis=1)
    counts = np.maximum(np.isfinite(ordered).sum(1, keepdims=True), 1)
    quantiles = np.take_along_axis(ordered, (counts * np.array([0.5, 0.05, 0.95])).astype(np.intp), 1)
    return np.hstack([np.nansum(ordered, 1, np.float64, keepdims=True) / counts, quantiles])


def assess_posteriors(
    records: NDArray[np.intp],
    truth: NDArray[np.floating],
    out_of_bag: NDArray[np.int32],
    values: Callable[[slice, NDArray[np.int32]], NDArray[np.floating]],
) -> Assessment:
    """``values`` turns the neighbours of some of the ``records`` into their posterior samples."""
    trees = out_of_bag.shape[1]
    predicted, running = [], []
    for start in range(0, len(records), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        samples = np.where(out_of_bag[rows] == IN_BAG, np.float32(np.nan), values(rows, out_of_bag[rows]))
        predicted.append(summarise(samples.reshape(len(samples), -1)))
        seen = (out_of_bag[rows, :, 0] != IN_BAG).cumsum(1)
        running.append((np.nancumsum(samples.mean(2), 1) / np.where(seen, seen, np.nan))[:, tree_counts(trees) - 1])
    squares = (np.concatenate(running) - truth[:, None]) ** 2
    curve = np.column_stack([tree_counts(trees), np.nanmean(squares, 0)]).astype(np.float64)
    judged = np.isfinite(squares[:, -1])
    return Assessment(records[judged], truth[judged], np.concatenate(predicted)[judged], curve)


def running_votes(out_of_bag: NDArray[np.int32], labels: NDArray[np.intp], classes: int) -> list[NDArray[np.intp]]:
    """Each record's out-of-bag neighbours by class, at each of the ``tree_counts``."""
    votes, totals, start = np.zeros((len(out_of_bag), classes + 1), np.intp), [], 0
    padded, rows = np.append(labels, classes), np.arange(len(out_of_bag))
    for stop in tree_counts(out_of_bag.shape[1]):
        for neighbours in out_of_bag[:, start:stop].reshape(len(rows), -1).T:
            votes[rows, padded[neighbours]] += 1
        totals.append(votes[:, :-1].copy())
        start = stop
    return totals


def winners(votes: NDArray[Any], random: np.random.Generator) -> NDArray[np.intp]:
    """Ties are broken at random."""
    return np.argmax(votes + random.random(votes.shape) / 2, axis=-1)


def error_curve(
    running: list[NDArray[np.intp]], truth: NDArray[np.intp], trees: int, random: np.random.Generator
) -> NDArray[np.float64]:
    errors = [np.mean((winners(votes, random) != truth)[votes.any(1)]) for votes in running]
    return np.column_stack([tree_counts(trees), errors])
