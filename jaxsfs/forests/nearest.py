"""Traditional ABC, as baselines: the nearest 5% of the records, as they are or after a local regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import one_blas_thread, run_jobs
from jaxsfs.forests import PARTS
from jaxsfs.forests.assessment import Assessment, summarise

TOLERANCE = 0.05

_FEWEST_KEPT = 10
_TESTED = {False: 1000, True: 300}  # records, without and with a regression for each
_RIDGE = 1e-3  # of the kept records' total weight, on standardised statistics


@dataclass(frozen=True)
class Nearest:
    """Statistics over their median absolute deviations, with a ``response``: classes, or a parameter's values."""

    scale: NDArray[np.float32]
    table: NDArray[np.float32]
    response: NDArray[Any]
    regress: bool

    @classmethod
    def fit(cls, statistics: NDArray[np.float32], response: NDArray[Any], regress: bool) -> "Nearest":
        deviation = np.median(np.abs(statistics - np.median(statistics, 0)), 0)
        scale = np.where(deviation > 0, deviation, np.maximum(statistics.std(0), np.float32(1e-30)))
        return cls(scale, (statistics / scale).astype(np.float32, copy=False), response, regress)

    def neighbours(
        self, point: NDArray[np.floating], part: int | None = None, without: int | None = None
    ) -> NDArray[np.intp]:
        """The kept records, nearest first."""
        distances = self._distances(point, slice(None))
        if without is not None:
            distances[without] = np.inf
        kept = np.argsort(distances)[: max(_FEWEST_KEPT, round(TOLERANCE * len(distances)))]
        return kept if part is None else kept[part::PARTS]

    def predict(
        self, point: NDArray[np.floating], part: int | None = None, without: int | None = None
    ) -> tuple[NDArray[np.intp], NDArray[np.float64], int]:
        """The kept records by class, probabilities and the winner."""
        from sklearn.linear_model import LogisticRegression

        kept = self.neighbours(point, part, without)
        votes = np.bincount(self.response[kept], minlength=self.response.max() + 1)
        probabilities = votes / len(kept)
        if self.regress and np.count_nonzero(votes) > 1:
            offsets, weights = self._around(point, kept)
            model = LogisticRegression(tol=1e-3, max_iter=1000).fit(offsets, self.response[kept], weights)
            probabilities[model.classes_] = model.predict_proba(0 * offsets[:1])[0]
        return votes, probabilities, int(probabilities.argmax())

    def values(
        self, point: NDArray[np.floating], records: NDArray[Any], part: int | None = None
    ) -> NDArray[np.float64]:
        """The records' values, moved to the point by a ridge regression of their logits within the table's range."""
        from sklearn.linear_model import Ridge

        if not self.regress:
            return self.response[records]
        margin = 1e-3 * np.ptp(self.response)
        low, high = self.response.min() - margin, self.response.max() + margin
        logits = np.log((self.response[records] - low) / (high - self.response[records]))
        offsets, weights = self._around(point, records)
        logits -= offsets @ Ridge(_RIDGE * weights.sum()).fit(offsets, logits, weights).coef_
        return np.clip(low + (high - low) * (1 + np.tanh(logits / 2)) / 2, low + margin, high - margin)

    def _distances(self, point: NDArray[np.floating], records: Any) -> NDArray[np.float32]:
        offsets = self.table[records] - (point / self.scale).astype(np.float32)
        return np.einsum("ij,ij->i", offsets, offsets)

    def _around(self, point: NDArray[np.floating], records: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Standardised offsets from the point, and Epanechnikov weights."""
        offsets, distances = self.table[records] - point / self.scale, self._distances(point, records)
        spread = offsets.std(0)
        return (offsets / np.where(spread > 0, spread, np.inf)).astype(float), 1.001 - distances / max(
            distances.max(), 1e-30
        )


def train_nearest(
    statistics: NDArray[np.float32], response: NDArray[Any], regress: bool, progress: bool
) -> tuple[Nearest, Assessment]:
    """Errors are by leaving one record out. A ``response`` of integers is classes."""
    method, tested = Nearest.fit(statistics, response, regress), np.arange(min(len(response), _TESTED[regress]))

    def predict(record: int) -> Any:
        point = statistics[record]
        if response.dtype.kind == "i":
            return method.predict(point, without=record)[2]
        return summarise(method.values(point, method.neighbours(point, without=record))[None])[0]

    with one_blas_thread():
        predicted = run_jobs(predict, tested.tolist(), label="Testing" if progress else None)
    return method, Assessment(tested, response[tested], np.array(predicted))
