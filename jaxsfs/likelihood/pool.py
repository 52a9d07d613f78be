"""Genealogies drawn at several anchors, pooled into one smooth likelihood.

A particle's weight is shared among the anchors in proportion to how often each would have drawn it, so the estimate is
good wherever any of them is.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle, groupby
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsfs._runtime import backend
from jaxsfs._runtime.compiling import compiled, full_precision
from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.sizes import few_sizes
from jaxsfs._runtime.workers import core_count, run_jobs
from jaxsfs.likelihood.general import GeneralEstimator
from jaxsfs.likelihood.grid import Estimate
from jaxsfs.likelihood.kernels import row_densities
from jaxsfs.likelihood.shapes import split_particles
from jaxsfs.likelihood.variability import Variability
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form, Model
from jaxsfs.smc.density import Row, log_density
from jaxsfs.smc.genealogies import LEAST_FLIP
from jaxsfs.smc.particles import RUNS
from jaxsfs.smc.weights import Sums, corrected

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
    """Banks of one shape, which stay on their ``device``, padded to a fixed number. ``loci`` lists the real ones.

    A particle's weight is exp(``log_scale`` + ``log_own`` - ``log_mix`` + its log density): its weight at its own
    anchor, over the sum of its densities at all of them.
    """

    loci: NDArray
    rows: Row
    log_own: Array
    log_mix: Array
    log_scale: NDArray
    device: Any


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
        anchor, fresh = model, list(self._draw(model))
        if model.misorientation is not None:
            anchor = model.replace(misorientation=max(model.misorientation, LEAST_FLIP))

        def densities(model: Model, block: Block) -> Array:
            return row_densities(model.form, model.values, block.rows)

        def weigh(block: Block) -> Array:
            block.log_mix = densities(anchor, block)  # until the anchor's shares are known
            block.log_own, log_sums = _weighed(block.log_own, block.log_mix)
            return log_sums

        log_totals = _combine(*_gathered(weigh, fresh), len(self.banks))
        log_shares = 2 * np.log(self.banks) + np.log(RUNS) - log_totals

        def mix_in(block: Block) -> None:
            loci, own = np.resize(block.loci, len(block.log_own)), (anchor, log_shares)
            if is_fresh := id(block) in drawn_now:
                block.log_scale = (log_shares - np.log(RUNS * self.banks))[block.loci]
                block.log_mix = _mixed(None, block.log_mix, log_shares[loci])
            for other, shares in self.anchors if is_fresh else [own]:
                block.log_mix = _mixed(block.log_mix, densities(other, block), shares[loci])

        drawn_now, self.blocks = set(map(id, fresh)), self.blocks + fresh
        _each_block(mix_in, self.blocks)
        self.anchors.append((anchor, log_shares))
        if self.variability is None:
            self.centre_on(model)

    def read(self, form: Form, values: Values) -> Reading:
        loci, table = _gathered(lambda own: _row_sums(form, values, own.rows, own.log_own, own.log_mix), self.blocks)
        logs = table[:, 0] + np.concatenate([block.log_scale for block in self.blocks])
        squares, runs, row_slopes = table[:, 1], table[:, 2 : 2 + RUNS], table[:, 2 + RUNS :]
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
        excess, locus_variance = corrected(0.0, np.var(reading.deviations / self.weights, axis=0, ddof=1) / RUNS, RUNS)
        return estimate._replace(
            loglik=estimate.loglik + reading.loglik + self.weights @ excess,
            variance=estimate.variance + self.weights**2 @ locus_variance + np.var(reading.shared, ddof=1) / RUNS,
            locus_variance=locus_variance,
        )

    def _draw(self, model: Model) -> Iterator[Block]:
        """An accelerator keeps all banks of a shape in one block, or as many as it has memory to work on."""
        estimator, devices = self.estimator, cycle(jax.local_devices())
        sampling, label = estimator.sampling(), estimator.precision.label("sampling")
        drawn = sampling.genealogies(self.banks, model, estimator.rng, lambda _, drawn: drawn[:2], label)
        for shape, batches in groupby(drawn, lambda pair: pair[0].shape):
            count = self.banks[sampling.layout.labels == sampling.layout.shapes.index(shape)].sum()
            size, waiting = 0, list[Any]()
            for batch, fields in batches:
                if not size:
                    entries = fields[0].trees.clock[0].size
                    most = min(-(-count // jax.local_device_count()), backend.current().bytes // (512 * entries))
                    size = backend.at_once(max(_BLOCK_ENTRIES // entries, 1), few_sizes(most))
                waiting.append(_rows((batch.loci, *fields), slice(batch.used)))
                while sum(len(part[0]) for part in waiting) >= size:
                    whole = _joined(waiting)
                    yield _block(whole, size, next(devices))
                    waiting = [_rows(whole, slice(size, None))]
            if len((whole := _joined(waiting))[0]):
                yield _block(whole, size, next(devices))


def _rows(tables: Any, rows: slice | NDArray) -> Any:
    return jax.tree.map(lambda table: table[rows], tables)


def _joined(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else jax.tree.map(lambda *tables: np.concatenate(tables), *parts)


def _block(banks: Any, size: int, device: Any) -> Block:
    """Of the first so many."""
    loci, fields = banks[0][:size], _rows(banks[1:], np.arange(size) % len(banks[0]))
    with full_precision(), jax.default_device(device):
        rows, log_weights = jax.device_put(fields)
    return Block(loci, rows, log_weights, log_weights, np.zeros(len(loci)), device)


def _combine(loci: NDArray, logs: NDArray, count: int) -> NDArray:
    """The log of each locus's sum over its banks."""
    top = np.full(count, -1e30)
    np.maximum.at(top, loci, logs)
    return top + np.log(np.bincount(loci, np.exp(logs - top[loci]), count))


def _each_block(work: Callable[[Block], Any], blocks: list[Block]) -> list:
    def start(block: Block) -> Any:
        with jax.default_device(block.device):
            return work(block)

    def share(indices: NDArray) -> list:
        with full_precision():
            parts = np.array_split(indices, -(-len(indices) // backend.at_once(1, len(indices))))
            return [result for part in parts for result in jax.device_get([start(blocks[i]) for i in part])]

    shares = np.array_split(np.arange(len(blocks)), min(backend.at_once(core_count(), 1), len(blocks)))
    return [result for results in run_jobs(share, shares) for result in results]


def _gathered(work: Callable[[Block], Array], blocks: list[Block]) -> tuple[NDArray, NDArray]:
    """The locus of each real bank, and its row of what ``work`` gives."""
    tables = (table[: len(block.loci)] for table, block in zip(_each_block(work, blocks), blocks, strict=True))
    return np.concatenate([block.loci for block in blocks]), np.concatenate(list(tables))


@compiled
def _weighed(log_weights: Array, densities: Array) -> tuple[Array, Array]:
    sums = Sums.of(log_weights + densities)
    return log_weights + densities, sums.log_scale + jnp.log(sums.runs.sum(axis=1))


@compiled
def _mixed(log_mix: Array | None, densities: Array, log_shares: Array) -> Array:
    logs = densities + log_shares[:, None]
    return logs if log_mix is None else jnp.logaddexp(log_mix, logs)


@partial(compiled, static_argnames="form")
def _row_sums(form: Form, values: Values, rows: Row, log_own: Array, log_mix: Array) -> Array:
    """For each bank: the log of its sum, Σw² over (Σw)², each run's share, and the slopes in order of name."""

    def one(row: Row, log_weights: Array) -> Array:
        def log_sum(values: Values) -> tuple[Array, Array]:
            sums = Sums.of(log_weights + log_density(form, values, row))
            whole = sums.runs.sum() + 1e-30
            return sums.log_scale + jnp.log(whole), jnp.append(sums.weight_squares / whole**2, sums.runs / whole)

        (value, shares), slopes = jax.value_and_grad(log_sum, has_aux=True)(values)
        return jnp.hstack([value, shares, *jax.tree.leaves(slopes)])

    return backend.map_rows(one, rows, log_own - log_mix)
