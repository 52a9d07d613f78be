"""Parameters to summary statistics, a batch at a time."""

from collections.abc import Callable

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import run_jobs
from jaxsfs.abc.dependence import INDEPENDENT, Dependence
from jaxsfs.abc.marker_records import MarkerRecords
from jaxsfs.abc.snp_records import SnpRecords
from jaxsfs.abc.sources import Sources
from jaxsfs.models.scenarios.model import Draws, ScenarioModel
from jaxsfs.models.scenarios.steps import Steps
from jaxsfs.stats.extras import Alleles, Extras


class RecordMaker:
    """Simulates one model under one design. Threads may share it.

    Attributes
    ----------
    batch
        The most records in one call.
    """

    def __init__(
        self,
        model: ScenarioModel,
        sources: Sources,
        *,
        seed: int,
        classic: bool,
        dependence: Dependence = INDEPENDENT,
        whole: bool = False,
    ) -> None:
        """``whole`` keeps every site of the sequences in its place."""
        self.extras, statistics = sources.extras, sources.marker_statistics
        design = sources.design and dependence.simulated(sources.design)
        self._repeated: slice | NDArray[np.intp] = slice(None)
        if self.extras and design and sources.design and len(design.kinds) < (loci := len(sources.design.kinds)):
            # A user's statistic may be a sum over loci, so it gets as many as the data have, in linked runs.
            self._repeated = np.arange(loci) * len(design.kinds) // loci
            self.extras = Extras(sources.summaries, design.take(self._repeated), statistics)
        with jax.enable_x64(False):
            self.snps = SnpRecords(model, design, seed=seed, classic=classic) if design else None
            whole = whole or bool(self.extras)
            self.markers = MarkerRecords(model, statistics, seed=seed, whole=whole) if statistics else None
        self.batch = min(part.batch for part in (self.snps, self.markers) if part)

    def compile(self) -> None:
        """Compile all kernels at once, where a first batch would compile them in turn."""
        jobs: list[Callable[[], object]] = [
            job for part in (self.snps, self.markers) if part for job in part.rehearsals(self.batch)
        ]
        run_jobs(jax.enable_x64(False)(lambda job: job()), jobs)

    def summarise(self, first: int, draws: Draws, steps: Steps) -> NDArray[np.float32]:
        """The statistics of up to one batch of records, numbered from ``first``."""
        columns, alleles, steps = [], Alleles(None, None, None), steps.padded(self.batch)
        with jax.enable_x64(False):
            if self.snps:
                parts = self.snps.simulate(first, draws, steps)
                columns.append(self.snps.summarise(parts))
                alleles = alleles._replace(counts=self.extras and self.snps.counts(parts)[..., self._repeated])
            if self.markers:
                batch = self.markers.simulate(first, draws, steps)
                columns.append(self.markers.summarise(batch))
                alleles = alleles._replace(offsets=batch.offsets, planes=batch.planes)
            if self.extras:
                columns.append(self.extras.of(alleles))
        return np.concatenate(columns, 1, dtype=np.float32)[: len(draws.scenarios)]
