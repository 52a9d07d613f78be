"""The path sampler, against the exact solver on loci small enough for it and against the filter on larger ones."""

import numpy as np
import pytest

from jaxsfs import Spectra, loglik, scan
from jaxsfs.likelihood import kernels, shapes
from jaxsfs.likelihood.estimator import Estimator

CLASSES = [(1, 1), (1, 2), (5, 5), (1, 11), (4, 7, 8), (1, 1, 1, 1), (3, 3, 3, 10), (6, 7, 10, 11)]


def loci(n, classes):
    return Spectra.from_counts([np.bincount(sizes, minlength=n)[1:] for sizes in classes])


@pytest.fixture
def by_paths(monkeypatch):
    monkeypatch.setattr(shapes, "_PATHS_FROM", 2)
    monkeypatch.setattr(shapes, "_MANY_PATHS_FROM", 2)
    monkeypatch.setattr(Estimator, "_cheaper_to_sample", lambda self, grid: self.spectra.n > 0)
    draw = kernels.growth_banks

    def by_paths(*arguments):
        assert arguments[-2].paths, "the filter stood in for the path sampler"
        return draw(*arguments)

    monkeypatch.setattr(kernels, "growth_banks", by_paths)


@pytest.mark.parametrize(
    ("point", "folded"),
    [
        ({"theta": 0.1}, False),
        ({"theta": 5, "growth": 8, "beta": -1.6}, True),
        ({"theta": 1, "beta": 30}, False),
        pytest.param({"theta": 0.1}, True, marks=pytest.mark.thorough),
        pytest.param({"theta": 5, "growth": 8, "beta": -1.6}, False, marks=pytest.mark.thorough),
        pytest.param({"theta": 1, "beta": 30}, True, marks=pytest.mark.thorough),
    ],
)
def test_agrees_with_the_exact_solver(by_paths, point, folded):
    spectra = loci(12, CLASSES).fold() if folded else loci(12, CLASSES)
    result = loglik(spectra, **point, error=0.03)
    exact, wrong = (loglik(spectra, **point | {"theta": x * point["theta"]}, sampler="exact") for x in (1, 1.1))
    assert np.all(np.abs(result.locus_loglik - exact.locus_loglik) < 4 * result.locus_se)
    assert np.any(np.abs(result.locus_loglik - wrong.locus_loglik) > 4 * result.locus_se)


def test_partial_trees_serve_other_betas(by_paths):
    spectra, axes = loci(12, CLASSES), {"theta": 1, "growth": [0, 1], "beta": np.linspace(-1, 3, 7)}
    surface = scan(spectra, **axes)
    assert np.all(np.abs(surface.loglik - scan(spectra, **axes, sampler="exact").loglik) < 4 * surface.se)
    assert surface.se.max() < 0.5


@pytest.mark.thorough
def test_agrees_with_the_filter_in_a_large_sample():
    spectra, point = loci(100, [(1, 2), (31, 31), (7, 64), (1, 99, 3)]), {"theta": 0.3, "growth": 2, "beta": -0.5}
    ours, theirs = (loglik(spectra, **point, sampler=sampler, error=0.05) for sampler in (None, "filter"))
    assert np.all(np.abs(ours.locus_loglik - theirs.locus_loglik) < 4 * np.hypot(ours.locus_se, theirs.locus_se))
