from functools import partial

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from jaxsfs.forests import binned_trees, misfit
from jaxsfs.forests.binned_trees import BINS, BinnedTrees
from jaxsfs.forests.forest import IN_BAG, ScikitTrees, grow
from jaxsfs.forests.linear import least_squares_axes


def test_neighbours_give_scikit_learns_predictions_and_never_the_record_itself():
    random, made = np.random.default_rng(0), []
    features = random.normal(size=(300, 4)).astype(np.float32)
    response = features[:, 0] ** 2 + random.normal(size=300)

    def make_tree(**options):
        made.append(DecisionTreeRegressor(min_samples_split=3, **options))
        return made[-1]

    forest, out_of_bag, importance = grow(
        ScikitTrees(make_tree), features, response, 20, random, watched=np.arange(300), per_tree=60
    )
    for point in random.normal(size=(20, 4)).astype(np.float32):
        theirs = np.mean([tree.predict(point[None]) for tree in made])
        assert abs(response[forest.neighbours(point)].mean() - theirs) < 2e-3
    assert (out_of_bag != np.arange(300)[:, None, None]).all() and importance.argmax() == 0
    assert abs((out_of_bag == IN_BAG).mean() - (1 - np.exp(-1))) < 0.02
    trees = out_of_bag[7, :, 0] != IN_BAG
    np.testing.assert_array_equal(out_of_bag[7, trees], forest.neighbours(features[7])[trees])


@pytest.mark.parametrize("settings", [{}, {"_CELLS_IN_MEMORY": 1000}, {"_CELLS_IN_CACHE": 1000}, {"_BIN_BITS": 30}])
def test_binned_trees_that_try_every_feature_are_scikit_learns(settings, monkeypatch):
    """Also in parts, and with keys of 64 bits, as for large tables."""
    for name, value in settings.items():
        monkeypatch.setattr(binned_trees, name, value)
    random, records, smallest = np.random.default_rng(0), 400, 30
    features = random.integers([BINS, BINS, 3, 1], size=(records, 4)).astype(np.float32)
    response = np.sin(features[:, 0] / 20) * features[:, 2] + features[:, 1] / 50 + random.normal(0, 0.1, records)
    weights = random.poisson(1, (3, records)).astype(float)
    kinds = BinnedTrees(4, smallest), ScikitTrees(DecisionTreeRegressor, min_samples_split=smallest)
    for ours, theirs in zip(
        *(kind.fitter(features, response)(weights, [0] * len(weights)) for kind in kinds), strict=True
    ):
        np.testing.assert_array_equal(ours.leaves, theirs.leaves)
        np.testing.assert_allclose(ours.importance, theirs.importance, rtol=1e-4)


def test_binned_trees_try_features_evenly_and_leave_records_that_none_can_part():
    random, trees = np.random.default_rng(0), 2000
    features = np.arange(6).repeat(2)[:, None] * np.ones(5)
    grown = BinnedTrees(2, 2).fitter(features, random.normal(size=12))(np.ones((trees, 12)), [0])
    assert all(len(np.unique(tree.leaves)) == 6 for tree in grown)
    shares = np.bincount([tree.feature[0] for tree in grown]) / trees
    assert np.abs(shares - 0.2).max() < 4 * np.sqrt(0.2 * 0.8 / trees)


@pytest.mark.parametrize("records", [4, 45, 1001])
def test_the_misfit_finds_the_nearest_records(records):
    reference, points = np.split(np.random.default_rng(0).normal(size=(records + 300, 3)).astype(np.float32), [records])
    expected = np.sort(np.linalg.norm(points[:, None] - reference, axis=2))[:, :10]
    np.testing.assert_allclose(misfit._nearest(reference, points)[0], expected, atol=1e-5)


def test_pls_keeps_the_axes_that_explain_at_most_nine_tenths():
    random = np.random.default_rng(0)
    statistics = random.normal(size=(2000, 30)) @ (np.geomspace(1, 0.01, 30)[:, None] * random.normal(size=(30, 30)))
    values = statistics @ np.linalg.svd(statistics, full_matrices=False)[2].T @ np.geomspace(1, 100, 30)
    axes = least_squares_axes(statistics, values)(statistics)
    explained = partial(np.linalg.lstsq, b=values - values.mean())
    assert 0.8 < np.var(axes @ explained(axes)[0]) / values.var() <= 0.9
