"""Banks of particles for many loci, drawn in batches on all devices, or on a cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.cluster import current_cluster
from jaxsfs._runtime.devices import stream_on_devices
from jaxsfs._runtime.workers import Memo, with_progress
from jaxsfs.data.omission import seen_classes
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.bank import Bank
from jaxsfs.likelihood.classes import Classes, classes_of
from jaxsfs.likelihood.groups import groups_of
from jaxsfs.likelihood.kernels import batching, filter_banks, full_precision, paper_banks, path_banks
from jaxsfs.likelihood.shapes import Layout, Shape
from jaxsfs.likelihood.timing.ladder import Ladder
from jaxsfs.models.parameters import Model
from jaxsfs.models.splitting import log_split_law

_BATCHES_IN_A_TASK = 64  # about a second


class Batch(NamedTuple):
    """One bank for each of ``loci``, of which the first ``used`` count and the rest are padding."""

    loci: NDArray
    words: NDArray
    used: int
    n: np.int32
    shape: Shape
    together: int


class Sampling(NamedTuple):
    """Loci, each with its θ over the model's, and how to sample them. A shard draws ``only`` some."""

    spectra: Spectra
    scales: NDArray
    layout: Layout
    sampler: str
    only: NDArray | None = None

    def draw[Result](
        self,
        banks: NDArray,
        anchor: Model,
        rng: np.random.Generator,
        use: Callable[[Batch, Bank], Result],
        label: str | None,
    ) -> Iterator[tuple[Batch, Result]]:
        """Draw ``banks[i]`` banks for locus i under a plain model, and yield what ``use`` makes of each batch."""
        log_law_of = Memo(lambda width: jax.device_put(log_split_law(anchor.beta, width - 1)))

        def work(batch: Batch) -> Result:
            return use(batch, self.bank(batch, anchor, log_law_of[batch.shape.width], np.float64(anchor.growth)))

        return self.each_batch(banks, rng, work, label)

    def each_batch[Result](
        self, banks: NDArray, rng: np.random.Generator, work: Callable[[Batch], Result], label: str | None
    ) -> Iterator[tuple[Batch, Result]]:
        """A locus's banks come one after another. They depend on ``rng`` alone, not on the cores or the batching."""
        batches, job = self._batches(banks, rng), partial(_precisely, work)
        if cluster := current_cluster():
            results = cluster.stream(job, batches, min(len(batches) // (4 * cluster.threads()) + 1, _BATCHES_IN_A_TASK))
        else:
            largest = max((batch.shape.bytes * len(batch.loci) for batch in batches), default=1)
            results = stream_on_devices(job, batches, job_bytes=largest)
        return zip(batches, with_progress(results, len(batches), label), strict=True)

    def classes(self, batch: Batch, anchor: Model) -> Classes:
        spectra, n = self.spectra, int(batch.n)
        lanes = [
            classes_of(row, seen_classes(n, folded, spectra.omitted), folded, anchor, *batch.shape[:2])
            for row, folded in zip(spectra.counts[batch.loci, : n - 1], spectra.folded[batch.loci], strict=True)
        ]
        return Classes._make(map(np.array, zip(*lanes, strict=True)))

    def bank(self, batch: Batch, anchor: Model, log_law: jax.Array, history: np.float64 | Ladder) -> Bank:
        """``history`` is the growth, or for the paper's sampler any ladder."""
        width, _, particles, paths = batch.shape
        common = (anchor.theta / 2 * self.scales[batch.loci], batch.n, history, log_law, particles)
        if self.sampler == "paper":
            counts = np.pad(self.spectra.counts[batch.loci, : batch.n - 1], ((0, 0), (1, width - int(batch.n))))
            return paper_banks(batch.words, counts, self.spectra.folded[batch.loci], *common)
        if paths:
            return path_banks(batch.words, self.classes(batch, anchor), *common)
        return filter_banks(batch.words, self.classes(batch, anchor), *common, batch.together)

    def _batches(self, banks: NDArray, rng: np.random.Generator) -> list[Batch]:
        loci = np.repeat(np.arange(len(banks)), banks)
        words = rng.integers(2**32, size=(len(loci), 2), dtype=np.uint32)
        if self.only is not None:
            loci, words = loci[self.only[loci]], words[self.only[loci]]
        batches: list[Batch] = []
        if not len(loci):
            return batches
        for alike in reversed(groups_of(self.spectra.n[loci] * len(self.layout.shapes) + self.layout.labels[loci])):
            n, shape = self.spectra.n[loci[alike[0]]], self.layout.shapes[self.layout.labels[loci[alike[0]]]]
            lanes, together = batching(shape, len(banks))
            for start in range(0, len(alike), lanes):
                padded = np.resize(alike[start : start + lanes], lanes)
                used = min(lanes, len(alike) - start)
                batches.append(Batch(loci[padded], words[padded], used, np.int32(n), shape, together))
        return batches


def _precisely[Result](work: Callable[[Batch], Result], batch: Batch) -> Result:
    with full_precision():
        return jax.device_get(work(batch))
