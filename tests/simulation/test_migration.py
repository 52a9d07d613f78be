"""SNPs under migration, pulses and growth, against msprime and exact values."""

from functools import cache

import demes
import jax.numpy as jnp
import msprime
import numpy as np
import pytest
from scipy.linalg import expm

from jaxsfs import abc
from jaxsfs.simulation.trees.walks import Walk
from tests.reference.msprime_snps import branch_lengths
from tests.simulation.test_snps import COPIES, LIMIT, SAMPLES, passing, scores

FAST = "0 migrate 1 2 0.1\n0 migrate 2 1 0.2\n0 migrate 3 1 m\n0 growth 2 g\n800 varNe 2 900\n"
MODEL = abc.ScenarioModel(
    [
        abc.Scenario(
            "2000 300 400",
            SAMPLES + "0 growth 1 g\n400 varNe 1 500\n0 growth 3 -0.001\n20 migrate 2 3 m\n20 migrate 3 2 m/4\n"
            "100 pulse 1 2 r\n900 migrate 2 3 0\n1500 merge 1 3\n2000 merge 1 2",
        ),
        abc.Scenario("1000 500 800", SAMPLES + FAST),
        abc.Scenario("1e7 3e7 1e7", "0 sample 1\n0 sample 2\n0 sample 2\n0 migrate 1 2 m\n0 migrate 2 1 m"),
    ],
    {"m": "UN[1e-6,1]", "g": "UN[0,1]", "r": "UN[0,1]"},
)
DESIGN = abc.Design.of_individuals([n // 2 for n in COPIES], 60_000)
TRUTHS = {1: {"m": 1e-3, "g": 0.008, "r": 0.3}, 2: {"m": 3e-4, "g": 0.0005}}


@cache
def lengths(scenario):
    if scenario == 1:
        demography = msprime.Demography.isolated_model([2000, 300, 400], growth_rate=[0.008, 0, -0.001])
        demography.add_migration_rate_change(20, rate=1e-3, source=1, dest=2)
        demography.add_migration_rate_change(20, rate=2.5e-4, source=2, dest=1)
        demography.add_mass_migration(100, source=0, dest=1, proportion=0.3)
        demography.add_population_parameters_change(400, initial_size=500, growth_rate=0, population=0)
        demography.add_migration_rate_change(900, rate=0, source=1, dest=2)
        demography.add_mass_migration(1500, source=2, dest=0, proportion=1)
        demography.add_mass_migration(2000, source=1, dest=0, proportion=1)
    else:
        demography = msprime.Demography.isolated_model([1000, 500, 800], growth_rate=[0, 0.0005, 0])
        demography.migration_matrix[:] = [[0, 0.1, 0], [0.2, 0, 0], [3e-4, 0, 0]]
        demography.add_population_parameters_change(800, initial_size=900, growth_rate=0, population=1)
    return reference(demography, 20_000 if scenario == 1 else 4000)


def reference(demography, replicates):
    sets = [
        msprime.SampleSet(n, name, time, ploidy=1) for n, name, time in zip(COPIES, range(3), (0, 0, 60), strict=True)
    ]
    return branch_lengths(
        msprime.sim_ancestry(sets, demography=demography, num_replicates=replicates, random_seed=1), COPIES
    )


def counts_of(scenario, values, model=MODEL):
    return abc.simulate_snps(abc.Project(model, DESIGN), values, scenario=scenario).counts


def worst(scenario, **changes):
    return scores(counts_of(scenario, TRUTHS[scenario] | changes), lengths(scenario), passing(1), False).max()


def test_migration_growth_and_a_pulse_agree_with_msprime_unless_a_rate_is_ten_percent_off():
    assert worst(1) < LIMIT
    assert all(worst(1, **{name: 1.1 * value}) > LIMIT for name, value in TRUTHS[1].items())


@pytest.mark.thorough
def test_migration_too_fast_to_follow_agrees_with_msprime():
    assert worst(2) < LIMIT < worst(2, m=4e-4)


def test_a_hundred_million_migrations_for_each_genealogy_give_one_population():
    total, harmonic = counts_of(3, {"m": 1}).sum(0), 1 / np.arange(1, sum(COPIES))
    expected = len(total) * harmonic / harmonic.sum()
    assert np.abs((np.bincount(total)[1:] - expected) / np.sqrt(expected)).max() < LIMIT


def test_a_walk_among_demes_has_the_law_of_the_matrix_exponential():
    rates, draws = np.array([[0, 0.5, 1e-6], [0.2, 0, 0], [0, 3e-7, 0]], np.float32), 20_000
    times, shares = np.array([0.01, 1.7, 40, 2e6], np.float32), (np.arange(draws) + 0.5) / draws
    walk = Walk.of(jnp.asarray(rates)[..., None], jnp.full(1, 1e30))
    found = walk.wander(jnp.zeros((draws, 4), int), jnp.tile(times, (draws, 1)), shares[:, None])
    for time, column in zip(times, np.asarray(found).T, strict=True):
        law = expm((rates - np.diag(rates.sum(1, dtype=float))) * float(time))[0]
        assert np.allclose(np.bincount(column, minlength=3) / draws, law, atol=2 / draws)


@pytest.mark.parametrize("direction", ["written", "read back"])
def test_a_scenario_as_demes_is_the_same_history(direction, tmp_path):
    project = abc.Project(MODEL, DESIGN)
    abc.write_demes(project, TRUTHS[1], path := tmp_path / "model.yaml")
    if direction == "written":
        graph = demes.load(path)
        assert [deme.name for deme in graph.demes] == ["P1", "P2", "P3"]
        found = scores(
            counts_of(1, TRUTHS[1]), reference(msprime.Demography.from_demes(graph), 5000), passing(1), False
        )
    else:  # beside the others, which keeps the compiled shapes
        scenario = abc.scenario_from_demes(path, samples=["P1", "P2", "P3@60"])
        model = MODEL.with_scenarios([scenario, *MODEL.scenarios])
        found = scores(counts_of(1, {}, model), lengths(1), passing(1), False)
    assert found.max() < LIMIT
