"""The spread of estimates over simulated or resampled data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.cluster import current_cluster
from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.seeds import Seed
from jaxsfs._runtime.workers import with_progress
from jaxsfs.data.spectra import LEAST_BLOCKS, Spectra
from jaxsfs.inference.checks.replicates import data_like
from jaxsfs.inference.fitting.composite import CompositeObjective
from jaxsfs.inference.fitting.dependence import blocks_of
from jaxsfs.inference.fitting.fitted import Fit, Origin
from jaxsfs.inference.fitting.maximum import fit_in
from jaxsfs.inference.fitting.objective import Objective
from jaxsfs.inference.surface import settled_pool
from jaxsfs.models.parameters import Model

KINDS = ("block", "parametric")
MAX_REPLICATES = 100_000


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """By parameter: the ``replicates``' estimates, and their 2.5% and 97.5% points.

    ``interval_se`` is how far other replicates would move each of those ends.
    """

    kind: str
    replicates: Mapping[str, NDArray[np.float64]]
    intervals: Mapping[str, tuple[float, float]]
    interval_se: Mapping[str, tuple[float, float]]


def bootstrap(
    fit: Fit,
    replicates: int = 200,
    *,
    kind: str = "block",
    block: int | None = None,
    seed: Seed = 0,
    progress: bool = False,
) -> Bootstrap:
    """Estimate again on other data.

    Parameters
    ----------
    kind
        "block" resamples runs of neighbouring loci, which allows for linkage and for a wrong model. "parametric"
        simulates from the fitted model, which also suits a single locus, and costs a fit for each replicate.
    block
        The loci in a block. The default makes 100 blocks, or one for each locus.
    """
    require_bootstrap(fit.origin.data, replicates, kind, block)
    precision = replace(fit.origin.precision, seed=seed, progress=progress)
    rng = precision.generator()
    points = _simulated(fit, replicates, rng) if kind == "parametric" else _resampled(fit, replicates, block, rng)
    rows = list(with_progress(points, replicates, precision.label("bootstrap")))
    columns = {name: np.array([row[name] for row in rows]) for name in fit.estimates}
    return percentiles(kind, columns)


def percentiles(kind: str, columns: Mapping[str, NDArray[np.float64]]) -> Bootstrap:
    replicates = max(map(len, columns.values()), default=1)
    levels, step = np.array([0.025, 0.975]), (0.025 * 0.975 / replicates) ** 0.5

    def ends(column: NDArray, shift: float = 0) -> NDArray:
        return np.quantile(column, np.clip(levels + shift, 0, 1))

    return Bootstrap(
        kind,
        columns,
        {name: tuple(ends(column).tolist()) for name, column in columns.items()},
        {name: tuple(((ends(column, step) - ends(column, -step)) / 2).tolist()) for name, column in columns.items()},
    )


def require_bootstrap(data: object, replicates: int, kind: str, block: int | None) -> None:
    require_count("replicates", replicates, 20, MAX_REPLICATES)
    if kind not in KINDS:
        raise InputError(f"a bootstrap is {' or '.join(KINDS)}, not {kind}")
    loci = len(data) if isinstance(data, Spectra) else 1
    if kind == "block" and loci / (1 if block is None else require_count("block", block, 1, loci)) < LEAST_BLOCKS:
        raise InputError(f"a block bootstrap needs at least {LEAST_BLOCKS} blocks of loci; use the parametric one")


def _simulated(fit: Fit, replicates: int, rng: np.random.Generator) -> Iterator[Mapping[str, float]]:
    seeds, work = rng.integers(2**32, size=(replicates, 2)).tolist(), partial(_refit, fit.origin, fit.model)
    return cluster.stream(work, seeds) if (cluster := current_cluster()) else map(work, seeds)


def _refit(origin: Origin, model: Model, seeds: list[int]) -> Mapping[str, float]:
    simulated = (data_like(origin.data, model, seed % 2**32) for seed in count(seeds[0]))
    data = next(data for data in simulated if data.sites)  # as a fit needs a site
    precision = replace(origin.precision, seed=seeds[1], progress=False)
    return fit_in(origin._replace(data=data, precision=precision), intervals=False).estimates


def _resampled(fit: Fit, replicates: int, block: int | None, rng: np.random.Generator) -> Iterator[Mapping[str, float]]:
    """Resampling only changes how often each locus counts, so one surface serves every replicate."""
    base = fit.objective if isinstance(fit.objective, CompositeObjective) else settled_pool(fit)
    blocks = blocks_of(len(fit.origin.data), block)  # type: ignore[arg-type]
    total = blocks[-1] + 1
    for _ in range(replicates):
        objective: Objective = base.reweighted(rng.multinomial(total, np.full(total, 1 / total))[blocks])
        yield objective.space.values(objective.climb(reshape=False))
