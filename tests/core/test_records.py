"""The core's records, under the caller's jit, against the tables."""

from pathlib import Path

import jax
import numpy as np
import pytest

from jaxsfs import InputError, abc, core

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.thorough
@pytest.mark.parametrize("x64", [False, True])
def test_records_under_jit_have_the_law_of_a_tables(x64):
    project, records = abc.load_project(EXAMPLES / "admixture"), 64
    simulator, scenarios = core.Simulator(project), np.repeat([3, 1], records)
    rows = project.model.typical[scenarios - 1]
    with jax.enable_x64(x64):
        made = jax.jit(lambda key, steps: core.simulate_records(key, simulator, steps))(
            jax.random.key(1), simulator.steps(scenarios, rows)
        )
    assert made.complete.all() and made.statistics.shape == (2 * records, len(simulator.names))
    assert made.counts.shape[1:] == project.sources.design.copies.shape
    theirs = abc.simulate_statistics(project, 3, rows[:records], progress=False)
    same, other = (
        np.abs(own.mean(0) - theirs.mean(0)) / np.sqrt((own.var(0) + theirs.var(0)) / records + 1e-14)
        for own in np.split(np.asarray(made.statistics), 2)
    )
    assert same.max() < 4.5 < other.max()


@pytest.mark.thorough
def test_a_record_has_its_own_draws_in_any_slice():
    project = abc.load_project(EXAMPLES / "admixture")
    simulator = core.Simulator(project)
    steps = simulator.steps(3, project.model.typical[[2, 2]])
    whole = core.simulate_records(jax.random.key(1), simulator, steps).counts
    last = core.simulate_records(jax.random.key(1), simulator, jax.tree.map(lambda column: column[1:], steps)).counts
    assert np.array_equal(last[0], whole[1]) and not np.array_equal(last[0], whole[0])


def test_other_markers_are_refused():
    with pytest.raises(InputError, match="SNPs alone"):
        core.Simulator(EXAMPLES / "islands")
