"""Batches of SNPs and their statistics."""

from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.backend import map_rows
from jaxsfs._runtime.compiling import wide_jit
from jaxsfs._runtime.seeds import seed_words
from jaxsfs.data.snps import Design
from jaxsfs.models.scenarios.model import Draws, ScenarioModel
from jaxsfs.models.scenarios.steps import Steps, no_steps
from jaxsfs.simulation.snps.flaws import with_flaws
from jaxsfs.simulation.snps.simulator import Part, SnpSimulator
from jaxsfs.simulation.trees.stage import TOO_MANY_EVENTS
from jaxsfs.stats.backend import JaxBackend
from jaxsfs.stats.snps import SnpStatistics, Sums

_statistics_of = cache(SnpStatistics)


class SnpRecords:
    def __init__(self, model: ScenarioModel, design: Design, *, seed: int, classic: bool) -> None:
        self.model, self.design, self._words = model, design, seed_words(seed)
        self.simulator = SnpSimulator(design, model.capacity, classic=classic)
        self.batch, order = self.simulator.batch, np.concatenate([source.loci for source in self.simulator.sources])
        self.statistics, self._places = _statistics_of(len(design.labels)), np.argsort(order)
        tables = design.observations, None if design.depths is None else design.copies
        self._tables = jax.tree.map(lambda table: jnp.asarray(table[:, order], np.float32), tables)

    def rehearsals(self, batch: int) -> list[Callable[[], object]]:
        """Calls that compile a kernel each."""
        indices, padding, sources = (
            np.zeros(batch, np.uint32),
            no_steps(batch, self.model.capacity),
            self.simulator.sources,
        )
        counts = [np.zeros((batch, len(self.design.labels), source.width), np.float32) for source in sources]
        kernels = self.simulator.kernels(plain=self.model.has_plain_scenarios)
        jobs: list[Callable[[], object]] = [partial(kernel, self._words, indices, padding) for kernel in kernels]
        return [jobs[0], lambda: self._sums(counts), *jobs[1:]]

    def simulate(self, first: int, draws: Draws, steps: Steps) -> list[Part]:
        """Records numbered from ``first``. The ``steps`` may be padded beyond the ``draws``."""
        indices = np.arange(first, first + len(steps.count), dtype=np.uint32)
        parts = [source.simulate(self._words, indices, steps) for source in self.simulator.sources]
        self.model.require(draws, np.all([part.traced for part in parts], axis=0), TOO_MANY_EVENTS)
        filtered = f"hardly ever gives a SNP that passes the filter ({self.design.filter_text})"
        self.model.require(
            draws,
            np.all([part.filled for part in parts], axis=0),
            f"{filtered} at {{}}; lower the filter or change the priors",
        )
        return parts

    def counts(self, parts: list[Part], xp: ModuleType = np) -> Any:
        """Of shape (records, samples, loci), in the design's order."""
        pairs = zip(self.simulator.sources, parts, strict=True)
        counts = xp.concatenate([xp.asarray(part.counts)[..., : len(source.loci)] for source, part in pairs], -1)
        return counts.take(self._places, -1)

    def flawed(self, parts: list[Part], first: int, records: int, version: int) -> list[Part]:
        """The same batch, with flaws in its first so many ``records``."""
        counts = self.counts(parts)
        for index, own in enumerate(counts[:records], first):
            own[:] = with_flaws(self.design, own, np.random.default_rng([*self._words.tolist(), index, version]))
        return [
            part._replace(counts=np.pad(counts[..., loci], ((0, 0), (0, 0), (0, width - len(loci)))))  # type: ignore[arg-type]
            for (loci, width, *_), part in zip(self.simulator.sources, parts, strict=True)
        ]

    def summarise(self, parts: list[Part], xp: ModuleType = np) -> Any:
        return self.statistics.finish(self._sums([part.counts for part in parts]), xp)

    def _sums(self, counts: list) -> Sums:
        return _sum_blocks(counts, *self._tables, loci=tuple(len(source.loci) for source in self.simulator.sources))


@partial(wide_jit, static_argnames="loci")
def _sum_blocks(parts: list[Array], size: Array, pool_copies: Array | None, loci: tuple[int, ...]) -> Sums:
    samples, total = size.shape
    statistics, backend = _statistics_of(samples), JaxBackend()
    blocks = -(-total // statistics.loci_at_once)
    width = 32 * -(-total // (32 * blocks))

    counts = jnp.concatenate([part[..., :count] for part, count in zip(parts, loci, strict=True)], -1)
    tables = jax.tree.map(
        lambda table: lax.pad(table, np.float32(0), [(0, 0, 0)] * (table.ndim - 1) + [(0, blocks * width - total, 0)]),
        (counts, size, pool_copies),
    )

    # Records are the inner loop, so what depends on the design alone is computed once for them all.
    def one_block(start: Array) -> Sums:
        counts, size, copies = jax.tree.map(lambda table: lax.dynamic_slice_in_dim(table, start, width, -1), tables)
        return map_rows(lambda record: statistics.sums(record, size, copies, backend), counts)

    with jax.default_matmul_precision("highest"):  # a GPU would round counts to 11 bits
        return jax.tree.map(lambda terms: terms.sum(0), lax.map(one_block, width * np.arange(blocks)))
