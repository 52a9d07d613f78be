"""Every method against exact posteriors."""

from functools import cache

import numpy as np
import pytest

from jaxsfs import InputError, abc
from jaxsfs.abc.analysis.results import plain
from jaxsfs.abc.tables.store import Chunk
from jaxsfs.forests import training
from tests.reference import gaussian

LIMIT = 4  # standard errors
FRESH, SIGNALS = gaussian.records(1500, seed=1)


@pytest.fixture(scope="module")
def study():
    first = gaussian.study(gaussian.records(9000, seed=0)[0])
    return abc.Study(first.project, first.table, compounds=["1/m"], progress=False)


@pytest.fixture(scope="module")
def trained(study):
    """``study.chooser``, which trains each once."""
    return cache(study.chooser)


@pytest.fixture(scope="module")
def small():
    return gaussian.study(gaussian.records(600, seed=0)[0])


def test_learned_probabilities_are_near_the_exact_ones_and_calibrated(study, trained):
    chooser = trained()
    ours = np.array([chooser.probabilities(row) for row in FRESH.statistics])
    assert np.abs(ours - gaussian.probabilities(SIGNALS[0])).mean() < 0.03
    assert np.abs(ours - gaussian.probabilities(SIGNALS[0] + 0.25)).mean() > 0.03
    right = ours.argmax(1) + 1 == FRESH.scenarios
    assert abs(right.mean() - ours.max(1).mean()) < LIMIT * right.std() / np.sqrt(len(right))
    choice = chooser(study.observed)
    assert abs(choice.prior_error - gaussian.BAYES_ERROR) < LIMIT * choice.prior_error_se
    assert choice.scenario == 3 and sum(choice.votes) == 200 and sum(choice.probabilities) == pytest.approx(1)
    assert np.trace(choice.confusion) / np.sum(choice.confusion) == pytest.approx(1 - choice.prior_error)
    assert not choice.warnings


@pytest.mark.parametrize(("method", "loss"), [("classic", 0.04), ("rejection", 0.04), ("logistic", 0.03)])
def test_other_methods_report_the_error_that_they_make_on_fresh_records(method, loss, study, trained):
    chooser = trained(method=method, trees=100)
    choice, rows = chooser(study.observed), slice(400)
    wrong = np.array([chooser.method.predict(row)[2] + 1 for row in FRESH.statistics[rows]]) != FRESH.scenarios[rows]
    assert abs(wrong.mean() - choice.prior_error) < LIMIT * np.hypot(wrong.std() / 20, choice.prior_error_se)
    assert (
        -LIMIT * choice.prior_error_se
        < choice.prior_error - gaussian.BAYES_ERROR
        < loss + LIMIT * choice.prior_error_se
    )
    assert choice.scenario == 3 and choice.posterior_probability == pytest.approx(0.75, abs=0.17)
    assert sum(choice.probabilities) == pytest.approx(1)


@pytest.mark.parametrize("method", ["learned", pytest.param("classic", marks=pytest.mark.thorough)])
def test_groups_add_their_scenarios_and_leave_out_the_rest(method, study):
    grouped, pair = (study.choose(groups, method=method, trees=60) for groups in ("3;1,2", [[1], [3]]))
    assert (grouped.scenario, grouped.groups, pair.scenario) == (1, [[3], [1, 2]], 2)
    assert pair.records < 0.7 * grouped.records
    assert -LIMIT * pair.prior_error_se < pair.prior_error - 0.0668 < 0.02  # Φ(-1.5)


def test_learned_posteriors_are_near_the_exact_ones_and_calibrated(study):
    estimator = study.estimator(2, ["m", "1/m", "hidden"])
    rows = np.flatnonzero(FRESH.scenarios == 2)
    ours = np.array([np.quantile(estimator.samples(FRESH.statistics[i])["m"], [0.05, 0.5, 0.95]) for i in rows])
    exact = gaussian.posterior(SIGNALS[1][rows, None]).ppf([0.05, 0.5, 0.95])
    # A quantile from some 300 neighbours is off by 0.1 standard deviations, and the network by as much again.
    assert np.abs(ours - exact).mean() < 0.2 * gaussian.NOISE < np.abs(ours - 1.1 * exact).mean()
    truth = FRESH.parameters[rows, 0]
    assert abs(np.mean((ours[:, 0] < truth) & (truth < ours[:, 2])) - 0.9) < LIMIT * 0.3 / np.sqrt(len(rows))
    found = estimator(study.observed | dict(zip(gaussian.NAMES, gaussian.statistics([3], [4])[0], strict=True)))
    m = found["m"]
    assert abs(m.coverage90 - 0.9) < LIMIT * m.se["coverage90"]
    assert m.variance == pytest.approx(gaussian.NOISE**2, rel=0.25) and found["1/m"].median == pytest.approx(
        0.25, rel=0.05
    )
    errors = np.abs(exact[:, 1] / truth - 1)
    assert abs(m.nmae_median - errors.mean()) < LIMIT * np.hypot(m.se["nmae_median"], errors.std() / np.sqrt(len(rows)))
    assert [warning for warning in found.warnings if "say little about hidden:" in warning] == found.warnings != []


@pytest.mark.parametrize("method", ["classic", "rejection", "ridge"])
def test_other_methods_estimate(method, study):
    m = study.estimate(3, ["m"], method=method, trees=100)["m"]
    assert m.median == pytest.approx(4, abs=0.5) and m.q05 < 3.1 and m.q95 > 4.9 and m.q95 - m.q05 < 5
    assert m.coverage90 > 0.9 - 0.03 - LIMIT * m.se["coverage90"] and m.nmae_median < 0.3 and m.local_nmae_median < 0.35


def test_noise_is_the_least_important(study, trained):
    for chooser in (trained(), trained(method="classic", trees=100)):
        choice = chooser(study.observed)
        assert not any(name.startswith("NOISE") for name in list(choice.importance)[:3])
        assert choice.error_by_trees[-1][1] < choice.error_by_trees[0][1]
    assert next(iter(choice.importance)) == "LDA1"


def test_the_check_flags_one_in_twenty_and_all_gross_misfits(study, trained):
    misfit = trained(method="rejection", trees=100).misfit
    flagged = misfit.p_values(FRESH.statistics) < 0.05
    assert abs(flagged.mean() - 0.05) < LIMIT * np.sqrt(0.05 * 0.95 * (1 / 1500 + 1 / 2000))
    assert (misfit.p_values(FRESH.statistics + gaussian.statistics([0], [0], np.full((1, 6), 5))) < 0.05).all()
    chunk = gaussian.records(3000, seed=0)[0]
    far = gaussian.study(chunk, gaussian.statistics([12], [4])[0])
    check = far.check()
    assert check.misfit and check.extreme() and "outside every scenario" in far.choose(method="rejection").warnings[0]
    assert list(check.tails.values()) == pytest.approx((chunk.statistics < list(far.observed.values())).mean(0))
    near = study.check()
    assert (far.robust_share, study.robust_share) == (1, 0)
    assert (
        not near.misfit
        and near.scenario_p_values[3] > near.scenario_p_values[1]
        and set(near.projections) == {"PCA", "LDA"}
    )


@pytest.mark.parametrize("method", [pytest.param("learned", marks=pytest.mark.thorough), "classic"])
def test_a_classifier_near_chance_says_so(method):
    choice = gaussian.study(gaussian.records(9000, seed=0, gap=0)[0]).choose(method=method, trees=30)
    assert any("hardly tell these scenarios apart" in warning for warning in choice.warnings)
    assert abs(choice.prior_error - 2 / 3) < LIMIT * choice.prior_error_se  # no stage has seen its test records


def test_a_table_whose_error_still_falls_says_so():
    chunk = gaussian.records(4000, seed=0)[0]
    cells = np.floor(0.8 * chunk.statistics[:, :2]).sum(1).astype(np.int32)
    choice = gaussian.study(chunk._replace(scenarios=cells % 3 + 1)).choose(method="classic", trees=100)
    assert any("half as many raise the error" in warning for warning in choice.warnings)


@pytest.mark.parametrize("method", ["learned", "classic", "logistic"])
def test_a_tiny_unbalanced_table_with_useless_columns_gives_a_result(method):
    chunk = gaussian.records(900, seed=0)[0]
    rows = np.flatnonzero((chunk.scenarios == 3) | (np.arange(900) < 130))
    extra = np.ones((len(rows), 4), np.float32)
    extra[:, 1:] = np.random.default_rng(0).random((len(rows), 3))
    extra[::2, 1], extra[0, 2] = np.nan, np.inf
    chunk = Chunk(chunk.scenarios[rows], chunk.parameters[rows], np.hstack([chunk.statistics[rows], extra]))
    choice = gaussian.study(chunk, [*gaussian.statistics([4.5], [4])[0], 1, 0.5, 0.5, np.nan]).choose(method=method)
    text = " ".join(choice.warnings)
    assert choice.scenario == 3 and "More records would help" in text and "1 records with missing" in text
    assert all(part in text for part in ("constant: S8", "many records: S9", "in the data: S11"))


def test_tables_of_other_sizes_statistics_and_targets_share_the_compiled_training(monkeypatch):
    def train(records, columns, target):
        chunk = gaussian.records(records, seed=0)[0]
        small = gaussian.study(chunk._replace(statistics=chunk.statistics[:, :columns]), chunk.statistics[0, :columns])
        small.choose(trees=10)
        return small.estimate(1, [target], trees=10)[target]

    train(150, 8, "m")
    monkeypatch.setattr(training, "_loss", lambda *_: pytest.fail("traced again"))
    assert 1 / 9 < train(211, 5, "1/m").median < 1


@pytest.mark.thorough
def test_an_accelerator_trains_the_same_networks_in_one_batch(accelerator, monkeypatch):
    def trained():
        """The network of half a fold has fewer steps, so in a batch it must wait unchanged."""
        return gaussian.study(gaussian.records(1500, seed=0)[0])._learn(robust=False)[0]

    alone, learn, batches = trained(), training._learn, []
    accelerator()
    monkeypatch.setattr(training, "_learn", lambda *given: batches.append(len(given[0].done)) or learn(*given))
    together = trained()
    assert set(batches) == {6}
    for ours, theirs in zip((*together.held_out, *together.halved), (*alone.held_out, *alone.halved), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.01)


def test_one_scenario_is_chosen_with_a_warning():
    model = abc.ScenarioModel(gaussian.MODEL.scenarios[0], gaussian.MODEL.priors)
    choice = gaussian.study(gaussian.records(100, 0, model=model)[0], model=model).choose()
    assert (choice.scenario, choice.probabilities, choice.prior_error) == (1, [1], 0) and "only one" in choice.warnings[
        -1
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: study.choose("1,2;2,3"), "at most one"),
        (lambda study: study.choose("1;4"), "from 1 to 3"),
        (lambda study: study.choose("a;b"), "written as"),
        (lambda study: study.choose(method="ridge"), "unknown method"),
        (lambda study: study.choose(trees=0), "trees must be"),
        (lambda study: study.estimate(), "name the scenario"),
        (lambda study: study.estimate(1, ["n"]), "has no parameter n; it has m, hidden"),
        (lambda study: study.estimate(1, ["m/0"]), "not finite"),
        (lambda study: study.estimate(1, ["m-m"]), "constant"),
        (lambda study: study.chooser(method="rejection")([1, 2]), "needs the table's 8"),
        (lambda study: study.chooser(method="rejection")({"S0": 1}), "lacks statistics"),
        (lambda _: gaussian.study(gaussian.records(60, 0)[0]).choose(), r"has only \d+ records"),
        (lambda _: gaussian.study(gaussian.records(5, 0)[0]), "has 5 records"),
    ],
)
def test_refusals(call, message, small):
    with pytest.raises(InputError, match=message):
        call(small)


@pytest.mark.parametrize("method", ["learned", "classic", "rejection"])
def test_trained_methods_are_seeded_and_stored_whole(method, small, tmp_path):
    for train in (small.chooser, lambda **options: small.estimator(1, **options)):
        trained = train(method=method, trees=20)
        abc.save_trained(trained, tmp_path / "m", overwrite=True)
        results = [
            plain(each(small.observed))
            for each in (trained, abc.load_trained(tmp_path / "m"), train(method=method, trees=20))
        ]
        np.testing.assert_equal(results[1:], results[:2])
    (tmp_path / "m").write_bytes((tmp_path / "m").read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        abc.load_trained(tmp_path / "m")


def test_the_check_s_plot_does_not_part_scenarios_by_noise_alone():
    """With more statistics than records, plain LDA parts any labels."""
    chunk = gaussian.records(600, seed=0, gap=0)[0]
    noise = np.random.default_rng(0).normal(size=(600, 1100)).astype(np.float32)
    plot = gaussian.study(chunk._replace(statistics=noise), noise[0]).check().projections["LDA"]
    points, labels = plot.records[:, 0], plot.scenarios
    within = np.mean([points[labels == scenario].var() for scenario in (1, 2, 3)])
    assert within > 0.7 * points.var()
