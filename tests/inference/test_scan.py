from dataclasses import replace

import numpy as np
import pytest

from jaxsfs import InputError, Spectra, loglik, scan, simulate

AXES = {"theta": np.geomspace(1, 30, 7), "growth": [0, 1, 4, 20], "beta": [-1.7, -1, 0, 2, 30]}


@pytest.fixture(scope="module")
def spectra():
    return simulate(n=6, loci=12, theta=5, growth=1, seed=4)


def test_shared_particles_agree_with_exact_values_everywhere(spectra):
    surface, exact = scan(spectra, **AXES, sampler="filter"), scan(spectra, **AXES, sampler="exact")
    scores = np.abs(surface.loglik - exact.loglik) / surface.se
    assert np.mean(scores < 2) > 0.85 and scores.max() < 4.5
    assert np.mean(np.abs(surface.loglik - exact.loglik[:, :, ::-1]) < 2 * surface.se) < 0.5
    assert surface.se[exact.loglik > exact.best_loglik - 3].max() < 0.03 * len(spectra) ** 0.5
    assert surface.best_loglik == surface.loglik.max()


def test_axes_keep_their_order_and_match_single_points(spectra):
    variable = replace(spectra[spectra.counts.any(axis=1)], invariant_kept=False)
    surface = scan(variable, theta=[9, 2, 9, 4], growth=[3, 0], beta=-1, sampler="exact")
    expected = [
        [loglik(variable, theta=t, growth=g, beta=-1, sampler="exact").loglik for g in (3, 0)] for t in (9, 2, 9, 4)
    ]
    assert surface.loglik[..., 0] == pytest.approx(np.array(expected), abs=1e-6)
    assert not surface.se.any()


def test_a_best_point_on_the_edge_is_flagged():
    spectra = Spectra.from_counts([[2], [3], [1]])
    assert "theta = 1;" in scan(spectra, theta=[0.2, 0.5, 1]).warnings[0]
    assert not scan(spectra, theta=[1, 2, 4]).warnings


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ({"theta": []}, "theta"),
        ({"theta": [1, -1]}, "theta"),
        ({"beta": [[0, 1]]}, "beta"),
        ({"growth": [0, np.nan]}, "growth"),
        ({"theta": np.ones(5_000), "growth": np.ones(5_000)}, "limit"),
    ],
)
def test_refusals(spectra, axes, cause):
    with pytest.raises(InputError, match=cause):
        scan(spectra, **{"theta": 1} | axes)


def test_a_scan_of_no_loci_is_refused():
    with pytest.raises(InputError, match="there are no loci"):
        scan(Spectra.from_counts([[1, 0]])[:0], theta=[1, 2])
