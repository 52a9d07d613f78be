"""A reference table whose posteriors are known: three scenarios and a parameter, each seen through Gaussian noise."""

import numpy as np
from scipy import special, stats

from jaxsfs import abc
from jaxsfs.abc.tables.manifest import IMPORTED, new_manifest
from jaxsfs.abc.tables.store import Chunk

GAP, NOISE = 1.5, 0.8
BAYES_ERROR = 4 / 3 * special.ndtr(-GAP / 2)
MODEL = abc.ScenarioModel([abc.Scenario("100*m*hidden", "0 sample 1")] * 3, {"m": "UN[1,9]", "hidden": "UN[1,2]"})

_MIXING = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0] + 0.5 * np.eye(8)
NAMES = [f"S{i}" for i in range(8)]


def statistics(scenario_signal, parameter_signal, rest=None):
    signals = np.column_stack([scenario_signal, parameter_signal])
    return np.hstack([signals, np.zeros((len(signals), 6)) if rest is None else rest]) @ _MIXING


def records(count, seed, gap=GAP, model=MODEL):
    """A chunk, and the two signals behind its statistics."""
    random = np.random.default_rng(seed)
    scenarios, parameters = model.draw(0, count, seed)
    signals = gap * scenarios + random.normal(size=count), parameters[:, 0] + NOISE * random.normal(size=count)
    return Chunk(
        scenarios, parameters, statistics(*signals, random.normal(size=(count, 6))).astype(np.float32)
    ), signals


def study(chunk, observed=None, model=MODEL):
    """By default the data are typical of scenario 3 with m = 4."""
    values = statistics([3 * GAP], [4])[0] if observed is None else observed
    named = dict(zip([f"S{i}" for i in range(len(values))], map(float, values), strict=True))
    project = abc.Project(model, abc.Design.of_individuals([1], 1), statistics=named)
    table = abc.Table(new_manifest(project, IMPORTED, None, named), len(chunk.scenarios), [chunk])
    return abc.Study(project, table, progress=False)


def probabilities(signal):
    return special.softmax(-((np.asarray(signal)[..., None] - GAP * np.arange(1, 4)) ** 2) / 2, axis=-1)


def posterior(signal):
    return stats.truncnorm((1 - signal) / NOISE, (9 - signal) / NOISE, signal, NOISE)
