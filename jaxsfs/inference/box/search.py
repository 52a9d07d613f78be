"""From loci to the peak and the intervals."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.box.intervals import profile_interval
from jaxsfs.inference.box.patch import Patch, enclose
from jaxsfs.inference.box.start import first_box
from jaxsfs.inference.box.summit import summits
from jaxsfs.inference.box.survey import survey
from jaxsfs.inference.findings import Findings
from jaxsfs.inference.results import DROP
from jaxsfs.inference.space import Space
from jaxsfs.inference.terrain import Terrain
from jaxsfs.likelihood.estimator import Estimator


class PatchTerrain(Terrain):
    """The polynomial, for whatever is asked of a fit afterwards."""

    curvature_step = 1e-3

    def __init__(self, space: Space, start: NDArray, patch: Patch) -> None:
        super().__init__(space, start, patch.box)
        self.patch = patch

    def needed_drop(self, point: NDArray) -> float:
        return DROP + self.patch.drop_variance(point) / 2

    def _measure(self, point: NDArray) -> tuple[float, NDArray]:
        return self.patch.at(point), self.slope_of(self.patch.at, point)


def search_box(spectra: Spectra, space: Space, estimator: Estimator, method: str, intervals: bool) -> Findings:
    patch = enclose(partial(survey, estimator, space), first_box(spectra, space), space.limits)
    point, *shifted = summits(patch, method, estimator.rng)
    others = [space.values(other) for other in shifted]
    sampled = patch.deviations is not None
    return Findings(
        PatchTerrain(space, point, patch),
        {name: profile_interval(patch, space, axis) for name, axis in space.axes.items() if intervals},
        {name: sampled * float(np.std([values[name] for values in others], ddof=1)) for name in space.axes},
        not patch.is_open(space.limits),
    )
