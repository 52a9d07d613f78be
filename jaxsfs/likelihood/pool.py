"""Genealogies drawn at several anchors, pooled into one smooth likelihood.

A particle's weight is shared among the anchors in proportion to how often each would have drawn it, so the estimate is
good wherever any of them is.
"""

from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray
from scipy.special import logsumexp

from jaxsfs._runtime.compiling import compiled
from jaxsfs._runtime.devices import on_cpu, widening
from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.workers import core_count, run_jobs
from jaxsfs.likelihood.density import Row, log_density
from jaxsfs.likelihood.genealogies import as_anchor, draw_genealogies
from jaxsfs.likelihood.general import GeneralEstimator
from jaxsfs.likelihood.grid import RUNS, Estimate
from jaxsfs.likelihood.kernels import full_precision
from jaxsfs.likelihood.shapes import split_particles
from jaxsfs.likelihood.variability import Variability
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form, Model

MAX_BYTES = 2.5e9
_BYTES_PER_ENTRY = 12
_BLOCK_ENTRIES = 2**15  # particles × width in one call on a CPU
_SITES_AS_GOOD_AS_NONE = 3
_LEAST_SECONDS = 0.1  # of sampling at an anchor, where banks are cheap


class Reading(NamedTuple):
    """The weighted total at one point.

    Attributes
    ----------
    slopes
        Its derivatives, by name.
    deviations
        [run, locus]: how much each distinct locus's part would differ if that run stood alone.
    shared
        [run]: the same for the chance of being variable, whose error all loci share.
    spread
        [locus]: Σw² / (Σw)², times the square of the locus's weight.
    """

    loglik: float
    slopes: dict[str, float]
    deviations: NDArray
    shared: NDArray
    spread: NDArray

    def variance_from(self, other: "Reading", *, trust_runs: bool = False) -> float:
        """The Monte Carlo variance of the difference. Runs can agree by chance, so uneven weights count too."""
        between_runs = np.var(self.deviations - other.deviations, axis=0, ddof=1).sum() / RUNS
        uneven = 0 if trust_runs else np.maximum(self.spread - other.spread, 0).sum() / 2
        return float(max(between_runs, uneven) + np.var(self.shared - other.shared, ddof=1) / RUNS)


@dataclass
class Block:
    """Banks of one shape, padded to a fixed number. ``loci`` lists the real ones.

    A particle's weight is exp(``log_scale`` + ``log_weights`` + its log density).
    """

    loci: NDArray
    rows: Row
    log_own: NDArray
    log_mix: NDArray
    log_scale: NDArray
    device: Any
    log_weights: Any = None


class Pool:
    """``weights`` says how often each distinct locus counts."""

    def __init__(self, estimator: GeneralEstimator) -> None:
        estimator.sample_all()
        self.estimator, self.weights = estimator, estimator.weights
        self.anchors: list[tuple[Model, NDArray]] = []  # each with log(banks / likelihood) by locus
        self.blocks: list[Block] = []
        self.variability: Variability | None = None
        # A locus's error grows about as its sites do, and counts as often as it occurs.
        need = self.weights * (estimator.spectra.counts.sum(axis=1) + _SITES_AS_GOOD_AS_NONE)
        banks, seconds = np.maximum(np.round(need / need.mean()), 1), 2 * estimator.layout.seconds
        particles = estimator.precision.particles
        copies = split_particles(particles)[0] if particles else np.clip(_LEAST_SECONDS // (banks @ seconds), 1, 16)
        self.banks = (banks * copies).astype(int)
        self.seconds = float(self.banks @ seconds)
        widths = np.array([shape.width for shape in estimator.layout.shapes])[estimator.layout.labels]
        self.bytes = _BYTES_PER_ENTRY * float(estimator.particles_in(self.banks) @ widths)
        if self.bytes > MAX_BYTES:
            raise InputError(
                f"the particles of these loci need {self.bytes / 1e9:.1f} GB, past the limit of {MAX_BYTES / 1e9:g};"
                " use fewer loci or particles, or the composite likelihood"
            )

    @property
    def is_full(self) -> bool:
        return (len(self.anchors) + 1) * self.bytes > MAX_BYTES

    def clear(self) -> None:
        self.anchors, self.blocks = [], []

    def centre_on(self, model: Model) -> None:
        """Draw the prior's trees there, if only variable loci were kept."""
        if not self.estimator.spectra.invariant_kept:
            self.variability = self.estimator.variability(model)

    def add(self, model: Model) -> None:
        """Draw ``banks`` at another anchor."""
        anchor, fresh = as_anchor(model), self._draw(model)
        for block, densities in zip(fresh, _densities(anchor, fresh), strict=True):
            block.log_own += densities
        loci = np.concatenate([block.loci for block in fresh])
        sums = np.concatenate([logsumexp(block.log_own, axis=1)[: len(block.loci)] for block in fresh])
        log_totals = _combine(loci, sums, len(self.banks))
        log_shares = 2 * np.log(self.banks) + np.log(RUNS) - log_totals
        for block in fresh:
            block.log_own += _padded(log_shares - np.log(self.banks), block)
        for earlier in self.anchors:
            _mix_in(*earlier, fresh)
        self.anchors.append((anchor, log_shares))
        self.blocks += fresh
        _mix_in(anchor, log_shares, self.blocks)
        for block in self.blocks:
            log_weights = block.log_own - block.log_mix - np.log(RUNS)
            block.log_scale = np.maximum(block.log_own.max(axis=1) - np.median(block.log_mix, axis=1), -1e30)
            with jax.default_device(block.device):
                block.log_weights = jnp.asarray(log_weights - block.log_scale[:, None], np.float32)
        if self.variability is None:
            self.centre_on(model)

    def read(self, form: Form, values: Values) -> Reading:
        parts = _each_block(lambda block: _row_sums(form, values, block.rows, block.log_weights), self.blocks)
        logs, runs, squares, row_slopes = (
            np.concatenate([field[: len(block.loci)] for field, block in zip(fields, self.blocks, strict=True)])
            for fields in zip(*parts, strict=True)
        )
        loci = np.concatenate([block.loci for block in self.blocks])
        logs = logs + np.concatenate([block.log_scale[: len(block.loci)] for block in self.blocks])
        logliks = _combine(loci, logs, len(self.weights))
        shares = np.exp(logs - logliks[loci])
        runs = np.array([np.bincount(loci, shares * run, len(logliks)) for run in runs.T])
        slopes = dict(zip(sorted(values), (shares * self.weights[loci]) @ np.nan_to_num(row_slopes), strict=True))
        total, shared = self.weights @ logliks, np.zeros(RUNS)
        if self.variability is not None:
            sums, own_slopes = self.variability.total(form, values, self.weights)
            total, shared, slopes = total - sums[0], sums[1:], {k: v - own_slopes[k] for k, v in slopes.items()}
        spread = self.weights**2 * np.bincount(loci, shares**2 * squares, len(logliks))
        return Reading(float(total), slopes, self.weights * (RUNS * runs - 1), shared, spread)

    def estimate(self, model: Model) -> Estimate:
        """As ``Estimator.at``, from the particles at hand."""
        reading, estimate = self.read(model.form, model.values), Estimate.zero((1, 1, 1), len(self.weights))
        relative = np.var(reading.deviations / self.weights, axis=0, ddof=1) / RUNS
        locus_variance = relative * (RUNS - 1) / (RUNS - 3)
        return estimate._replace(
            loglik=estimate.loglik + reading.loglik + self.weights @ relative / 2,
            variance=estimate.variance + self.weights**2 @ locus_variance + np.var(reading.shared, ddof=1) / RUNS,
            locus_variance=locus_variance,
        )

    def _draw(self, model: Model) -> list[Block]:
        estimator, label = self.estimator, self.estimator.precision.label("sampling")
        drawn = draw_genealogies(
            estimator.sampling(), self.banks, model, estimator.rng, lambda _, drawn: drawn[:2], label
        )
        blocks, waiting, devices = [], dict[Any, list](), cycle(jax.local_devices())
        for batch, (rows, log_weights) in drawn:
            size = max(_BLOCK_ENTRIES // rows.trees.clock[0].size, 1) * widening()
            for lane in range(batch.used):
                own = waiting.setdefault((batch.shape, size), [])
                own.append(jax.tree.map(lambda field, lane=lane: field[lane], (batch.loci, rows, log_weights)))
                if len(own) == size:
                    blocks.append(_block(waiting.pop((batch.shape, size)), size, next(devices)))
        return blocks + [_block(own, size, next(devices)) for (_, size), own in waiting.items()]


def over_rows(function: Any, *rows: Any) -> Any:
    """A CPU takes one bank at a time, which stays in its cache."""
    if on_cpu():
        return lax.map(lambda row: function(*row), rows)
    return jax.vmap(function)(*rows)


def _block(banks: list, size: int, device: Any) -> Block:
    loci, rows, log_weights = jax.tree.map(lambda *f: np.stack(f), *banks, *banks[:1] * (size - len(banks)))
    with jax.default_device(device):
        rows = jax.device_put(rows)
    return Block(loci[: len(banks)], rows, log_weights, np.full(log_weights.shape, -np.inf), np.zeros(size), device)


def _padded(by_locus: NDArray, block: Block) -> NDArray:
    return by_locus[np.resize(block.loci, len(block.log_own)), None]


def _mix_in(anchor: Model, log_shares: NDArray, blocks: list[Block]) -> None:
    for block, densities in zip(blocks, _densities(anchor, blocks), strict=True):
        block.log_mix = np.logaddexp(block.log_mix, densities + _padded(log_shares, block))


def _combine(loci: NDArray, logs: NDArray, count: int) -> NDArray:
    """The log of each locus's sum over its banks."""
    top = np.full(count, -1e30)
    np.maximum.at(top, loci, logs)
    return top + np.log(np.bincount(loci, np.exp(logs - top[loci]), count))


def _densities(model: Model, blocks: list[Block]) -> list[NDArray]:
    return _each_block(lambda block: row_densities(model.form, model.values, block.rows), blocks)


def _each_block(work: Any, blocks: list[Block]) -> list:
    def start(block: Block) -> Any:
        with jax.default_device(block.device):
            return work(block)

    def share(indices: NDArray) -> list:
        with full_precision():  # other devices start while the first are at work
            started = (start(blocks[i]) for i in indices)
            return list(map(jax.device_get, started if on_cpu() else list(started)))

    shares = np.array_split(np.arange(len(blocks)), min(core_count(), len(blocks)))
    return [result for results in run_jobs(share, shares) for result in results]


@partial(compiled, static_argnames="form")
def row_densities(form: Form, values: Values, rows: Row) -> Array:
    return over_rows(partial(log_density, form, values), rows)


@partial(compiled, static_argnames="form")
def _row_sums(form: Form, values: Values, rows: Row, log_weights: Array) -> tuple[Array, ...]:
    """For each bank: the log of its sum, each run's share, Σw² over (Σw)², and the slopes in order of name."""

    def one(row: Row, log_weights: Array) -> tuple[Array, ...]:
        logs, pull_back = jax.vjp(lambda values: log_weights + log_density(form, values, row), values)
        top = jnp.maximum(logs.max(), -1e30)
        weights = jnp.exp(logs - top)
        whole = weights.sum() + 1e-30
        shares = weights / whole
        slopes = jnp.stack(jax.tree.leaves(pull_back(shares)))
        return top.astype(float) + jnp.log(whole), shares.reshape(RUNS, -1).sum(axis=1), shares @ shares, slopes

    return over_rows(one, rows, log_weights)
