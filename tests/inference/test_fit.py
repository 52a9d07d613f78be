from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import optimize, stats

import jaxsfs
from jaxsfs import InputError, Spectra, loglik, read_spectra, simulate
from jaxsfs.likelihood import shapes
from tests.reference.peers import msprime_counts

fit = partial(jaxsfs.fit, theta_shape=np.inf)  # the search of θ, growth and β alone
DROP = stats.chi2.ppf(0.95, 1) / 2
BOUNDS = {"theta": (0.1, 300), "growth": (0, 300), "beta": (-1.99, 1000)}


@pytest.fixture(scope="module")
def spectra():
    return simulate(n=6, loci=60, theta=2.5, growth=1.5, beta=-1, seed=5)


def exact_maximum(spectra, start, **fixed):
    """By SciPy's search on the exact solver, which shares nothing with ``fit``."""
    names = [name for name in start if name not in fixed]

    def cost(values):
        return -loglik(spectra, **dict(zip(names, values, strict=True)), **fixed, sampler="exact").loglik

    return -optimize.minimize(
        cost, [start[name] for name in names], bounds=[BOUNDS[name] for name in names], tol=1e-7
    ).fun


@pytest.fixture(scope="module")
def top(spectra):
    return exact_maximum(spectra, {"theta": 2.5, "growth": 1.5, "beta": -1})


@pytest.mark.parametrize(
    ("method", "seed", "small_runs"),
    [
        ("gradient", 0, False),
        pytest.param("gradient", 0, True, marks=pytest.mark.thorough),
        pytest.param("de", 5, True, marks=pytest.mark.thorough),  # 5 has a large step between its tiles
    ],
)
def test_both_searches_reach_the_exact_maximum(spectra, top, method, seed, small_runs, monkeypatch):
    if not small_runs:  # which suit these loci, but would compile the filter again
        monkeypatch.setattr(shapes, "_LEAST_RUN", shapes._USUAL_RUN)
    result = fit(spectra, method=method, sampler="filter", seed=seed)
    assert top - loglik(spectra, **result.estimates, sampler="exact").loglik < 0.05
    assert abs(result.loglik - top) < 0.05 + 4 * result.se
    assert not result.at_bound and not result.unidentified and not result.warnings


def test_intervals_end_where_the_exact_profile_has_dropped(spectra, top):
    result = fit(spectra, sampler="exact")
    assert (result.loglik, result.se) == (pytest.approx(top, abs=1e-3), 0)
    for name, ends in result.intervals.items():
        for end in filter(None, ends):
            assert top - exact_maximum(spectra, result.estimates, **{name: end}) == pytest.approx(DROP, abs=0.05)


@pytest.mark.thorough
def test_estimate_se_is_the_spread_between_seeds(spectra):
    results = [fit(spectra, beta=-1, sampler="filter", particles=1024, seed=seed) for seed in range(12)]
    spread = np.std([result.estimates["growth"] for result in results], ddof=1)
    reported = np.mean([result.estimate_se["growth"] ** 2 for result in results]) ** 0.5
    assert 0.4 < spread / reported < 2


def test_intervals_cover_the_truth_of_msprime_data():
    fits = [
        fit(Spectra.from_counts(msprime_counts(5, 100, 2, 2, seed)), free=["theta", "growth"]) for seed in range(1, 13)
    ]

    def covered(name, value):
        return sum(low <= value <= high for low, high in (result.intervals[name] for result in fits))

    assert covered("theta", 2) >= 10 and covered("growth", 2) >= 10
    assert covered("theta", 0.8) <= 2


@pytest.mark.parametrize("start", [{"theta": 0.01}, {"theta": 5_000, "growth": 50}])
def test_a_far_start_finds_the_same_optimum(spectra, start):
    near, far = (fit(spectra, free=["theta", "growth"], beta=-1, **given, sampler="exact") for given in ({}, start))
    assert far.estimates == pytest.approx(near.estimates, rel=0.01)


def test_bounds_are_kept_and_reported(spectra):
    result = fit(spectra, free="theta", bounds={"theta": (4, 9)})
    assert result.estimates == {"theta": 4} and result.at_bound == ["theta"]
    assert result.intervals["theta"][0] == 4 and (result.model.growth, result.model.beta) == (0, 0)
    assert any("bound" in warning for warning in result.warnings)


def test_star_like_data_leave_growth_and_theta_open():
    result = fit(Spectra.from_counts([[6, 0, 0, 0], [4, 0, 0, 0]]), beta=0)
    assert result.unidentified == ["theta", "growth"]
    assert result.intervals["theta"][1] == result.intervals["growth"][1] == np.inf


def test_variable_loci_alone_give_the_true_theta():
    spectra = simulate(n=6, loci=3_000, theta=0.3, seed=6)
    variable = spectra[spectra.counts.any(axis=1)]
    low, high = fit(replace(variable, invariant_kept=False), free=["theta"]).intervals["theta"]
    assert low < 0.3 < high < fit(variable, free=["theta"]).intervals["theta"][0]


@pytest.mark.parametrize(("path", "unidentified"), [("woodmouse/woodmouse.fasta", ["beta"]), ("ms-rehh/ms.out", [])])
@pytest.mark.thorough
def test_real_files(shared_data, path, unidentified):
    result = fit(read_spectra(shared_data / "sfs" / path), free=["theta", "growth", "beta"], likelihood="full")
    assert result.unidentified == unidentified
    assert all(low <= result.estimates[name] <= high for name, (low, high) in result.intervals.items())
    assert any("four-gamete" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"theta": 1, "growth": 0, "beta": 0}, "nothing to fit"),
        ({"method": "newton"}, "method"),
        ({"beta": 0, "bounds": {"beta": (0, 1)}}, "must be free"),
        ({"growth": -1}, "growth"),
    ],
)
def test_refusals(spectra, options, cause):
    with pytest.raises(InputError, match=cause):
        fit(spectra, **options)


def test_no_site_is_refused():
    with pytest.raises(InputError, match="no usable site"):
        fit(Spectra.from_counts([[0, 0], [0, 0]]))
