"""Batches of microsatellites and sequences, and their statistics."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsfs._runtime.backend import widening
from jaxsfs._runtime.compiling import wide_jit
from jaxsfs._runtime.sizes import power_of_two
from jaxsfs.data.panels import WORD, Panel
from jaxsfs.models.scenarios.model import Draws, ScenarioModel
from jaxsfs.models.scenarios.steps import Steps
from jaxsfs.simulation.markers.simulator import Batch, MarkerSimulator
from jaxsfs.simulation.trees.stage import TOO_MANY_EVENTS
from jaxsfs.stats.backend import JaxBackend
from jaxsfs.stats.markers import MarkerStatistics
from jaxsfs.stats.microsatellites import MicrosatelliteStatistics
from jaxsfs.stats.sequences import SequenceStatistics

_MOST_RECORDS = 256
_TIPS_IN_A_BATCH = 1 << 17
_SITES_IN_A_BATCH = 1 << 20  # in words of all copies
_CELLS_TOGETHER = 1 << 18  # of the statistics' largest array


class MarkerRecords:
    def __init__(self, model: ScenarioModel, statistics: MarkerStatistics, *, seed: int, whole: bool) -> None:
        self.model, self.statistics = model, statistics
        self.simulator = MarkerSimulator(model, statistics.markers, seed=seed, whole=whole)
        self._panels = jax.device_put((statistics.microsatellites, statistics.sequences))
        self._words = max((-(-locus.sites // WORD) for locus in statistics.markers.alignments), default=0)
        factor, tuples = max(widening() // 4, 1), max(len(statistics.markers.labels) ** 3 // 2, 8)
        records, cells = _TIPS_IN_A_BATCH * factor / self.simulator.cells, [1, 1]
        if panel := statistics.microsatellites:
            cells[0] = len(panel.called) * statistics.width * tuples
        if panel := statistics.sequences:
            cells[1] = panel.called.size * max(len(panel.owner), tuples, 4 * WORD)
            words = len(panel.called) * self._words * max(len(panel.owner), WORD)
            records = min(records, _SITES_IN_A_BATCH * factor / words)
        self._together = [power_of_two(_CELLS_TOGETHER * factor**2 / own, _MOST_RECORDS) for own in cells]
        self.batch = power_of_two(records, _MOST_RECORDS)

    def rehearsals(self, batch: int) -> list[Callable[[], object]]:
        """Calls that compile a kernel each."""
        jobs, (repeats, sequences) = self.simulator.rehearsals(batch), self._panels
        if repeats:
            jobs.append(lambda: self._of_lengths(np.zeros((batch, *repeats.called.shape), np.int32)))
        if sequences:
            planes = np.zeros((batch, len(sequences.called), self._words, 3, len(sequences.owner)), np.uint32)
            jobs.append(lambda: self._of_sites(planes, np.zeros(batch, np.int32)))
        return jobs

    def simulate(self, first: int, draws: Draws, steps: Steps) -> Batch:
        batch = self.simulator.simulate(first, draws, steps)
        self.model.require(draws, np.asarray(batch.traced).reshape(len(steps.count), -1).all(1), TOO_MANY_EVENTS)
        return batch

    def summarise(self, batch: Batch) -> NDArray:
        values = {} if batch.offsets is None else self._of_lengths(batch.offsets)
        return self.statistics.finish(
            values | ({} if batch.planes is None else self._of_sites(batch.planes, batch.words))
        )

    def _of_lengths(self, offsets: Array | NDArray) -> dict[str, Array]:
        return _of_lengths(
            offsets, self._panels[0], self.statistics.motifs, width=self.statistics.width, together=self._together[0]
        )

    def _of_sites(self, planes: Array | NDArray, words: Array | NDArray | None) -> dict[str, Array]:
        return _of_sites(planes, words, self._panels[1], layout=self.statistics.layout, together=self._together[1])


@partial(wide_jit, static_argnames=("width", "together"))
def _of_lengths(offsets: Array, panel: Panel, motifs: Array, width: int, together: int) -> dict[str, Array]:
    statistics = MicrosatelliteStatistics(panel, JaxBackend())
    return _in_parts(lambda part: statistics.of(part, motifs, width), offsets, together)


@partial(wide_jit, static_argnames=("layout", "together"))
def _of_sites(planes: Array, words: Array, panel: Panel, layout: tuple, together: int) -> dict[str, Array]:
    statistics = SequenceStatistics(panel, JaxBackend(), *layout)
    return _in_parts(lambda part, used: statistics.of(part, used.max()), (planes, words), together)


def _in_parts(function: Callable[..., dict[str, Array]], tables: Array | tuple, together: int) -> dict[str, Array]:
    """So many records ``together``, which keeps a processor's work in its cache."""
    parts = [table.reshape(-1, min(together, len(table)), *table.shape[1:]) for table in jax.tree.leaves(tables)]
    with jax.default_matmul_precision("highest"):  # a GPU would round counts to ten bits
        values = jax.lax.map(lambda part: function(*part), parts)
    return {name: table.swapaxes(0, 1).reshape(table.shape[1], -1, table.shape[3]) for name, table in values.items()}
