from functools import partial

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from jaxsfs.forests import misfit, ranked
from jaxsfs.forests.classic import train_classic_choice
from jaxsfs.forests.forest import IN_BAG, grow
from jaxsfs.forests.linear import least_squares_axes
from jaxsfs.forests.trees import ScikitTrees


def test_neighbours_give_scikit_learns_predictions_and_never_the_record_itself():
    random, made = np.random.default_rng(0), []
    features = random.normal(size=(300, 4)).astype(np.float32)
    response = features[:, 0] ** 2 + random.normal(size=300)

    def make_tree(**options):
        made.append(DecisionTreeRegressor(min_samples_split=3, **options))
        return made[-1]

    forest, out_of_bag, importance = grow(
        ScikitTrees(make_tree, features, response), 20, random, watched=np.arange(300), per_tree=60
    )
    for point in random.normal(size=(20, 4)).astype(np.float32):
        theirs = np.mean([tree.predict(point[None]) for tree in made])
        assert abs(response[forest.neighbours(point)].mean() - theirs) < 2e-3
    assert (out_of_bag != np.arange(300)[:, None, None]).all() and importance.argmax() == 0
    assert abs((out_of_bag == IN_BAG).mean() - (1 - np.exp(-1))) < 0.02
    trees = out_of_bag[7, :, 0] != IN_BAG
    np.testing.assert_array_equal(out_of_bag[7, trees], forest.neighbours(features[7])[trees])


def ranked_table(classes):
    random = np.random.default_rng(0)
    ranks = random.integers([128, 128, 128, 5, 1], size=(3000, 5))
    response = np.sin(ranks[:, 0] / 20) + ranks[:, 3] * (ranks[:, 1] > 70) / 2 + random.normal(size=3000)
    if classes:
        response = np.searchsorted(np.quantile(response, np.arange(1, classes) / classes), response)
    return ranks, response, random


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_every_ranked_split_is_as_good_as_scikit_learns(classes, monkeypatch):
    monkeypatch.setattr(ranked, "_CELLS_AT_ONCE", 4000)
    monkeypatch.setattr(ranked, "_NODES_AT_ONCE", 7)
    ranks, response, random = ranked_table(classes)
    ranks, response, weights = ranks[:300], response[:300], random.poisson(1, (2, 300))
    stump = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(max_depth=1)

    def gain(features, rows):
        fitted = stump.fit(features[rows], response[rows], weights[1, rows]).tree_
        return fitted.compute_feature_importances(normalize=False).sum() * weights[1, rows].sum()

    tree, importance = ranked.RankedTrees(ranks, response, tried=5, smallest=4)(weights, random)[1], np.zeros(5)
    waiting = [(0, np.flatnonzero(weights[1]))]
    for node, rows in waiting:
        if (feature := tree.feature[node]) < 0:
            assert (tree.leaves[rows] == node).all() and (len(rows) < 4 or not np.ptp(response[rows]))
            continue
        right = ranks[:, feature] > tree.threshold[node]
        importance[feature] += (own := gain(right[:, None], rows))
        assert len(rows) >= 4 and own == pytest.approx(gain(ranks, rows), rel=1e-4)
        assert (
            tree.threshold[node]
            == (ranks[rows[right[rows]], feature].min() + ranks[rows[~right[rows]], feature].max()) / 2
        )
        waiting += [(node + 1, rows[~right[rows]]), (node + tree.to_right[node], rows[right[rows]])]
    assert len(waiting) == len(tree.feature) > 50 and tree.importance == pytest.approx(importance, rel=1e-4)


def test_a_ranked_forest_predicts_as_scikit_learns_and_finds_its_own_leaves():
    ranks, response, random = ranked_table(0)
    ranks, watched = ranks[:, :4], np.arange(3000)  # where only constant features are drawn, the two differ
    planters = [
        ScikitTrees(partial(DecisionTreeRegressor, max_features=2), ranks, response),
        ranked.RankedTrees(ranks, response, tried=2),
    ]
    theirs, ours = (grow(plant, 60, random, watched=watched) for plant in planters)
    errors = [
        (np.nanmean(np.where(found == IN_BAG, np.nan, response[found]), 1) - response) ** 2
        for found in (theirs.out_of_bag[..., 0], ours.out_of_bag[..., 0])
    ]
    assert abs(np.mean(errors[0] - errors[1])) < 4 * np.std(errors[0] - errors[1]) / np.sqrt(3000) < 0.06
    assert ours.importance == pytest.approx(theirs.importance, rel=0.1)
    trees = ours.out_of_bag[7, :, 0] != IN_BAG
    np.testing.assert_array_equal(ours.out_of_bag[7, trees, 0], ours.forest.neighbours(ranks[7])[trees, 30])


@pytest.mark.parametrize("classes", [2, ranked.MOST_CLASSES, ranked.MOST_CLASSES + 1])
def test_classes_that_are_far_apart_are_chosen_without_error(classes):
    random, labels = np.random.default_rng(0), np.arange(400) % classes
    statistics = (labels[:, None] + random.normal(0, 0.01, (400, 30))).astype(np.float32)
    chooser, tested = train_classic_choice(statistics, labels, 60, random, False)
    _, probabilities, winner = chooser.predict(np.ones(30))
    assert (tested.predicted == tested.truth).all() and winner == 1 and probabilities[1] == 1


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
