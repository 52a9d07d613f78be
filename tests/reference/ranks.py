"""DIYABC's records of microsatellites and sequences against ours at the same parameters."""

import numpy as np

from jaxsfs import abc

REPEATS = 4


def rank_scores(project, table, rate_factor=1):
    """By family and group: how far DIYABC's values are from the middle of ours, in standard errors.

    Under one law each rank is uniform, whatever a record's own spread, which varies a hundredfold with its parameters.
    """
    parameters = table.parameters * [rate_factor if name.startswith("µ") else 1 for name in table.parameter_names]
    repeated = np.repeat(table.scenarios, REPEATS), np.repeat(parameters, REPEATS, 0)
    ours = abc.simulate_statistics(project, *repeated, progress=False).reshape(len(table), REPEATS, -1)
    theirs = table.statistics[:, None]
    ranks = (np.sign(theirs - ours) * ~np.isclose(theirs, ours, 1e-4, 1e-5)).mean(1)
    # Theirs is as often the furthest from the rest as one of ours is, unless the spreads differ.
    apart = np.abs(theirs[:, 0] - ours[:, 1:].mean(1)) - np.abs(ours[:, 0] - ours[:, 1:].mean(1))
    families = np.array([name.rpartition("_")[0] for name in table.statistic_names])
    scores = {}
    # DIYABC leaves simulated loci with no mutation out of these two.
    for family in {family for family in families.tolist() if not family.startswith(("MPD", "VPD"))}:
        own = np.column_stack([ranks[:, families == family], ranks[:, families == family].mean(1)])
        own = np.column_stack([own, (np.sign(apart) * (np.abs(apart) > 1e-4))[:, families == family]])
        scores[family] = np.max(np.abs(own.mean(0)) / (own.std(0) + 1e-9)) * np.sqrt(len(table))
    return scores
