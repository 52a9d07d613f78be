"""The chance that a locus has a site, under any model, for data that keep only variable loci.

It is a mean over genealogies from the prior. Their times are scrambled Sobol points, since its error counts once for
every locus.
"""

from functools import partial

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import compiled, full_precision
from jaxsfs.data.omission import seen_classes
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.exact.interpolation import bases, nodes_for
from jaxsfs.likelihood.groups import groups_of
from jaxsfs.models.arrays import Array
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form, Model
from jaxsfs.models.standard import clock_of
from jaxsfs.models.trees import cumulative_laws, tree_width
from jaxsfs.smc.particles import RUNS
from jaxsfs.smc.variability import Prior, draw_trees, log_chances

_RUN_SIZES = (128, 1_024, 8_192)  # few, as each compiles
_TREES_PER_LOCUS = 16
_MOST_ENTRIES = 2**22  # trees × width


class Variability:
    """For the distinct loci of ``spectra``, which occur ``weights`` times. Shapes are drawn at the ``anchor``."""

    def __init__(
        self, spectra: Spectra, scales: NDArray, weights: NDArray, anchor: Model, rng: np.random.Generator
    ) -> None:
        self.groups = groups_of(2 * spectra.n + spectra.folded)
        nodes = nodes_for(np.log(scales))
        self.basis = np.concatenate([basis for _, basis in bases(nodes, np.log(scales))])
        self.priors = [
            _draw_prior(spectra[int(loci[0])], weights[loci].sum(), np.exp(nodes), anchor, rng) for loci in self.groups
        ]

    def at(self, model: Model) -> NDArray:
        """[1 + run, locus]: the log chance, and then by how much each run alone would change it."""
        logs = np.empty((1 + RUNS, len(self.basis)))
        with full_precision():
            for loci, prior in zip(self.groups, self.priors, strict=True):
                logs[:, loci] = np.asarray(_log_chances(model.form, model.values, prior)) @ self.basis[loci].T
        return logs

    def masses(self, weights: NDArray) -> list[NDArray]:
        """For each prior, the weights on its scales that give the weighted sum over loci."""
        return [weights[loci] @ self.basis[loci] for loci in self.groups]

    def total(self, form: Form, values: Values, weights: NDArray) -> tuple[NDArray, dict[str, float]]:
        """The weighted sums of ``at``, and the gradient of the first."""
        with full_precision():
            parts = [_total(form, values, *pair) for pair in zip(self.priors, self.masses(weights), strict=True)]
        slopes = {name: sum(float(slopes[name]) for slopes, _ in parts) for name in values}
        return np.sum([sums for _, sums in parts], axis=0), slopes


_log_chances, _draw_trees = compiled(log_chances, static_argnames="form"), compiled(draw_trees)


@partial(compiled, static_argnames="form")
def _total(form: Form, values: Values, prior: Prior, mass: Array) -> tuple[dict[str, Array], Array]:
    def sums(values: Values) -> tuple[Array, Array]:
        totals = log_chances(form, values, prior) @ mass
        return totals[0], totals

    return jax.grad(sums, has_aux=True)(values)


def _draw_prior(locus: Spectra, loci: float, scales: NDArray, anchor: Model, rng: np.random.Generator) -> Prior:
    from scipy.stats import qmc

    n = int(locus.n[0])
    leaves, affordable = tree_width(n), [size for size in _RUN_SIZES if RUNS * size * n <= _MOST_ENTRIES]
    size = next((size for size in affordable if RUNS * size >= _TREES_PER_LOCUS * loci), affordable[-1])
    shares = np.concatenate([qmc.Sobol(n - 1, seed=rng).random(size) for _ in range(RUNS)])
    clock = clock_of(np.pad(-np.log1p(-shares), ((0, 0), (2, leaves + 1 - n))), n).astype(np.float32)
    of_size = np.full(leaves + 2, -1, np.int32)
    of_size[1:n] = seen_classes(n, bool(locus.folded[0]), locus.omitted) - 1
    trees = log_drawn = None
    with full_precision():
        if locus.omitted:
            betas = anchor.form.betas(anchor.values)
            draws = rng.uniform(1e-12, 1, (len(clock), 2, leaves))
            trees, log_drawn = _draw_trees(draws, np.int32(n), betas, cumulative_laws(betas, leaves, np), clock)
        return jax.device_put(Prior(clock, trees, log_drawn, of_size, np.int32(n), scales.astype(np.float32)))
