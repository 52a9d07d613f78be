"""Simulated records of a project's scenarios."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxsfs._runtime.errors import InputError
from jaxsfs.abc.project import ProjectLike, load_project
from jaxsfs.abc.snp_records import SnpRecords
from jaxsfs.core.arguments import words_of
from jaxsfs.models.scenarios.steps import Steps


class Schedule(NamedTuple):
    """Each record's ``events``. Its ``index`` addresses its random draws, so slices and shards never share any."""

    events: Steps
    index: ArrayLike


class Simulator:
    """A project's samples, SNPs and scenarios. A compiled function closes over it.

    ``classic`` is as in ``abc.simulate``. ``names`` are those of the statistics, and ``parameters`` those of the
    columns that ``steps`` takes.
    """

    def __init__(self, project: ProjectLike, *, classic: bool = False) -> None:
        project = load_project(project)
        if project.sources.design is None or project.sources.marker_statistics:
            raise InputError("the core simulates SNPs alone; abc.simulate_statistics takes other markers")
        with jax.enable_x64(False):
            self._snps = SnpRecords(project.model, project.sources.design, seed=0, classic=classic)
        self.names, self.parameters = self._snps.statistics.names, project.model.parameters

    def steps(self, scenarios: ArrayLike, parameters: ArrayLike) -> Schedule:
        """Put each record's events in order. This checks the values, and is the one step that needs the host.

        ``scenarios`` has shape (records,) and counts from 1, and ``parameters`` has shape (records, parameters), in
        generations and individuals. The result is a pytree whose arrays all have a first axis of records.
        """
        events = self._snps.model.steps(self._snps.model.given(scenarios, parameters))
        return Schedule(events, np.arange(len(events.count), dtype=np.uint32))


class Records(NamedTuple):
    """Arrays with a first axis of records.

    Attributes
    ----------
    statistics
        float32 of shape (records, statistics); NaN in a record that is not ``complete``.
    counts
        float32 of shape (records, samples, loci): the derived copies, or the reads of a pool.
    complete
        False if too few SNPs passed the project's filter, or a genealogy took too many events.
    """

    statistics: Array
    counts: Array
    complete: Array


def simulate_records(key: Array, simulator: Simulator, steps: Schedule) -> Records:
    """One data set for each record of ``steps``, with the simulator's samples, missing calls and filter."""
    snps, words = simulator._snps, words_of(key)
    with jax.enable_x64(False):
        parts = [source.simulate(words, steps.index, steps.events) for source in snps.simulator.sources]  # type: ignore[arg-type]
        complete = jnp.stack([part.filled & part.traced for part in parts]).all(axis=0)
        return Records(
            jnp.where(complete[:, None], snps.summarise(parts, jnp), np.nan), snps.counts(parts, jnp), complete
        )
