"""Classic records against DIYABC's stored ones, simulated at the same parameters."""

import numpy as np
import pytest

from jaxsfs import abc
from jaxsfs.simulation.wright_fisher import is_discrete
from tests.reference.ranks import rank_scores

REPEATS = 4
LIMIT = 4.6  # standard errors, for some 600 statistics


def compare(project, scenarios, parameters, theirs):
    """Each statistic's mean difference in standard errors, and the ratio of DIYABC's variance to ours."""
    repeated = np.repeat(scenarios, REPEATS), np.repeat(parameters, REPEATS, 0)
    ours = abc.simulate_statistics(project, *repeated, classic=True, progress=False).reshape(len(theirs), REPEATS, -1)
    residuals = theirs - ours.mean(1, dtype=float)
    ratios = (residuals**2).mean(0) / (ours.var(1, ddof=1, dtype=float).mean(0) * (1 + 1 / REPEATS))
    return np.abs(residuals.mean(0)) / residuals.std(0) * np.sqrt(len(theirs)), ratios


def without_generations(project, table):
    """The records in which no sample meets Wright-Fisher generations, of which DIYABC runs one too few."""
    steps = project.model.steps(project.model.given(table.scenarios, table.parameters)).plain()
    copies = np.append(project.design.copies.max(1), [0] * 9)[steps.slot]
    with np.errstate(over="ignore", invalid="ignore"):
        return ~np.any(is_discrete(copies, steps.generations, steps.size), axis=1)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "source", "size"),
    [
        ("paper-indseq-choice", "", "N1"),
        ("toy4-five-pools", "", "N1"),
        ("toy5", "", "N4"),
        ("pparva-easteurope", "diyabc-run", "N2"),
    ],
)
def test_every_statistic_agrees(name, source, size, shared_data, tmp_path):
    folder = shared_data / "diyabc" / name
    project = abc.load_project(folder)
    table = abc.import_table(project, tmp_path, source=folder / source)
    rows = np.flatnonzero(without_generations(project, table))
    same = [not name.startswith(("FST2v", "FST3v", "FST4v", "FSTGv")) for name in table.statistic_names]
    scenarios, parameters, theirs = table.scenarios[rows], table.parameters[rows], table.statistics[rows]
    scores, ratios = compare(project, scenarios, parameters, theirs)
    assert len(rows) > 0.4 * len(table) and scores[same].max() < LIMIT
    assert abs(np.log(np.median(ratios[same]))) < LIMIT * np.sqrt(2 / len(rows))
    parameters[:, table.parameter_names.index(size)] *= 1.1
    assert compare(project, scenarios, parameters, theirs)[0][same].max() > LIMIT


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "factor"), [("toy1", 1.1), ("toy2", 1.1), ("harmonia-microsat", 1.25)])
def test_microsatellites_and_sequences_agree(name, factor, shared_data, tmp_path):
    """Harmonia's loci are mostly saturated, so its 1,000 records cannot show 10%. The benchmark's longer table does."""
    project = abc.load_project(shared_data / "diyabc" / name)
    table = abc.import_table(project, tmp_path)
    assert max(rank_scores(project, table).values()) < LIMIT
    wrong = rank_scores(project, table, factor)
    for group in range(1, len(project.model.mutation) + 1):
        assert max(score for family, score in wrong.items() if family.endswith(f"_{group}")) > LIMIT
