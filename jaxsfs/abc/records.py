"""Parameters to summary statistics, a batch at a time."""

from collections.abc import Callable

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import run_jobs
from jaxsfs.abc.dependence import INDEPENDENT, Disequilibrium
from jaxsfs.abc.marker_records import MarkerRecords
from jaxsfs.abc.snp_records import SnpRecords
from jaxsfs.abc.sources import Sources
from jaxsfs.models.scenarios.model import Draws, ScenarioModel
from jaxsfs.models.scenarios.steps import Steps
from jaxsfs.simulation.markers.inbreeding import Inbreeding
from jaxsfs.simulation.snps.simulator import Part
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
        dependence: Disequilibrium = INDEPENDENT,
        flawed: int = 0,
        whole: bool = False,
    ) -> None:
        """``whole`` keeps every site of the sequences in its place."""
        self.extras, statistics, self._flawed = sources.extras, sources.marker_statistics, flawed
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
        self._inbred = None
        if statistics and dependence.marker_inbreeding:
            panels = statistics.microsatellites, statistics.sequences
            self._inbred = Inbreeding(panels, dependence.marker_inbreeding, seed)
        self.batch = min(part.batch for part in (self.snps, self.markers) if part)

    def compile(self) -> None:
        """Compile all kernels at once, where a first batch would compile them in turn."""
        jobs: list[Callable[[], object]] = [
            job for part in (self.snps, self.markers) if part for job in part.rehearsals(self.batch)
        ]
        run_jobs(jax.enable_x64(False)(lambda job: job()), jobs)

    def summarise(self, first: int, draws: Draws, steps: Steps) -> NDArray[np.float32]:
        """The statistics of up to one batch of records, numbered from ``first``.

        With ``flawed`` versions of each record, those are a middle axis.
        """
        others, alleles, steps = list[NDArray](), Alleles(None, None, None), steps.padded(self.batch)

        def statistics(parts: list[Part]) -> NDArray[np.float32]:
            columns = [self.snps.summarise(parts), *others] if self.snps else [*others]
            if self.extras:
                counts = self.snps and self.snps.counts(parts)[..., self._repeated]
                columns.append(self.extras.of(alleles._replace(counts=counts)))
            return np.concatenate(columns, 1, dtype=np.float32)[: len(draws.scenarios)]

        with jax.enable_x64(False):
            parts = self.snps.simulate(first, draws, steps) if self.snps else []
            if self.markers:
                batch = self.markers.simulate(first, draws, steps)
                batch = self._inbred(first, batch) if self._inbred else batch
                others.append(self.markers.summarise(batch))
                alleles = alleles._replace(offsets=batch.offsets, planes=batch.planes)
            if not (self.snps and self._flawed):
                return statistics(parts)
            versions = (self.snps.flawed(parts, first, len(draws.scenarios), i) for i in range(self._flawed))
            return np.stack(list(map(statistics, versions)), 1)
