"""Spectra of independent loci under any model, in compiled batches."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.compiling import compiled
from jaxsfs._runtime.draws import subkey
from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.seeds import Seed, as_key
from jaxsfs._runtime.workers import run_jobs
from jaxsfs.data.spectra import MAX_LOCI, MAX_SAMPLE_SIZE, MAX_SITES_PER_LOCUS, Spectra
from jaxsfs.models.families import Values
from jaxsfs.models.histories import History
from jaxsfs.models.parameters import Form, Model
from jaxsfs.models.standard import clock_of
from jaxsfs.models.trees import cumulative_laws, tree_width
from jaxsfs.simulation.loci import draw_counts

MAX_CELLS = 100_000_000  # below the readers' limit, as validating and folding copy the counts
_CHUNK = 512  # loci: enough to hide the cost of each loop step, and tens of megabytes at the largest n
_MOST_TRIES = 20_000  # for a locus to be variable

Source = Callable[[Array, NDArray, NDArray], NDArray]


def simulate(
    *,
    n: ArrayLike,
    loci: int,
    theta: float,
    growth: float = 0.0,
    beta: float = 0.0,
    history: History | None = None,
    theta_shape: float | None = None,
    misorientation: float | None = None,
    beta_spread: float | None = None,
    epoch_betas: Sequence[float] = (),
    lengths: ArrayLike | None = None,
    folded: bool = False,
    seed: Seed,
    progress: bool = False,
) -> Spectra:
    """Simulate the spectra of independent, non-recombining loci under infinite sites.

    Parameters
    ----------
    n
        Sampled sequences, for all loci or for each.
    loci
        How many loci. A longer run with the same seed starts with the same loci.
    theta, growth, beta, history, theta_shape, misorientation, beta_spread, epoch_betas
        As in ``Model``.
    lengths
        Each locus's bases. Its θ is in proportion, and ``theta`` is that of the mean length.
    folded
        Count minor alleles.
    seed
        An integer or a typed JAX key.
    progress
        Show a bar on standard error.

    Raises
    ------
    InputError
        If a parameter is out of range or the result would pass a size limit.
    """
    largest = max(require_count("n", size, 2, MAX_SAMPLE_SIZE) for size in np.unique(n).tolist())
    loci = require_count("loci", loci, 1, MAX_LOCI)
    model = Model(theta, growth, beta, history, theta_shape, misorientation, beta_spread, epoch_betas)
    _require_modest(largest, loci, model)
    blank = np.zeros((loci, largest - 1), np.int8)
    design = Spectra.from_counts(blank, n=n, folded=folded, lengths=lengths)
    return simulate_like(design, model, seed=seed, progress=progress)


def simulate_like(spectra: Spectra, model: Model, *, seed: Seed, progress: bool = False) -> Spectra:
    """New data for the same loci: their sizes, lengths, folding and omitted classes, and variable if they all are."""
    _require_modest(int(spectra.n.max()), 1, model)
    source = source_of(model.form, model.form.betas(model.values), lambda *_: model.values, progress)
    return replicate(spectra, source, as_key(seed), spectra.theta_scales)


def source_of(form: Form, betas: NDArray, values_for: Callable[[int], Values], progress: bool = False) -> Source:
    """What draws unfolded counts for loci of given n and scales. ``values_for`` gets the number of loci in a chunk."""

    def draw(key: Array, n: NDArray, scales: NDArray) -> NDArray:
        counts, width = np.zeros((len(n), n.max() - 1), np.int32), tree_width(int(n.max()))
        with jax.enable_x64(True):
            laws = jax.device_put(cumulative_laws(betas, width, np))

        def fill(job: tuple[int, NDArray, Values]) -> None:
            first, loci, values = job
            size, own_scales = int(n[loci[0]]), np.pad(scales[loci], (0, _CHUNK - len(loci)))
            with jax.enable_x64(True):
                drawn = _draw_chunk(key, first, form, values, size, own_scales, laws)
            counts[loci, : size - 1] = np.asarray(drawn)[: len(loci), 1:size]

        alike = (np.flatnonzero(n == size) for size in np.unique(n))
        chunks = [loci[start : start + _CHUNK] for loci in alike for start in range(0, len(loci), _CHUNK)]
        jobs = [(index * _CHUNK, loci, values_for(_CHUNK)) for index, loci in enumerate(chunks)]
        run_jobs(fill, jobs, label="simulating" if progress else None)
        return counts

    return draw


def replicate(design: Spectra, source: Source, key: Array, scales: NDArray) -> Spectra:
    """Fill the design's loci from the source, and redraw invariant ones if it has none."""
    counts, pending, tries = np.zeros_like(design.counts), np.arange(len(design)), 0
    while len(pending):
        if tries > _MOST_TRIES:
            raise InputError("the model hardly ever gives a variable locus; raise theta")
        copies = min(max(_CHUNK // len(pending), tries), MAX_CELLS // counts[pending].size + 1) if tries else 1
        loci = np.repeat(pending, copies)
        drawn = source(subkey(key, 2 * tries - 1 + 2**31) if tries else key, design.n[loci], scales[loci])
        drawn = design.as_observed(drawn, loci)
        wanted = drawn.any(axis=1) | design.invariant_kept
        counts[loci[wanted], : drawn.shape[1]] = drawn[wanted]
        pending, tries = np.setdiff1d(pending, loci[wanted]), tries + copies
    if (sites := counts.sum(axis=1, dtype=np.int64).max()) > MAX_SITES_PER_LOCUS:
        raise InputError(f"{sites:,} variable sites are past the limit of {MAX_SITES_PER_LOCUS:,} a locus; lower theta")
    return replace(design, counts=counts, dropped={}, four_gamete_failures=(), notes=(), pieces=None)


def _require_modest(n: int, loci: int, model: Model) -> None:
    if loci * (n - 1) > MAX_CELLS:
        raise InputError(f"{loci:,} loci of n = {n:,} pass the limit of {MAX_CELLS:,} cells; ask for fewer")
    # Heights at the mean intensities: exact at constant size, and a little high under growth.
    heights = model.form.family.heights(model.values, clock_of(np.ones(n + 1), n))[2:]
    sites = model.theta / 2 * (heights[0] + heights.sum())
    if sites > MAX_SITES_PER_LOCUS:
        raise InputError(
            f"theta {model.theta:g} gives about {sites:,.0f} sites a locus, "
            f"past the limit of {MAX_SITES_PER_LOCUS:,}; lower it"
        )


@partial(compiled, static_argnames="form")
def _draw_chunk(key: Array, first: Array, form: Form, values: Values, n: Array, scales: Array, laws: Array) -> Array:
    """A key per chunk compiles faster than one per locus. A locus still depends only on the seed and its index."""
    return draw_counts((subkey(key, 2 * first), subkey(key, 2 * first + 1)), form, values, n, scales, laws)
