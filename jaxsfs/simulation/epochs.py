"""Free epoch rates from simulations of any scenario, as in section 3.1 of Sainudiin and Véber (2018)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.seeds import Seed, as_key
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.models.histories import EpochRates
from jaxsfs.models.scenarios.scenario import Scenario

_TREES_AT_ONCE = 256
MAX_TREES = 1_000_000


class SimulatedRates(EpochRates):
    """One over each epoch's mean length. ``se`` holds the rates' Monte Carlo standard errors."""

    def __init__(self, durations: NDArray) -> None:
        if durations.ndim != 2 or len(durations) < 2 or not ((durations >= 0).all() and durations.any(axis=0).all()):
            raise InputError("rates need two or more genealogies of one sample size, and time spent in every epoch")
        means = durations.mean(axis=0)
        super().__init__(1 / means)
        self.se = durations.std(axis=0, ddof=1) / len(durations) ** 0.5 / means**2


def epoch_rates(genealogies: Iterable[Any], *, unit: float = 1.0) -> SimulatedRates:
    """The rates that match the mean epochs of simulated genealogies, whose samples are all of one time.

    Parameters
    ----------
    genealogies
        Tree sequences, as from ``msprime.sim_ancestry(..., num_replicates=1000)``, of which each first tree counts;
        or rows of the lengths of the epochs with 2, 3, ..., n lineages.
    unit
        Their time in one of ours: ploidy × N₀, if they are in generations.
    """
    rows = [_durations_of(item) if hasattr(item, "first") else item for item in genealogies]
    if len(set(map(np.shape, rows))) > 1:
        raise InputError("the genealogies must all have the same sample size")
    return SimulatedRates(np.array(rows, float) / unit)


def scenario_rates(
    scenario: Scenario,
    values: Mapping[str, float],
    copies: Sequence[int],
    *,
    unit: float,
    ploidy: int = 2,
    trees: int = 10_000,
    seed: Seed = 0,
) -> SimulatedRates:
    """The same from a scenario of ``jaxsfs.abc``, with these ``values`` and so many gene ``copies`` in each sample."""
    import jax
    import jax.numpy as jnp

    from jaxsfs._runtime.compiling import wide_jit
    from jaxsfs._runtime.draws import threefry
    from jaxsfs.models.scenarios.model import ScenarioModel
    from jaxsfs.simulation.trees.genealogies import simulate_trees
    from jaxsfs.simulation.trees.stage import TOO_MANY_EVENTS

    model = ScenarioModel(scenario, values)
    require_count("the number of copies", sum(copies), 2, MAX_SAMPLE_SIZE)
    times = {float(event.terms["time"].evaluate(values)) for event in scenario.samples}
    if len(copies) != len(scenario.samples) or len(times) > 1:
        raise InputError(f"give the copies in each of the {len(scenario.samples)} samples, which must be of one time")
    steps, lanes = model.steps(model.draw(0, 1, 0)), _TREES_AT_ONCE

    @wide_jit
    def kernel(key: Any, first: Any) -> Any:
        sizes, tips = jnp.full(lanes, float(ploidy)), jnp.array(copies)[:, None].repeat(lanes, 1)
        own = threefry(key, first + jnp.arange(lanes, dtype=np.uint32), 0)
        return simulate_trees(own, jax.device_put(steps), tips, sizes, widths=copies, room=model.capacity)

    with jax.enable_x64(False):
        starts = np.arange(0, require_count("trees", trees, 2, MAX_TREES), _TREES_AT_ONCE, dtype=np.uint32)
        batches = [kernel(as_key(seed), first) for first in starts]
    model.require(model.draw(0, 1, 0), np.array([all(batch.complete.all() for batch in batches)]), TOO_MANY_EVENTS)
    nodes = np.concatenate([np.asarray(batch.times, float).T for batch in batches])[:trees]
    heights = np.sort(nodes[:, sum(copies) : -1], axis=1) - nodes[:, :1]
    return SimulatedRates(np.diff(heights, prepend=0)[:, ::-1] / unit)


def _durations_of(trees: Any) -> NDArray:
    tree, sampled = trees.first(), trees.nodes_time[trees.samples()]
    if tree.num_roots != 1 or np.ptp(sampled):
        raise InputError("each genealogy must have one root, and samples that are all of one time")
    heights = [tree.time(node) for node in tree.nodes() for _ in range(tree.num_children(node) - 1)]
    return np.diff(np.sort(heights), prepend=sampled[0])[::-1]
