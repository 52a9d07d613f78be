"""Sets of particles for many loci, drawn in batches on all devices, or on a cluster."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime import backend
from jaxsfs._runtime.cluster import current_cluster
from jaxsfs._runtime.compiling import full_precision
from jaxsfs._runtime.devices import stream_on_devices
from jaxsfs._runtime.workers import Memo, with_progress
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood import kernels
from jaxsfs.likelihood.groups import groups_of
from jaxsfs.likelihood.shapes import Layout, Shape
from jaxsfs.models.edges import lifted_edges
from jaxsfs.models.parameters import Model
from jaxsfs.models.splitting import log_split_law
from jaxsfs.smc.classes import Locus
from jaxsfs.smc.genealogies import Drawn, Driving
from jaxsfs.smc.particles import ParticleSet

MOST_LANES = 1_024  # about a million particles, which fill a large card
_BATCHES_IN_A_TASK = 64  # about a second


class Batch(NamedTuple):
    """One particle set for each of ``loci``, of which the first ``used`` count and the rest are padding.

    ``n`` has a single entry if all loci of this shape share it, which spares the lanes from masking their loops.
    """

    loci: NDArray
    words: NDArray
    used: int
    n: NDArray
    shape: Shape


class Sampling(NamedTuple):
    """Loci, each with its θ over the model's, and how to sample them. A shard draws ``only`` some.

    Each method draws ``sets[i]`` sets for locus i, and yields what ``use`` makes of each batch. A locus's sets
    come one after another. They depend on ``rng`` alone, not on the cores or the batching.
    """

    spectra: Spectra
    scales: NDArray
    layout: Layout
    paper: bool
    only: NDArray | None = None

    def growth_particles[Result](
        self,
        sets: NDArray,
        model: Model,
        rng: np.random.Generator,
        use: Callable[[Batch, ParticleSet], Result],
        label: str | None,
    ) -> Iterator[tuple[Batch, Result]]:
        """For a model with θ, growth and β alone."""
        log_law_of = Memo(lambda width: jax.device_put(log_split_law(model.beta, width - 1)))

        def work(batch: Batch) -> Result:
            point = np.float64(model.theta), np.float64(model.growth), log_law_of[batch.shape.width]
            return use(batch, kernels.growth_particles(self._lanes(batch, model.beta), *point, batch.shape, self.paper))

        return self._each_batch(sets, rng, work, label, timed=False)

    def genealogies[Result](
        self,
        sets: NDArray,
        model: Model,
        rng: np.random.Generator,
        use: Callable[[Batch, Drawn], Result],
        label: str | None,
    ) -> Iterator[tuple[Batch, Result]]:
        """For any model."""
        model, sites = replace(model, epoch_betas=()) if self.paper else model, self.spectra.counts.sum(axis=1).max()
        driving_of = Memo(lambda width: jax.device_put(Driving.of(model.form, model.values, width, sites)))

        def work(batch: Batch) -> Result:
            lanes, driving = self._lanes(batch, model.beta), driving_of[batch.shape.width]
            return use(batch, kernels.genealogies(lanes, driving, batch.shape, self.paper))

        return self._each_batch(sets, rng, work, label, timed=True)

    def _lanes(self, batch: Batch, beta: float) -> kernels.Lanes:
        width = batch.shape.width
        edges = np.zeros((len(batch.n), width, width))
        for n in set(batch.n.tolist()):
            edges[batch.n == n, 2 : n + 1, : n + 1] = lifted_edges(n, False, beta)
        return batch.words, Locus.of(self.spectra, self.scales, batch.loci, width)._replace(n=batch.n), edges  # type: ignore[return-value]

    def _each_batch[Result](
        self, sets: NDArray, rng: np.random.Generator, work: Callable[[Batch], Result], label: str | None, timed: bool
    ) -> Iterator[tuple[Batch, Result]]:
        batches, job = self._batches(sets, rng, timed), partial(_precisely, work)
        if cluster := current_cluster():
            results = cluster.stream(job, batches, min(len(batches) // (4 * cluster.threads()) + 1, _BATCHES_IN_A_TASK))
        else:
            largest = max((batch.shape.bytes(timed) * len(batch.loci) for batch in batches), default=1)
            results = stream_on_devices(job, batches, job_bytes=largest)
        return zip(batches, with_progress(results, len(batches), label), strict=True)

    def _batches(self, sets: NDArray, rng: np.random.Generator, timed: bool) -> list[Batch]:
        loci, n, labels = np.repeat(np.arange(len(sets)), sets), self.spectra.n, self.layout.labels
        words = rng.integers(2**32, size=(len(loci), 2), dtype=np.uint32)
        # Lanes wait for the slowest among them, so like goes with like.
        order = np.lexsort((-self.spectra.counts.sum(axis=1, dtype=int)[loci], -n[loci].astype(int)))
        order = order if self.only is None else order[self.only[loci[order]]]
        loci, words, batches = loci[order], words[order], []
        for alike in reversed(groups_of(labels[loci])):
            label = labels[loci[alike[0]]]
            shape, sizes = self.layout.shapes[label], n[labels == label]
            # The lanes go by the loci and not by the particle sets, so that every pass has the same compiled shape.
            lanes = backend.lanes(
                shape.bytes(timed), int(np.clip(2 * len(sizes), min(8 * len(sizes), 256), MOST_LANES))
            )
            for start in range(0, len(alike), lanes):
                padded = np.resize(alike[start : start + lanes], lanes)
                own = n[loci[padded[: lanes if sizes.min() < sizes.max() else 1]]].astype(np.int32)
                batches.append(Batch(loci[padded], words[padded], min(lanes, len(alike) - start), own, shape))
        return batches


def _precisely[Result](work: Callable[[Batch], Result], batch: Batch) -> Result:
    with full_precision():
        return jax.device_get(work(batch))
