"""Summaries of each locus's spectrum that mean the same at any sample size."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.harmonic import harmonic
from jaxsfs.data.spectra import Spectra

FEATURES = (
    "sites",
    "singletons",
    "doubletons",
    "rare",
    "common",
    "frequent",
    "nearly_fixed",
    "diversity",
    "fay_wu",
    "classes",
    "fullest",
)
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
SUMMARIES = (
    *(f"{summary}_{name}" for summary in ("pooled", "mean", "spread", "trend") for name in FEATURES),
    *(f"quantile_{round(100 * level)}" for level in _QUANTILES),
    "invariant_loci",
)


def class_weights(n: int, width: int) -> NDArray:
    """[j - 1, feature], for those ``FEATURES`` that are sums over sites."""
    j = np.arange(1, width + 1)
    p = np.minimum(j / n, 1)
    bands = [(j > 2) & (p <= 0.25), (p > 0.25) & (p < 0.75), p >= 0.75, j == n - 1]
    pairs = 2 * n / (n - 1)
    return np.stack([j > 0, j == 1, j == 2, *bands, pairs * p * (1 - p), pairs * p**2], axis=1) * (j < n)[:, None]


def locus_features(counts: NDArray, n: NDArray) -> NDArray:
    """[locus, feature]. ``classes`` counts those with a site, and ``fullest`` the sites in the largest of them."""
    features = np.empty((len(n), len(FEATURES)))
    for size in np.unique(n).tolist():
        features[n == size, :-2] = counts[n == size] @ class_weights(size, counts.shape[1])
    features[:, -2], features[:, -1] = np.count_nonzero(counts, axis=1), counts.max(axis=1)
    return features


def shape_features(counts: NDArray, n: NDArray, scales: NDArray) -> NDArray:
    """The same as shares of the sites, after the log of their number for the locus's size and length."""
    return _as_shapes(locus_features(counts, n), n, scales)


def tajimas_d(spectra: Spectra) -> NDArray[np.float64]:
    """Tajima's (1989) D for each locus; NaN without a site, with n below 4, or where classes are omitted."""
    features, n = locus_features(spectra.counts, spectra.n), spectra.n.astype(float)
    sites, diversity = features[:, 0], features[:, FEATURES.index("diversity")]
    a1, a2 = harmonic(spectra.n), harmonic(spectra.n, 2)
    c1 = (n + 1) / (3 * (n - 1)) - 1 / a1
    c2 = 2 * (n**2 + n + 3) / (9 * n * (n - 1)) - (n + 2) / (a1 * n) + a2 / a1**2
    variance = c1 / a1 * sites + c2 / (a1**2 + a2) * sites * (sites - 1)
    defined = (sites > 0) & (n > 3) & (not spectra.omitted)
    return (diversity - sites / a1) / np.sqrt(np.where(defined, variance, np.nan))


def summarise(counts: NDArray, design: Spectra) -> NDArray:
    """[data set, summary], from [data set, locus, class]. A ``trend`` is a feature's covariance with diversity."""
    sets, loci, width = counts.shape
    flat, n = counts.reshape(-1, width), np.tile(design.n, sets)
    totals = locus_features(flat, n).reshape(sets, loci, -1)
    shapes = _as_shapes(totals, design.n, design.theta_scales)
    pooled, centred = (
        _as_shapes(totals.sum(axis=1), np.array([2]), np.array([loci])),
        shapes - shapes.mean(1, keepdims=True),
    )
    trends = (centred * centred[..., :1]).mean(axis=1)
    quantiles = np.quantile(shapes[..., 0], _QUANTILES, axis=1).T
    invariant = np.mean(totals[..., :1] == 0, axis=1)
    return np.hstack([pooled, shapes.mean(axis=1), centred.std(axis=1), trends, quantiles, invariant])


def _as_shapes(features: NDArray, n: NDArray, scales: NDArray) -> NDArray:
    sites = features[..., :1]
    density = np.log((sites + 0.5) / (scales * harmonic(n))[:, None])
    return np.concatenate([density, features[..., 1:] / np.maximum(sites, 1)], axis=-1)
