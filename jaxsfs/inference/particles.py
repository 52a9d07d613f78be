"""Weighted genealogies for each locus, and the time to its common ancestor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.batches import Batch
from jaxsfs.likelihood.general import GeneralEstimator
from jaxsfs.likelihood.kernels import row_densities
from jaxsfs.likelihood.precision import Precision
from jaxsfs.likelihood.shapes import split_particles
from jaxsfs.models.histories import History
from jaxsfs.models.parameters import Model
from jaxsfs.smc.genealogies import Drawn
from jaxsfs.smc.particles import RUNS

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
        Shape (particles,). The weights' mean is an unbiased estimate of the chance of the locus's spectrum.
    runs
        Shape (particles,). Particles of different runs are independent.
    """

    parents: NDArray[np.int32]
    daughters: NDArray[np.int32]
    mutations: NDArray[np.int32]
    times: NDArray[np.float64]
    log_weights: NDArray[np.float64]
    runs: NDArray[np.int64]

    @property
    def weights(self) -> NDArray[np.float64]:
        """The weights scaled to a sum of 1, for posterior means."""
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    def mean(self, values: NDArray) -> tuple[float, float]:
        """The posterior mean of one value for each particle, and its Monte Carlo standard error."""
        weights = self.weights
        mean = weights @ values
        parts = np.bincount(self.runs, weights * (values - mean), RUNS)
        return float(mean), float(np.sqrt(parts @ parts * len(parts) / (len(parts) - 3)))

    def edge_counts(self) -> NDArray[np.int32]:
        """F[particle, k - 2, j - 1]: the edges of epoch k that have j leaves."""
        sizes = np.arange(1, self.parents.shape[1] + 1)
        born = (self.daughters[..., None] == sizes).astype(np.int32) + (
            (self.parents - self.daughters)[..., None] == sizes
        )
        return np.cumsum(born - (self.parents[..., None] == sizes), axis=1, dtype=np.int32)

    def newick(self, particle: int, seed: int = 0) -> str:
        """One genealogy. A spectrum does not say which sequence is which, so the leaves have no names.

        Nor does it say which of two blocks of one size split first, so ``seed`` draws that.
        """
        rng, below = np.random.default_rng(seed), {1: [("", 0.0)] * (self.parents.shape[1] + 1)}
        splits = zip(self.parents[particle, ::-1].tolist(), self.daughters[particle, ::-1].tolist(), strict=True)
        for (size, daughter), height in zip(splits, np.cumsum(self.times[particle, ::-1]), strict=True):
            pair = [below[part].pop(rng.integers(len(below[part]))) for part in (daughter, size - daughter)]
            text = ",".join(f"{subtree}:{height - lower:.6g}" for subtree, lower in pair)
            below.setdefault(size, []).append((f"({text})", height))
        return f"({text});"


@dataclass(frozen=True, eq=False)
class AncestorTimes:
    """Each locus's posterior time to the common ancestor, in coalescent units.

    ``se`` is the Monte Carlo error of the ``mean``; ``low`` and ``high`` hold 95% of the posterior.
    """

    mean: NDArray[np.float64]
    se: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def sample_particles(
    spectra: Spectra,
    *,
    theta: float,
    growth: float = 0.0,
    beta: float = 0.0,
    history: History | None = None,
    theta_shape: float | None = None,
    misorientation: float | None = None,
    beta_spread: float | None = None,
    epoch_betas: Sequence[float] = (),
    sampler: str = "filter",
    particles: int = 1_024,
    seed: Seed = 0,
    progress: bool = False,
) -> list[Particles]:
    """Draw genealogies from each locus's posterior, with "filter" or "paper"; see ``loglik`` for the options.

    The filter carries ``particles`` tree shapes, and gives mutations and times to at least a quarter of them.
    """
    model = Model(theta, growth, beta, history, theta_shape, misorientation, beta_spread, epoch_betas)
    if sampler not in ("filter", "paper"):
        raise InputError(f"particles come from the filter or the paper sampler, not from {sampler}")
    precision = Precision(sampler, particles, None, seed, progress)
    if not 0 < particles * spectra.n.sum() <= MAX_ENTRIES:
        raise InputError(f"particles × n, over all loci, must be from 1 to {MAX_ENTRIES:,}")
    estimator = GeneralEstimator(spectra, precision, 0, model)
    drawn: list[list[Particles]] = [[] for _ in estimator.weights]
    for kind, trees in _posteriors(estimator, model, particles, estimator.weights.astype(int)):
        drawn[kind].append(trees)
    return [drawn[kind].pop() for kind in estimator.inverse.tolist()]


def ancestor_times(
    spectra: Spectra, model: Model, *, particles: int = 1_024, seed: Seed = 0, progress: bool = False
) -> AncestorTimes:
    """Each locus's time to its most recent common ancestor, given its spectrum and taking the model as known."""
    estimator = GeneralEstimator(spectra, Precision("filter", particles, None, seed, progress), 0, model)
    table = np.empty((len(estimator.spectra), 4))
    for locus, trees in _posteriors(estimator, model, particles, np.ones(len(table), int)):
        ages = trees.times.sum(axis=1)
        table[locus] = (
            *trees.mean(ages),
            *np.quantile(ages, [0.025, 0.975], weights=trees.weights, method="inverted_cdf"),
        )
    return AncestorTimes(*table[estimator.inverse].T)


def _posteriors(
    estimator: GeneralEstimator, model: Model, particles: int, copies: NDArray
) -> Iterator[tuple[int, Particles]]:
    """So many independent ``copies`` for each distinct locus."""

    def weigh(batch: Batch, drawn: Drawn) -> list[list[NDArray]]:
        log_weights = np.asarray(drawn.log_weights + row_densities(model.form, model.values, drawn.row))
        trees = jax.tree.map(np.asarray, drawn.row.trees)
        times = -np.diff(model.form.family.heights(model.values, trees.clock.astype(float)), append=0)
        counts = (np.asarray(field, np.int32) for field in (trees.parents, trees.daughters, drawn.mutations))
        fields, sizes = (*counts, times), estimator.spectra.n[batch.loci[: batch.used]]
        return [[*(field[lane, :, 2 : n + 1] for field in fields), log_weights[lane]] for lane, n in enumerate(sizes)]

    estimator.sample_all()
    banks, label = split_particles(particles)[0], estimator.precision.label("sampling")
    drawn = estimator.sampling().genealogies(banks * copies, model, estimator.rng, weigh, label)
    lanes = (pair for batch, own in drawn for pair in zip(batch.loci.tolist(), own, strict=False))
    while own := list(islice(lanes, banks)):
        *fields, log_weights = (np.concatenate(field) for field in zip(*(bank for _, bank in own), strict=True))
        live, runs = np.isfinite(log_weights), RUNS * banks
        parents, daughters, mutations, times = (field[live] for field in fields)
        run = np.flatnonzero(live) * runs // len(live)
        yield (
            own[0][0],
            Particles(parents, daughters, mutations, times, log_weights[live] + np.log(live.sum() / runs), run),
        )
