"""Sums of whole genealogies' weights on a grid."""

from collections.abc import Iterator
from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.random import Generator
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import compiled
from jaxsfs.likelihood.batches import Batch, Sampling
from jaxsfs.likelihood.density import log_density
from jaxsfs.likelihood.genealogies import Drawn, draw_genealogies
from jaxsfs.likelihood.grid import RUNS, Grid
from jaxsfs.likelihood.kernels import over_lanes
from jaxsfs.likelihood.montecarlo import Sums, chunks
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form, Model

_POINTS = 16  # in one call, fixed so that a new grid compiles nothing


def genealogy_sums(
    sampling: Sampling, banks: NDArray, base: Model, grid: Grid, rng: Generator, lone: bool, label: str | None
) -> Iterator[tuple[int, Sums]]:
    """Each bank's locus and its sums on the grid, for ``base`` with the grid's θ, growth and β."""
    axes = np.broadcast_arrays(grid.theta[..., None], grid.growth[:, None], grid.beta)
    columns: Values = {**base.values, **dict(zip(("theta", "growth", "beta"), axes, strict=True))}
    points = {
        name: chunks(np.broadcast_to(columns[name], grid.shape).ravel(), 1 if lone else _POINTS) for name in base.values
    }

    def weigh(_: Batch, drawn: Drawn) -> list[NDArray]:
        parts = [
            _sums_at(base.form, {name: column[i] for name, column in points.items()}, drawn)
            for i in range(len(points["theta"]))
        ]
        fields = (np.concatenate(field, axis=-1)[..., : axes[0].size] for field in zip(*parts, strict=True))
        return [field.reshape(*field.shape[:-1], *grid.shape) for field in fields]

    for batch, fields in draw_genealogies(sampling, banks, grid.model(grid.middle, base), rng, weigh, label):
        for lane in range(batch.used):
            yield batch.loci[lane], Sums.of(*(field[lane] for field in fields))


@partial(compiled, static_argnames="form")
def _sums_at(form: Form, points: Values, drawn: Drawn) -> tuple[Array, Array, Array]:
    """The fields of ``GridSums``, with a last axis of points."""

    def lane(drawn: Drawn) -> tuple[Array, Array, Array]:
        logs = drawn.log_weights + lax.map(lambda values: log_density(form, values, drawn.row), points)
        top = jnp.maximum(logs.max(axis=1), -1e30)
        weights = jnp.exp(logs - top[:, None])
        return top, weights.reshape(len(top), RUNS, -1).sum(axis=2).T, (weights**2).sum(axis=1)

    return over_lanes(lane, drawn)
