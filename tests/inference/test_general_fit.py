"""Fits of richer models, and what follows from a fit."""

import pickle
from functools import partial

import jax
import numpy as np
import pytest
from scipy import optimize, stats

import jaxsfs
from jaxsfs import Bottleneck, InputError, Model, Piecewise, Skyline, Spectra, Unlinked, loglik, simulate
from tests.reference.peers import bottleneck, msprime_counts

fit = partial(jaxsfs.fit, theta_shape=np.inf)  # which the exact solver can check
DROP = stats.chi2.ppf(0.95, 1) / 2
TRUTH = {"theta": 6, "bottleneck_size": 0.05, "bottleneck_start": 0.15}


@pytest.fixture(scope="module")
def spectra():
    counts = msprime_counts(4, 120, 6, 0, changes=bottleneck(0.05, 0.15, 0.25))
    return Spectra.from_counts(counts, lengths=1_000)


@pytest.fixture(scope="module")
def dip(spectra):
    return fit(spectra, beta=0, history=Bottleneck(duration=0.1), particles=1024)


def exact_at(spectra, model, **values):
    return loglik(spectra, **model.replace(**values).keywords, sampler="exact").loglik


def test_a_bottleneck_is_found(spectra, dip):
    assert all(dip.intervals[name][0] < value < dip.intervals[name][1] for name, value in TRUTH.items())
    assert not dip.intervals["bottleneck_size"][0] < 0.5 < dip.intervals["bottleneck_size"][1] and not dip.warnings
    at_estimate = exact_at(spectra, dip.model)
    assert abs(dip.loglik - at_estimate) < 0.15 + 4 * dip.se and at_estimate > exact_at(spectra, dip.model, **TRUTH)


@pytest.mark.thorough
def test_a_bottleneck_s_interval_ends_where_the_exact_profile_has_dropped(spectra, dip):
    exact = fit(spectra, beta=0, history=Bottleneck(duration=0.1), sampler="exact")
    assert exact.loglik - exact_at(spectra, dip.model) < 0.15 and abs(dip.loglik - exact.loglik) < 0.15 + 4 * dip.se
    for name, ends in exact.intervals.items():
        assert np.log(dip.intervals[name]) == pytest.approx(np.log(ends), abs=0.12 * np.ptp(np.log(ends)))

    # SciPy's own search confirms one end of the exact fit.
    def cost(x):
        start = exact.intervals["bottleneck_start"][1]
        return -exact_at(spectra, exact.model, theta=np.exp(x[0]), bottleneck_size=np.exp(x[1]), bottleneck_start=start)

    near = np.log([exact.model.theta, exact.estimates["bottleneck_size"]])
    found = optimize.minimize(cost, near, method="SLSQP", bounds=near[:, None] + [-0.7, 0.7], options={"ftol": 0.003})
    assert exact.loglik + found.fun == pytest.approx(DROP, abs=0.1)


def test_the_surface_can_be_compiled_mapped_and_differentiated(spectra, dip):
    surface, theta = jaxsfs.surface(spectra, dip.model, particles=1024), dip.estimates["theta"]
    thetas = theta * np.array([0.9, 1, 1.1])
    heights, slopes = jax.jit(jax.vmap(jax.value_and_grad(lambda s, x: s(theta=x), 1), (None, 0)))(surface, thetas)
    exact = np.array([exact_at(spectra, dip.model, theta=x) for x in thetas])
    assert abs(heights[1] - exact[1]) < 4 * surface.error() < 3
    assert np.diff(heights) == pytest.approx(np.diff(exact), abs=0.3)
    assert float(slopes[1]) == pytest.approx(float(heights[2] - heights[0]) / (0.2 * theta), abs=0.15)
    assert surface.error(theta=5 * theta) > 3 * surface.error()


def test_real_units_follow_from_the_mutation_rate(dip):
    found, values = jaxsfs.in_units(dip, jaxsfs.Units(1e-7, generation_time=3)), dip.estimates
    size = values["theta"] / (4 * 1e-7 * 1_000)
    assert found["N0"][:3] == pytest.approx(np.array([values["theta"], *dip.intervals["theta"]]) / 4e-4, rel=0.02)
    assert found["bottleneck_start_years"].estimate == pytest.approx(values["bottleneck_start"] * 2 * size * 3)
    assert found["bottleneck_size"].low < 0.05 * 6 / 4e-4 < found["bottleneck_size"].high


def test_the_band_holds_the_true_history(dip):
    times = np.array([0.05, 0.2, 1.0])
    _, low, high = dip.size_band(times * 3)
    assert np.all(low <= [6, 0.3, 6]) and np.all(high >= [6, 0.3, 6]) and low[0] > 3


def test_aic_and_the_check_prefer_the_true_history(spectra, dip):
    constant = fit(spectra, free="theta")
    ranking = jaxsfs.compare([constant, dip])
    exact = 2 * (exact_at(spectra, dip.model) - constant.loglik) - 4
    assert ranking.best == 1 and abs(ranking.delta_aic[0] - exact) < 4 * ranking.se[0] + 0.3
    assert jaxsfs.check_fit(constant).p_value < 0.01 < jaxsfs.check_fit(dip).p_value
    with pytest.raises(InputError, match="same data"):
        jaxsfs.compare([dip, fit(spectra[:50], free="theta")])


@pytest.mark.thorough
def test_both_bootstraps_agree_with_the_profile(spectra, dip):
    constant = fit(simulate(n=4, loci=200, theta=2, seed=1), free="theta")
    for result, options in ((dip, {"replicates": 100}), (constant, {"replicates": 40, "kind": "parametric"})):
        spread = np.std(np.log(jaxsfs.bootstrap(result, **options).replicates["theta"]))
        assert spread == pytest.approx(np.ptp(np.log(result.intervals["theta"])) / 3.92, rel=0.35)


def test_a_fit_can_be_sent_between_processes(dip):
    copy = pickle.loads(pickle.dumps(dip))
    assert (copy.model, copy.intervals, copy.aic) == (dip.model, dip.intervals, dip.aic)


def test_ratio_tests_hold_their_level_and_have_power():
    fits = [
        fit(Unlinked.from_counts(row), free=["theta", "growth"])
        for row in np.random.default_rng(1).poisson(300 / np.arange(1, 8), (60, 7))
    ]
    p = np.array([jaxsfs.ratio_test(result, growth=0).p_value for result in fits])
    # Half of the estimates lie on the boundary, and below a half p is uniform.
    assert (
        stats.binomtest(np.sum(p < 0.25), 60, 0.25).pvalue > 0.001 < stats.binomtest(np.sum(p > 0.49), 60, 0.5).pvalue
    )
    lopsided = fit(simulate(n=6, loci=150, theta=2, beta=-1.7, seed=1), growth=0)
    assert jaxsfs.ratio_test(lopsided, beta=0).p_value < 1e-3
    assert jaxsfs.ratio_test(lopsided, beta=lopsided.intervals["beta"][1]).p_value == pytest.approx(0.05, abs=0.01)


def test_a_test_may_fix_every_parameter():
    spectra = simulate(n=4, loci=50, theta=2, seed=1)
    for result in (fit(spectra, free="theta"), fit(spectra, free="theta", likelihood="composite")):
        assert jaxsfs.ratio_test(result, theta=result.intervals["theta"][0]).p_value == pytest.approx(0.05, abs=0.01)


def test_composite_intervals_allow_for_linkage():
    """Sites of one locus share a tree, so taking them as independent would cover about a third of the time."""
    sets = [simulate(n=10, loci=100, theta=30, seed=seed) for seed in range(60)]

    def ends(datasets, **options):
        return np.array([fit(data, free="theta", **options).intervals["theta"] for data in datasets]).T

    low, high = ends(sets, likelihood="composite")
    assert stats.binomtest(np.sum((low < 30) & (high > 30)), 60, 0.95).pvalue > 0.001
    low, high = ends(map(Unlinked.pooling, sets)) / 100
    assert np.mean((low < 30) & (high > 30)) < 0.6


def test_the_composite_likelihood_of_variable_loci_alone():
    """Poisson numbers of sites would put θ too high."""
    spectra = simulate(n=6, loci=40_000, theta=0.3, seed=1).variable()
    low, high = fit(spectra, free="theta", likelihood="composite").intervals["theta"]
    assert abs((low + high) / 2 - 0.3) < high - low < 0.02


@pytest.mark.parametrize("method", ["gradient", "de"])
def test_a_large_unlinked_spectrum_gives_back_its_history(method):
    from jaxsfs.inference.checks.replicates import data_like

    truth = Model(2e5, history=Piecewise([0.1], [0.3]), misorientation=0.03)
    data = data_like(Unlinked.from_counts([0] * 19), truth, 1)
    result = fit(data, free=["theta", "history", "misorientation"], history=Piecewise([None], [None]), method=method)
    for name, (low, high) in result.intervals.items():
        assert abs(result.estimates[name] - truth.values[name]) < high - low < 0.2 * truth.values[name]


def test_a_skyline_follows_growth():
    data = Unlinked.pooling(simulate(n=20, loci=20_000, theta=0.5, growth=4, seed=1))
    result, times = fit(data, beta=0, history=Skyline(5)), np.array([0.05, 0.15, 0.3])
    estimate, low, high = result.size_band(times * 5_000)
    truth, slower, faster = (1e4 * np.exp(-growth * times) for growth in (4, 2, 6))
    assert estimate == pytest.approx(truth, rel=0.35) and np.all((low <= estimate) & (estimate <= high))
    assert np.all((low < truth) & (truth < high))
    assert np.any(slower > high) and np.any(faster < low)


def test_ordered_times_respect_fixed_and_bounded_ones():
    data = Unlinked.pooling(simulate(n=12, loci=5_000, theta=1, history=Bottleneck(0.1, 0.3, 0.5), seed=1))
    early = fit(data, beta=0, history=Bottleneck(end=0.05))
    assert early.intervals["bottleneck_start"][1] <= 0.05
    bounded = fit(data, beta=0, history=Bottleneck(), bounds={"bottleneck_end": (0.1, 0.2)}).estimates
    assert bounded["bottleneck_start"] <= bounded["bottleneck_end"] <= 0.2


def test_posterior_ages_in_closed_form():
    """Given s differences, a pair's time is Gamma(1 + s, 1 + θ)."""
    sites = np.array([0, 3, 12])
    ages, law = (
        jaxsfs.ancestor_times(Spectra.from_counts(sites[:, None]), Model(2), particles=1024),
        stats.gamma(1 + sites, scale=1 / 3),
    )
    assert np.all(np.abs(ages.mean - law.mean()) < 4.5 * ages.se) and ages.high == pytest.approx(
        law.ppf(0.975), rel=0.2
    )


def test_a_posterior_tree_as_newick():
    (trees,) = jaxsfs.sample_particles(Spectra.from_counts([2, 1, 0, 3]), theta=3, history=Bottleneck(0.1, 0.1, 0.2))
    text = trees.newick(0)
    assert text.count(",") == 4 and text.endswith(");")
    lengths = [float(word.split(",")[0].split(")")[0]) for word in text.split(":")[1:]]
    assert sum(lengths) == pytest.approx(trees.times[0] @ np.arange(2, 6), rel=1e-4)


def test_each_locus_s_theta_in_closed_form():
    """A pair's sites are geometric, so their number is the estimate."""
    found = jaxsfs.estimate_loci(Spectra.from_counts([[0], [2], [9]]), Model(3))
    assert found.estimate[1:] == pytest.approx([2, 9], rel=0.03) and found.low[0] == 0
    assert stats.geom.logpmf(3, 1 / 3) - stats.geom.logpmf(3, 1 / (1 + found.high[1])) == pytest.approx(DROP, abs=0.05)
