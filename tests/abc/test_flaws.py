"""The default method on data that no scenario fits."""

from dataclasses import replace

import numpy as np
import pytest

from jaxsfs import abc
from jaxsfs.abc.analysis.results import plain
from jaxsfs.abc.tables.store import Chunk
from jaxsfs.forests import PARTS
from jaxsfs.models.scenarios.weak_migration import with_weak_migration
from jaxsfs.report.abc_report import _methods
from jaxsfs.simulation.snps.flaws import with_flaws
from tests.reference import gaussian

LIMIT = 3  # standard errors
SETTINGS = {"records": 600, "simulation": "classic", "table_seed": 0, "seed": 0, "trees": 20, "versions": {}}
DEPTHS = np.random.default_rng(0).poisson(4, (3, 200)) + np.array([[4], [0], [0]])


@pytest.mark.parametrize(
    "design",
    [
        abc.Design.of_individuals([5, 1, 8], 200, maf=0.2),
        abc.Design.of_individuals([1], 3),
        abc.Design.of_pools([20, 20, 40], 200, depth=DEPTHS, mrc=2),
    ],
)
def test_flawed_counts_are_possible_and_pass_the_filter(design):
    random, changed = np.random.default_rng(0), 0
    snps = abc.Snps(design, random.binomial(design.observations, random.uniform(0.1, 0.9, design.copies.shape)))
    snps = snps.take(np.flatnonzero(snps.minor >= design.least_minor))
    for _ in range(100):
        flawed = replace(snps, counts=with_flaws(snps.design, snps.counts, random))
        assert (flawed.counts >= 0).all() and (flawed.counts <= snps.design.observations).all()
        assert (flawed.minor >= snps.design.least_minor).all()
        changed += (flawed.counts != snps.counts).any()
    assert changed > 90 or len(design.labels) == 1


def flawed_study(observed):
    """Its flaw blurs both signals, and shows in a statistic that says nothing else."""
    study, random = gaussian.study(gaussian.records(603, seed=0)[0], observed), np.random.default_rng(1)
    chunk, flaw = gaussian.records(300, seed=2)[0], np.eye(6)[[0] * 300] * 8
    blurred = chunk.statistics + gaussian.statistics(*random.normal(0, 3, (2, 300)), flaw)
    study._lessons = study._evidence.with_flawed(Chunk(*chunk[:2], blurred.astype(np.float32)))
    return study


def test_added_records_leave_every_record_in_its_fold():
    flawed = flawed_study(None)._lessons.flawed
    for own in (flawed, ~flawed):
        assert (np.flatnonzero(own) % PARTS == np.arange(own.sum()) % PARTS).all()
    assert abs(flawed[:300].mean() - flawed.mean()) < 0.02


def test_errors_and_the_methods_paragraph_describe_whoever_answered(tmp_path):
    chooser, found = flawed_study(None).chooser(trees=20), {}
    abc.save_trained(chooser, tmp_path / "method")
    for kind, rest in (("table", [0] * 6), ("flawed", [8, 0, 0, 0, 0, 0]), ("disturbed", [0, 0, 0, 40, 0, 0])):
        study = flawed_study(gaussian.statistics([4.5], [4], [rest])[0])
        found[kind] = choice = chooser(study.observed)
        assert choice.tested_on == kind and study.robust_share == (kind == "disturbed")
        assert choice.probabilities == chooser.probabilities(study.observed).tolist()
        np.testing.assert_equal(plain(abc.load_trained(tmp_path / "method")(study.observed)), plain(choice))
        text = _methods(study.project, abc.Analysis(study.check(), choice, None, None, SETTINGS))
        said = [
            words in text for words in ("calibrated", "errors are those on records with flaws", "shifted at random")
        ]
        assert said == [kind == each for each in ("table", "flawed", "disturbed")]
    assert [np.sum(choice.confusion) for choice in found.values()] == [603, 300, 903]
    clean, flawed = found["table"], found["flawed"]
    assert flawed.prior_error - clean.prior_error > LIMIT * np.hypot(flawed.prior_error_se, clean.prior_error_se)


def test_an_imported_table_s_report_says_that_no_record_has_flaws():
    study = gaussian.study(gaussian.records(603, seed=0)[0], gaussian.statistics([4.5], [4], [[3.5, 0, 0, 0, 0, 0]])[0])
    choice = study.choose(trees=20)
    assert 0.01 < choice.fit_p_value < 0.05 and (choice.tested_on, study.flawed_records) == ("table", 0)
    settings = SETTINGS | {"simulation": study.table.manifest["simulation"], "flawed_records": study.flawed_records}
    text = _methods(study.project, abc.Analysis(study.check(), choice, None, None, settings))
    assert all(words in text for words in ("No record has genotype error", "individuals inbred", "may be larger"))
    assert "calibrated" not in text and "with flaws" not in text


@pytest.mark.thorough
def test_intervals_hold_under_genotype_error_only_if_flawed_records_were_seen():
    model = abc.ScenarioModel(
        abc.Scenario("1000 1000", ["0 sample 1", "0 sample 2", "t merge 1 2"]), {"t": "loguniform(200, 3000)"}
    )
    project, random = abc.Project(model, abc.Design.of_individuals([10, 10], 1000, maf=0.05)), np.random.default_rng(0)
    unfiltered, table = abc.Project(model, abc.Design.of_individuals([10, 10], 2500)), abc.simulate(project, 4000)
    ours, naive = (abc.Study(project, table, progress=False) for _ in range(2))
    naive._lessons = naive._evidence
    estimators, held = [ours.estimator(), replace(naive.estimator(), fallback=None)], []
    for seed, (time,) in enumerate(model.draw(0, 100, 9).parameters):
        snps = abc.simulate_snps(unfiltered, {"t": time}, seed=seed)
        counts = random.binomial(snps.counts, 0.99) + random.binomial(20 - snps.counts, 0.01)
        data = abc.Snps(project.design, counts[:, replace(snps, counts=counts).minor >= 2][:, :1000])
        intervals = [np.quantile(estimator.samples(data)["t"], [0.05, 0.95]) for estimator in estimators]
        held.append([low <= time <= high for low, high in intervals])
    with_them, without = np.mean(held, 0)
    # Four in five 90% intervals should hold under a flaw, and a share of 100 such has a standard error of 0.04.
    assert without < 0.8 - LIMIT * 0.04 < with_them
    assert with_them - without > LIMIT * np.diff(1.0 * np.array(held)).std() / 10


def test_weak_migration_joins_sampled_populations_and_leaves_the_rest_of_the_model():
    events = ["0 sample 1", "5 sample 2", "0 sample 3", "0 migrate 1 2 0.001", "t split 3 4 2 0.5", "400 merge 1 4"]
    scenario = abc.Scenario("N N N/2 N", [*events, "500 merge 1 2"])
    model = abc.ScenarioModel(scenario, {"N": "LU[2,5000]", "t": "UN[10,100]"}, mutation=abc.Stepwise("LU[1e-4,1e-3]"))
    wider = with_weak_migration(model)
    draws = wider.draw(0, 500, 0)
    size, flow = (draws.parameters[:, wider.parameters.index(name)] for name in ("N", "unmodelled.migrants"))
    rates = wider.steps(draws).migration.max(1)
    assert wider.scenarios[0].migrating == [1, 2, 3] and set(model.parameters) < set(wider.parameters)
    assert rates[:, 0, 1] == pytest.approx(0.001) and ((rates > 0) == ~np.eye(3, dtype=bool)).all()
    share = rates[:, 2, 0] * (size / 2 + 10) / flow
    assert abs(share.mean() - 1) < LIMIT * share.std() / np.sqrt(len(share))
    assert with_weak_migration(abc.ScenarioModel(abc.Scenario("100", ["0 sample 1", "50 sample 1"]))) is None


@pytest.mark.thorough
def test_microsatellites_intervals_hold_under_weak_migration_only_if_records_with_it_were_seen():
    events, priors = ["0 sample 1", "0 sample 2", "t merge 1 2"], {"t": "loguniform(200, 5000)"}
    isolated, joined = (
        abc.Project(
            abc.ScenarioModel(abc.Scenario("1000 1000", [*routes, *events]), priors, mutation=abc.Stepwise(1e-3)),
            abc.Markers.of_design([10, 10], [abc.Loci(20, motif=2)]),
        )
        for routes in ([], ["0 migrate 1 2 0.00025", "0 migrate 2 1 0.00025"])
    )
    table, fresh = abc.simulate(isolated, 4000), abc.simulate(joined, 400, seed=9)
    ours, naive = (abc.Study(isolated, table, progress=False) for _ in range(2))
    naive._lessons = naive._evidence

    def held(estimator):
        low, high = np.transpose([np.quantile(estimator.samples(row)["t"], [0.05, 0.95]) for row in fresh.statistics])
        return np.mean((low <= fresh.parameters[:, 0]) & (fresh.parameters[:, 0] <= high))

    # Four in five should hold, and a share of 400 such has a standard error of 0.02.
    assert held(naive.estimator()) < 0.8 - LIMIT * 0.02 < held(ours.estimator())
