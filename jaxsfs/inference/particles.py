"""Weighted genealogies for each locus."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.bank import Bank
from jaxsfs.likelihood.batches import Batch, Sampling
from jaxsfs.likelihood.grid import RUNS
from jaxsfs.likelihood.kernels import timed_particles
from jaxsfs.likelihood.precision import Precision
from jaxsfs.likelihood.shapes import lay_out, require_filterable, split_particles
from jaxsfs.models.parameters import Model

MAX_ENTRIES = 200_000_000  # particles × epochs over all loci: 4 GB


@dataclass(frozen=True, eq=False)
class Particles:
    """One locus's weighted genealogies. Arrays are [particle, k - 2], for the epochs of k = 2..n lineages.

    Attributes
    ----------
    parents, daughters
        The leaves below the edge whose split starts the epoch, and below its smaller daughter.
    mutations
        The sites that fall in the epoch.
    times
        Its duration, in coalescent units.
    log_weights
        Shape (particles,). The weights' mean is an unbiased estimate of the locus's likelihood.
    """

    parents: NDArray[np.int32]
    daughters: NDArray[np.int32]
    mutations: NDArray[np.int32]
    times: NDArray[np.float64]
    log_weights: NDArray[np.float64]

    @property
    def weights(self) -> NDArray[np.float64]:
        """The weights scaled to a sum of 1, for posterior means."""
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    def edge_counts(self) -> NDArray[np.int32]:
        """F[particle, k - 2, j - 1]: the edges of epoch k that have j leaves."""
        sizes = np.arange(1, self.parents.shape[1] + 1)
        born = (self.daughters[..., None] == sizes).astype(np.int32) + (
            (self.parents - self.daughters)[..., None] == sizes
        )
        return np.cumsum(born - (self.parents[..., None] == sizes), axis=1, dtype=np.int32)


def sample_particles(
    spectra: Spectra,
    *,
    theta: float,
    growth: float = 0.0,
    beta: float = 0.0,
    sampler: str = "filter",
    particles: int = 1_024,
    seed: Seed = 0,
    progress: bool = False,
) -> list[Particles]:
    """Draw genealogies from each locus's posterior, with "filter" or "paper"; see ``loglik`` for the options.

    The filter carries ``particles`` tree shapes, and gives mutations and times to at least a quarter of them.
    """
    model = Model(theta, growth, beta)
    if sampler not in ("filter", "paper"):
        raise InputError(f"particles come from the filter or the paper sampler, not from {sampler}")
    precision = Precision(sampler, particles, None, seed, progress)
    if not 0 < particles * spectra.n.sum() <= MAX_ENTRIES:
        raise InputError(f"particles × n, over all loci, must be from 1 to {MAX_ENTRIES:,}")
    sampling = Sampling(spectra, spectra.theta_scales, lay_out(spectra, spectra.n > 0, particles, 1), sampler)
    if sampler == "filter":
        require_filterable(spectra, sampling.layout)

    def add_times(batch: Batch, bank: Bank) -> list[NDArray]:
        mu = theta / 2 * sampling.scales[batch.loci]
        times, log_weights = timed_particles(batch.words, bank, mu, batch.n, np.float64(growth))
        counts = (np.asarray(field, np.int32).reshape(times.shape) for field in bank[:3])
        return [
            *(np.asarray(field)[..., 2 : batch.n + 1] for field in (*counts, times)),
            np.asarray(log_weights),
        ]

    banks, rng = split_particles(particles)[0], precision.generator()
    parts: list[list[list[NDArray]]] = [[] for _ in spectra.n]
    drawn = sampling.draw(np.full(len(spectra), banks), model, rng, add_times, precision.label("sampling"))
    for batch, fields in drawn:
        for lane in range(batch.used):
            parts[batch.loci[lane]].append([field[lane] for field in fields])
    return [_joined(own, RUNS * banks) for own in parts]


def _joined(banks: list[list[NDArray]], runs: int) -> Particles:
    *fields, log_weights = (np.concatenate(field) for field in zip(*banks, strict=True))
    live = np.isfinite(log_weights)
    parents, daughters, mutations, times = (field[live] for field in fields)
    return Particles(parents, daughters, mutations, times, log_weights[live] + np.log(live.sum() / runs))
