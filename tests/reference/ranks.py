"""DIYABC's records of microsatellites and sequences against ours at the same parameters."""

import numpy as np

from jaxsfs import abc
from jaxsfs.stats.sequences import BIASED_IN_DIYABC

REPEATS = 4


def rank_scores(project, table, rate_factor=1):
    """By family and group: how far DIYABC's values are from the middle of ours, in standard errors.

    Under one law each rank is uniform, whatever a record's own spread, which varies a hundredfold with its parameters.
    """
    parameters = table.parameters * [rate_factor if name.startswith("µ") else 1 for name in table.parameter_names]
    repeated = np.repeat(table.scenarios, REPEATS), np.repeat(parameters, REPEATS, 0)
    ours = abc.simulate_statistics(project, *repeated, progress=False).reshape(len(table), REPEATS, -1)
    # Where an admixture's likelihood is flat DIYABC gives a random share, which is off the grid of all others.
    shares = np.array([name[1:4] == "ML_" for name in table.statistic_names])
    theirs = np.where(shares & (np.abs(table.statistics - table.statistics.round(3)) > 2e-7), 0.5, table.statistics)[
        :, None
    ]
    ranks = (np.sign(theirs - ours) * ~np.isclose(theirs, ours, 1e-4, 1e-5)).mean(1)
    # Theirs is as often the furthest from the rest as one of ours is, unless the spreads differ.
    apart = np.abs(theirs[:, 0] - ours[:, 1:].mean(1)) - np.abs(ours[:, 0] - ours[:, 1:].mean(1))
    families = np.array([name.rpartition("_")[0] for name in table.statistic_names])
    scores = {}
    for family in {family for family in families.tolist() if not f"{family}_".startswith(BIASED_IN_DIYABC)}:
        own = np.column_stack([ranks[:, families == family], ranks[:, families == family].mean(1)])
        own = np.column_stack([own, (np.sign(apart) * (np.abs(apart) > 1e-4))[:, families == family]])
        scores[family] = np.max(np.abs(own.mean(0)) / (own.std(0) + 1e-9)) * np.sqrt(len(table))
    return scores
