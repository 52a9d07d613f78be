"""Parameters to summary statistics, a batch at a time."""

from collections.abc import Callable
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import wide_jit
from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import seed_words
from jaxsfs._runtime.workers import run_jobs
from jaxsfs.data.snps import Design
from jaxsfs.models.scenarios.model import Draws, ScenarioModel
from jaxsfs.models.scenarios.schedule import Steps, no_steps
from jaxsfs.simulation.snps.simulator import Part, SnpSimulator
from jaxsfs.stats.snps import SnpStatistics, Sums

_statistics_of = cache(SnpStatistics)


class RecordMaker:
    """Simulates one model under one design. Threads may share it."""

    def __init__(self, model: ScenarioModel, design: Design, *, seed: int, classic: bool) -> None:
        self.model, self.design, self._words = model, design, seed_words(seed)
        self.statistics = _statistics_of(len(design.labels))
        with jax.enable_x64(False):
            self.simulator = SnpSimulator(design, model.capacity[1], classic=classic)
            order = np.concatenate([source.loci for source in self.simulator.sources])
            tables = design.observations, None if design.depths is None else design.copies
            self._tables = jax.tree.map(lambda table: jnp.asarray(table[:, order], np.float32), tables)

    def compile(self) -> None:
        """Compile all kernels at once, where a first batch would compile them in turn."""
        batch, sources = self.simulator.batch, self.simulator.sources
        indices, padding = np.zeros(batch, np.uint32), no_steps(batch, self.model.capacity[0])
        counts = [np.zeros((batch, len(self.design.labels), source.width), np.float32) for source in sources]
        jobs: list[Callable[[], object]] = [partial(s.simulate, self._words, indices, padding) for s in sources[:2]]
        jobs.insert(1, lambda: self._sums(counts))
        run_jobs(jax.enable_x64(False)(lambda job: job()), jobs)

    def simulate(self, first: int, draws: Draws, steps: Steps, batch: int) -> list[Part]:
        """The parts of up to ``batch`` records, numbered from ``first``."""
        indices, padded = np.arange(first, first + batch, dtype=np.uint32), _padded(steps, batch)
        with jax.enable_x64(False):
            parts = [source.simulate(self._words, indices, padded) for source in self.simulator.sources]
        complete = np.all([part.complete for part in parts], axis=0)
        if not complete.all():
            row = complete.argmin()
            values = zip(self.model.parameters, draws.parameters[row], strict=True)
            point = ", ".join(f"{name} = {value:g}" for name, value in values if np.isfinite(value))
            raise InputError(
                f"scenario {draws.scenarios[row]} hardly ever gives a SNP that passes the"
                f" {'MAF' if self.design.depths is None else 'MRC'} filter at {point or 'its values'};"
                " lower the filter or change the priors"
            )
        return parts

    def summarise(self, first: int, draws: Draws, steps: Steps) -> NDArray[np.float32]:
        """The statistics of up to one batch of records, numbered from ``first``."""
        parts = self.simulate(first, draws, steps, self.simulator.batch)
        counts = [part.counts for part in parts]
        with jax.enable_x64(False):
            sums = self._sums(counts)
        return self.statistics.finish(sums)[: len(steps.count)].astype(np.float32)

    def _sums(self, counts: list) -> Sums:
        return _sum_blocks(counts, *self._tables, loci=tuple(len(source.loci) for source in self.simulator.sources))


def _padded(steps: Steps, batch: int) -> Steps:
    return Steps(*map(np.concatenate, zip(steps, no_steps(batch - len(steps.count), steps.slot.shape[1]), strict=True)))


@partial(wide_jit, static_argnames="loci")
def _sum_blocks(parts: list[Array], size: Array, pool_copies: Array | None, loci: tuple[int, ...]) -> Sums:
    samples, total = size.shape
    statistics = _statistics_of(samples)
    blocks = -(-total // statistics.loci_at_once)
    width = 32 * -(-total // (32 * blocks))

    def cut(table: Array) -> Array:
        return jnp.pad(table, ((0, 0), (0, blocks * width - total))).reshape(samples, blocks, width).swapaxes(0, 1)

    tables = jax.tree.map(cut, (size, pool_copies))

    def one(counts: Array) -> Sums:
        sums = lax.map(lambda block: statistics.sums(*block, jnp), (cut(counts), *tables))  # type: ignore[call-arg]
        return jax.tree.map(lambda terms: terms.sum(0), sums)

    counts = jnp.concatenate([part[..., :count] for part, count in zip(parts, loci, strict=True)], -1)
    return lax.map(one, counts, batch_size=None if jax.default_backend() == "cpu" else len(counts))
