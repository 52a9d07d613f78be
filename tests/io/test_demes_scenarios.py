"""Scenarios to and from Demes, judged by where msprime says that lineages go."""

import demes
import msprime
import numpy as np
import pytest
from scipy.linalg import expm

from jaxsfs import InputError, abc

GRAPH = """
time_units: years
generation_time: 2
defaults: {epoch: {start_size: 700}}
demes:
  - {name: root, epochs: [{end_time: 4000}]}
  - {name: A, ancestors: [root], epochs: [{start_size: 300, end_time: 1000}, {end_size: 5000}]}
  - {name: B, ancestors: [root]}
  - {name: ghost, ancestors: [B], start_time: 3000}
  - {name: unrelated, ancestors: [B], start_time: 100}
  - {name: C, ancestors: [A, B, ghost], proportions: [0.2, 0.3, 0.5], start_time: 600}
migrations:
  - {demes: [A, B], rate: 1e-3, start_time: 2000, end_time: 200}
  - {source: ghost, dest: C, rate: 2e-3}
pulses:
  - {sources: [ghost, B], dest: A, proportions: [0.1, 0.25], time: 800}
"""
TIMES = np.array([30, 150.5, 350.5, 450.5, 900.5, 1700.5, 2600.5])


def our_sizes(model, values, time):
    """For each sample, the mean over where its lineage is at ``time`` of the size there, and of its square root."""
    steps, slots = model.steps(model.at(1, values)), model.capacity.slots
    samples = len(model.scenarios[0].samples)
    law, sizes = np.eye(samples, slots + 1), np.zeros(slots + 1)
    for own, size, growth, rates, start, span, target, rate in zip(
        *(column[0, : steps.count[0]] for column in steps[:-1]), strict=True
    ):
        if start < time:
            spent, real = min(span, time - start), own < slots
            law[:, own[real]] = (law[:, own] @ expm((rates - np.diag(rates.sum(1))) * spent))[:, real]
            sizes[own] = size * np.exp(-growth * spent)
            moved = law[:, own[0]] * rate * (start + span < time)
            law[:, own[0]] -= moved
            law[:, target] += moved
    return law @ np.column_stack([sizes, sizes**0.5])


def their_sizes(graph, names):
    debugger = msprime.Demography.from_demes(graph).debug()
    rows = [[deme.name for deme in graph.demes].index(name) for name in names]
    sizes = debugger.population_size_trajectory(TIMES)
    return debugger.lineage_probabilities(TIMES)[:, rows] @ np.stack([sizes, sizes**0.5], -1)


def scenario_of(tmp_path, fields=None, text=GRAPH):
    (tmp_path / "model.yaml").write_text(text)
    return abc.scenario_from_demes(tmp_path / "model.yaml", fields, samples=["A", "B", "C"])


def test_fields_take_the_values_of_their_parameters_and_come_back_as_demes(tmp_path):
    fields = {
        "root.end_time": "T",
        "A.epochs.0.start_size": "N",
        "defaults.epoch.start_size": "2*N",
        "C.proportions.0": "r",
    }
    fields |= {"migrations.0.rate": "m", "migrations.0.start_time": "T/2", "pulses.0.time": "p"}
    priors = {"T": "UN[1000,9000]", "N": "UN[100,900]", "r": "UN[0,0.7]", "m": "UN[0,0.01]", "p": "UN[10,9000]"}
    model = abc.ScenarioModel(scenario_of(tmp_path, fields), priors)
    draws = dict(zip(model.parameters, model.draw(0, 500, 0).parameters.T, strict=True))
    assert draws["T"].min() > 3000 and draws["p"].max() < 3000 and "unrelated" not in model.scenarios[0].names
    text = (
        GRAPH.replace("4000", "5000")
        .replace("300,", "400,")
        .replace("700", "800")
        .replace("0.2, 0.3, 0.5", "0.6, 0.3, 0.1")
    )
    graph = demes.loads(
        text.replace("1e-3, start_time: 2000", "4e-3, start_time: 2500").replace("time: 800", "time: 700")
    )
    values, theirs = {"T": 5000, "N": 400, "r": 0.6, "m": 4e-3, "p": 700}, their_sizes(graph.in_generations(), "ABC")
    assert np.allclose([our_sizes(model, values, time) for time in TIMES], theirs, 1e-4)
    assert not np.allclose([our_sizes(model, values | {"m": 3.6e-3}, time) for time in TIMES], theirs, 1e-4)
    written = abc.as_demes(abc.Project(model, abc.Design.of_individuals([1] * 3, 1)), values)
    assert np.allclose(their_sizes(demes.loads(written), "ABC"), theirs, 1e-4)


@pytest.mark.parametrize("count", [8, pytest.param(40, marks=pytest.mark.thorough)])
def test_random_scenarios_with_many_ties_keep_their_meaning_as_demes(count):
    random, checked = np.random.default_rng(0), 0
    while checked < count:
        lines = ["0 sample 1", "0 sample 2", "0 sample 3"]
        for time in np.sort(random.choice([100, 400, 1000], 6)):
            i, j, k = random.permutation(4)[:3] + 1
            kinds = [f"merge {i} {j}", f"split {i} {j} {k} 0.3", f"pulse {i} {j} 0.4", f"migrate {i} {j} 0.002"]
            lines.append(f"{time} " + random.choice([*kinds, f"varNe {i} 77", f"growth {i} 0.001"]))
        lines += ["2000 merge 1 2", "2000 merge 3 4", "2000 merge 1 3", "2000 varNe 1 50"]
        try:
            model = abc.ScenarioModel(abc.Scenario("100 900 2500 6400", lines))
        except InputError:
            continue
        graph = demes.loads(abc.as_demes(abc.Project(model, abc.Design.of_individuals([1] * 3, 1)), {}))
        assert np.allclose([our_sizes(model, {}, t) for t in TIMES], their_sizes(graph, ["P1", "P2", "P3"]), 1e-4), (
            lines
        )
        checked += 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"B.start_size": "N"}, "no field B.start_size: in place of start_size the file has name, ancestors"),
        ({"D.start_time": "t"}, "in place of D the file has .*root"),
        ({"migrations.0": "m"}, "migrations.0 is not a finite number"),
        ({"C.proportions.2": "r"}, "r would have no effect"),
    ],
)
def test_fields_that_cannot_serve_are_refused(fields, message, tmp_path):
    with pytest.raises(InputError, match=f"model.yaml: .*{message}"):
        scenario_of(tmp_path, fields)
