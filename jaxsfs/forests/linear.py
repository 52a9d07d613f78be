"""Linear axes of the statistics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_MOST_ROWS = 30_000  # enough for a covariance
_WIDE = 1_000
_PLS_SHARE = 0.9
_MOST_PLS_AXES = 100


@dataclass(frozen=True)
class Axes:
    centre: NDArray[np.floating]
    scale: NDArray[np.floating]
    matrix: NDArray[np.floating]

    def standardise(self, statistics: NDArray[np.floating]) -> NDArray[np.float32]:
        return ((statistics - self.centre) / self.scale).astype(np.float32, copy=False)

    def __call__(self, statistics: NDArray[np.floating]) -> NDArray[np.float32]:
        return self.standardise(statistics) @ self.matrix.astype(np.float32)

    def then(self, other: "Axes") -> "Axes":
        """The axes of ``other``, which was fitted to these, up to a shift."""
        return Axes(self.centre, self.scale, self.matrix / other.scale @ other.matrix)


def _standardised(
    statistics: NDArray[np.floating], dtype: type = np.float64
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.floating]]:
    rows: NDArray = statistics[:_MOST_ROWS].astype(dtype)
    centre, scale = rows.mean(0, np.float64).astype(np.float32), rows.std(0, np.float64).astype(np.float32)
    scale = np.where(scale > 0, scale, np.float32(1))
    return centre, scale, (rows - centre) / scale


def principal_axes(statistics: NDArray[np.floating], count: int, floor: float | None = None) -> Axes:
    """With a ``floor``, axes are whitened as if each statistic had that much noise, in standard deviations."""
    from sklearn.decomposition import PCA

    # Wide tables get a randomised solver, and only the leading axes, for which float32 is enough.
    centre, scale, rows = _standardised(statistics, np.float32 if statistics.shape[1] > _WIDE else np.float64)
    pca = PCA(min(count, *rows.shape), copy=False, iterated_power=3, random_state=0).fit(rows)
    spread = 1 if floor is None else np.sqrt(pca.explained_variance_ + floor**2)
    return Axes(centre, scale, (pca.components_.T / spread).astype(np.float32))


def discriminant_axes(statistics: NDArray[np.floating], labels: NDArray[np.intp]) -> Axes:
    """LDA, with all classes weighted equally."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    centre, scale, rows = _standardised(statistics)
    classes = len(np.unique(labels[:_MOST_ROWS]))
    with np.errstate(invalid="ignore"):  # classes with one mean have no axis
        lda = LinearDiscriminantAnalysis(priors=np.full(classes, 1 / classes)).fit(rows, labels[:_MOST_ROWS])
    return Axes(centre, scale, lda.scalings_[:, : classes - 1])


def least_squares_axes(statistics: NDArray[np.floating], values: NDArray[np.floating]) -> Axes:
    """PLS, keeping the axes that together explain at most 90% of what all statistics do."""
    from sklearn.cross_decomposition import PLSRegression

    centre, scale, rows = _standardised(statistics)
    response = values[:_MOST_ROWS] - values[:_MOST_ROWS].mean()
    solution, _, rank, _ = np.linalg.lstsq(rows, response, rcond=1e-6)
    wanted, most = _PLS_SHARE * np.sum((rows @ solution) ** 2), min(rank, _MOST_PLS_AXES, len(rows) // 4)
    for count in sorted({min(count, most) for count in (8, 32, most)}):
        pls = PLSRegression(count, scale=False).fit(rows, response)
        explained = np.cumsum((response @ pls.x_scores_) ** 2 / np.sum(pls.x_scores_**2, 0))
        if explained[-1] > wanted:
            break
    return Axes(centre, scale, pls.x_rotations_[:, explained <= wanted])
