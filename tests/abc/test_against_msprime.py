"""Whole records against data sets made from msprime's genealogies, the FST variances included."""

import numpy as np
import pytest

from jaxsfs import abc
from tests.reference.msprime_snps import draw_counts, genealogies

SETS, LOCI, COPIES = 40, 500, [4, 4, 4, 4]


@pytest.mark.thorough
@pytest.mark.parametrize("classic", [False, True])
def test_every_statistic_agrees(classic):
    text = "0 sample 1\n0 sample 2\n0 sample 3\n0 sample 4\n100 split 4 1 3 0.3\n200 merge 2 3\n400 merge 1 2"
    model = abc.ScenarioModel(abc.Scenario("N 600 400 500", text), {"N": "UN[100,1000]"})
    project = abc.Project(model, abc.Design.of_individuals([2] * 4, LOCI))
    events = [(100, "split", 3, 0, 2, 0.3), (200, "merge", 1, 2), (400, "merge", 0, 1)]
    random, theirs = np.random.default_rng(0), []
    for seed in range(1, SETS + 1):
        trees = genealogies([200, 600, 400, 500], [(i, 0, 4) for i in range(4)], events, 1000, seed=seed)
        counts = draw_counts(trees, COPIES, classic, random, 10 * LOCI)
        sets = [abc.observe(abc.Snps(project.design, part)) for part in np.split(counts, 10, axis=1)]
        theirs.append(np.mean([list(values.values()) for values in sets], axis=0))

    def worst(size):
        ours = abc.simulate_statistics(project, 1, np.full((1000, 1), size), classic=classic, progress=False)
        error = np.sqrt(np.var(theirs, axis=0, ddof=1) / SETS + ours.var(0) / len(ours))
        return np.max(np.abs(ours.mean(0) - np.mean(theirs, axis=0)) / error)

    assert worst(200) < 4.7 < worst(220)  # Student's t on 39 degrees of freedom, for 130 statistics
