"""The full likelihood of θ, growth and β alone as an objective, interpolated over a box."""

from functools import partial

import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import compiled, full_precision
from jaxsfs._runtime.seeds import key_of
from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.fitting.full import FullObjective
from jaxsfs.inference.fitting.interpolated.patch import enclose
from jaxsfs.inference.fitting.interpolated.start import first_box
from jaxsfs.inference.fitting.interpolated.survey import survey
from jaxsfs.inference.fitting.objective import Ends
from jaxsfs.inference.fitting.space import Space
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.search import chebyshev
from jaxsfs.search.evolution import evolve

_STARTS = 4
_ON_FACE = 1 - 1e-4


class InterpolatedObjective(FullObjective):
    """A grid of points costs little more than one point, so this is the quickest where it applies."""

    curvature_step, slack = 1e-3, 0.008

    def __init__(self, spectra: Spectra, space: Space, estimator: Estimator, method: str) -> None:
        self.patch = patch = enclose(partial(survey, estimator, space), first_box(spectra, space), space.limits)
        best = np.unravel_index(np.resize(np.argsort(-patch.values.ravel())[:_STARTS], _STARTS), patch.values.shape)
        starts = np.transpose([chebyshev.nodes(size)[i] for size, i in zip(patch.values.shape, best, strict=True)])
        words = estimator.rng.integers(2**32, size=2, dtype=np.uint32)
        with full_precision():
            point = np.asarray(_maximise(patch.coefficients, starts, words, method))
        peak = patch.coordinates(np.where(np.abs(point) > _ON_FACE, np.sign(point), point))
        super().__init__(space, peak, estimator, patch.box)

    def noise(self, point: NDArray) -> float:
        return self.patch.drop_variance(self.peak, point)

    def settle(self, intervals: bool = True) -> tuple[Ends, bool]:
        ends, settled = super().settle(intervals)
        return ends, settled and not self.patch.is_open(self.space.limits)

    def _measure(self, point: NDArray) -> tuple[float, NDArray]:
        return (here := self.patch.at(point)), self.slope_of(self.patch.at, point, here=here)


@partial(compiled, static_argnames="method")
def _maximise(coefficients: Array, starts: Array, words: Array, method: str) -> Array:
    function = partial(chebyshev.at_point, coefficients)
    if method == "de":
        return evolve(function, key_of(words), starts.shape[1])
    from jaxsfs.search.gradient import ascend  # optax is slow to import

    return ascend(function, starts)
