"""The default method on data that no scenario fits."""

from dataclasses import replace

import numpy as np
import pytest

from jaxsfs import abc
from jaxsfs.abc.analysis.results import plain
from jaxsfs.abc.tables.store import Chunk
from jaxsfs.forests import PARTS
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
