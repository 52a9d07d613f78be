"""Whether a data set could be one of the simulated ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import one_blas_thread, run_jobs
from jaxsfs.forests.linear import Axes, principal_axes

FLAG_BELOW, FAR_BELOW = 0.05, 0.01

_NEIGHBOURS = 10
_MOST_REFERENCE, _MOST_TESTED = 8000, 2000
_AXES, _FLOOR = 200, 0.02
_ROWS_AT_ONCE, _GROUP = 256, 32


@dataclass(frozen=True)
class Misfit:
    """A point's distance to its nearest records, on whitened axes, over those records' distance to their own.

    The ratio allows for the records being denser in some parts of the prior. Its null distribution, ``null``, comes
    from records that are used for nothing else, so the p-value is exact.
    """

    axes: Axes
    reference: NDArray[np.float32]
    spacing: NDArray[np.float64]
    null: NDArray[np.float64]

    @classmethod
    def fit(cls, statistics: NDArray[np.float32]) -> "Misfit":
        tested = min(len(statistics) // 3, _MOST_TESTED)
        rest = statistics[tested:][:_MOST_REFERENCE]
        axes = principal_axes(rest, min(_AXES, len(rest) // 5 + 1), _FLOOR)
        reference = axes(rest)
        spacing = np.maximum(_nearest(reference, reference, skip=1)[0].mean(1), 1e-6)
        return cls(axes, reference, spacing, cls(axes, reference, spacing, np.empty(0))._scores(statistics[:tested]))

    def p_values(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        above = len(self.null) - np.searchsorted(np.sort(self.null), self._scores(points))
        return (above + 1) / (len(self.null) + 1)

    def is_far(self, point: NDArray[np.floating]) -> bool:
        return bool(self._scores(point[None])[0] > np.quantile(self.null, 1 - FAR_BELOW))

    def severity(self, point: NDArray[np.floating]) -> float:
        """0 down to a p-value of 0.03, rising to 1 at 0.005."""
        return float(np.interp(self._scores(point[None])[0], np.quantile(self.null, [0.97, 0.995]), [0, 1]))

    def error(self, p_value: float) -> float:
        return float(np.sqrt(p_value * (1 - p_value) / len(self.null)))

    def _scores(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        distances, nearest = _nearest(self.reference, self.axes(points))
        return distances.mean(1) / self.spacing[nearest].mean(1)


def shares_below(statistics: NDArray[np.float32], point: NDArray[np.floating]) -> NDArray[np.float64]:
    """For each statistic, the share of records below the point's value. Ties, to single precision, count half."""
    margin = 1e-6 * np.abs(point)
    return ((statistics < point - margin).mean(0) + (statistics <= point + margin).mean(0)) / 2


def _nearest(reference: NDArray[np.float32], points: NDArray[np.float32], skip: int = 0) -> tuple[NDArray, NDArray]:
    """Distances and indices, by brute force: scikit-learn's takes longer to set up than one point takes here."""
    count, norms = min(_NEIGHBOURS + skip, len(reference)), np.einsum("ij,ij->i", reference, reference)

    def search(rows: NDArray[np.float32]) -> tuple[NDArray, NDArray]:
        nearest = _smallest(norms - 2 * rows @ reference.T, count)
        return np.sort(np.linalg.norm(reference[nearest] - rows[:, None], axis=2))[:, skip:], nearest

    if len(points) <= _ROWS_AT_ONCE:
        return search(points)
    with one_blas_thread():
        distances, nearest = zip(
            *run_jobs(search, np.array_split(points, len(points) // _ROWS_AT_ONCE + 1)), strict=True
        )
    return np.vstack(distances), np.vstack(nearest)


def _smallest(table: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    """The columns of each row's least values. They lie in as many groups with the least minima, which are far fewer."""
    groups = max(-(-table.shape[1] // _GROUP), count)
    table = np.pad(table, ((0, 0), (0, groups * _GROUP - table.shape[1])), constant_values=np.inf)
    best = np.argpartition(table.reshape(len(table), _GROUP, groups).min(1), count - 1)[:, :count]
    columns = (best[..., None] + groups * np.arange(_GROUP)).reshape(len(table), -1)
    return np.take_along_axis(columns, np.argpartition(np.take_along_axis(table, columns, 1), count - 1)[:, :count], 1)
