"""The full likelihood of any model as an objective, with driving values added until its intervals can be trusted."""

from copy import copy

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.fitting.full import FullObjective
from jaxsfs.inference.fitting.objective import Ends
from jaxsfs.inference.fitting.space import Space
from jaxsfs.inference.results import DROP
from jaxsfs.likelihood.effort import ERROR_PER_LOCUS
from jaxsfs.likelihood.estimator import PASSES_IN_A_FIT
from jaxsfs.likelihood.general import GeneralEstimator
from jaxsfs.likelihood.grid import Estimate
from jaxsfs.likelihood.pool import Pool, Reading
from jaxsfs.likelihood.precision import Precision

_NOISE_AT_ENDS = 0.2  # the variance of the drop to an interval's end; it moves the estimate by a quarter of its SD
_OUT_OF_REACH = 0.8  # a variance past this cannot itself be trusted
_FAR_CLIMB = 15.0
_LEAST_DRIVING, _MOST_DRIVING, _SPARE_SECONDS = 5, 60, 15.0
_MOST_ROUNDS, _MOST_STRICTNESS = 40, 16
_ERROR_PER_LOCUS = 0.15  # the total's error cancels in comparisons, so it should not cost more than the search


class PooledObjective(FullObjective):
    def __init__(self, space: Space, start: NDArray, pool: Pool) -> None:
        super().__init__(space, start, pool.estimator)
        self.pool, self._loci = pool, len(pool.estimator.inverse)
        self._readings: dict[bytes, Reading] = {}

    @classmethod
    def of(cls, spectra: Spectra, space: Space, start: NDArray, precision: Precision) -> "PooledObjective":
        return cls(space, start, Pool(GeneralEstimator(spectra, precision, PASSES_IN_A_FIT, space.model(start))))

    def forget(self) -> None:
        super().forget()
        self._readings.clear()

    def reweighted(self, weights: NDArray) -> "PooledObjective":
        """With the loci counted so many times each."""
        pool = copy(self.pool)
        pool.weights = np.bincount(pool.estimator.inverse, weights)
        return self._lend_frame(PooledObjective(self.space, self.peak, pool))

    def needed_drop(self, point: NDArray) -> float:
        return min(super().needed_drop(point), DROP + _OUT_OF_REACH)

    def noise(self, point: NDArray, origin: NDArray | None = None) -> float:
        """The Monte Carlo variance of the drop from ``origin``, by default the peak."""
        return self._reading(point).variance_from(self._reading(self.peak if origin is None else origin))

    def _worst_noise(self, ends: Ends) -> float:
        return max(self.noise(end.point) for end in ends.values())

    def draw_at(self, point: NDArray) -> None:
        self.pool.add(self.space.model(point))
        self.forget()

    def settle(self, intervals: bool = True) -> tuple[Ends, bool]:
        """Climb, and find the intervals' ends. Also say whether all lie within the particles' reach."""
        asked = self.estimator.precision.error or np.inf
        strictness = np.clip(ERROR_PER_LOCUS**2 * self._loci / asked**2, 1, _MOST_STRICTNESS)
        pool, ends, target = self.pool, Ends(), _NOISE_AT_ENDS / strictness
        affordable = int(np.clip(_SPARE_SECONDS / pool.seconds, _LEAST_DRIVING, _MOST_DRIVING) * strictness)
        self.draw_at(origin := self.peak)
        for _ in range(_MOST_ROUNDS):
            self.climb()
            if self.noise(self.peak, origin) > _OUT_OF_REACH:
                if self.height(self.peak) - self.height(origin) > _FAR_CLIMB or pool.is_full:
                    pool.clear()
                pool.centre_on(self.space.model(self.peak))
                self.draw_at(origin := self.peak)
                continue
            if not intervals:
                return ends, True
            ends, origin = self.find_ends(ends), self.peak
            if self.has_seen_higher:
                continue
            worst, room = self._worst_noise(ends), affordable - len(pool.driving_models)
            if worst > _OUT_OF_REACH:
                room += affordable
            if worst <= target or room <= 0 or pool.is_full:
                return ends, worst <= _OUT_OF_REACH
            self._cover([end.point for end in ends.values()], target, min(room, len(ends)))
        return (self.find_ends(ends) if intervals else ends), False

    def _cover(self, points: list[NDArray], target: float, most: int) -> None:
        """Draw at the noisiest point, repeatedly. One driving value often serves several, and searches cost more."""
        for _ in range(most):
            # Noise falls on average, so a point that has been served is not read again.
            noises = np.array([self.noise(point) for point in points])
            if self.pool.is_full or noises.max() <= target:
                return
            self.draw_at(points[noises.argmax()])
            points = [point for point, noise in zip(points, noises, strict=True) if noise > target]

    def _estimate_at_peak(self, ends: Ends) -> Estimate:
        """The search's own particles run high there, but by under 0.03 a parameter once the ends are quiet."""
        estimator, own = self.estimator, self.pool.estimate(self.space.model(self.peak))
        estimator.error, estimator.passes = estimator.precision.error or _ERROR_PER_LOCUS * self._loci**0.5, 0
        trusted = ends and self._worst_noise(ends) <= _NOISE_AT_ENDS and own.variance.item() <= estimator.error**2
        return own if trusted else super()._estimate_at_peak(ends)

    def _reading(self, point: NDArray) -> Reading:
        if (key := point.tobytes()) not in self._readings:
            # The peak's is needed throughout, and the others only briefly.
            self._readings = {k: r for k, r in self._readings.items() if k == self.peak.tobytes() or self._is_small(r)}
            self._readings[key] = self.pool.read(self.space.form, self.space.values(point))
        return self._readings[key]

    def _is_small(self, reading: Reading) -> bool:
        return reading.deviations.size * len(self._readings) < 10_000_000

    def _measure(self, point: NDArray) -> tuple[float, NDArray]:
        reading, family = self._reading(point), self.space.form.family

        def linear(point: NDArray) -> float:
            values = self.space.values(point)
            return sum(slope * values[name] for name, slope in reading.slopes.items()) - family.penalty(values)

        return reading.loglik - family.penalty(self.space.values(point)), self.slope_of(linear, point)
