"""A smooth log-likelihood over a space of any dimension: its peak, and how far anything ranges near that."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.inference.fitting.space import Space
from jaxsfs.inference.results import DROP
from jaxsfs.models.families import Values

Quantity = Callable[[Values], float]

_LEAST_CURVATURE = 1.0  # so that no first step goes more than about two units of a coordinate
_ITERATIONS = 40
_SWAY = 0.3  # an end that follows a bound this closely is that bound's doing


class End(NamedTuple):
    """Where a quantity is most extreme within ``drop`` of the peak. It is ``open`` if a bound stopped it."""

    point: NDArray
    drop: float
    open: bool


Ends = dict[tuple[str, int], End]  # by parameter and side: 0 is the lower


def along(space: Space, name: str, side: int) -> Quantity:
    """What rises towards one side of a parameter."""
    return lambda values: (2 * side - 1) * float(space.form.parameters[name].kind.forward(values[name]))


class Objective:
    """``peak`` is the highest point found, and ``inside`` the ends of intervals. Subclasses give the heights."""

    curvature_step = 0.02
    slack = 0.03  # of a drop, within which a point counts as inside

    def __init__(self, space: Space, start: NDArray, limits: NDArray | None = None) -> None:
        self.space, self.peak = space, start
        self.limits = space.limits if limits is None else limits
        self._seen: dict[bytes, tuple[NDArray, float, NDArray]] = {}
        self._frame: NDArray | None = None
        self.inside: list[NDArray] = []

    def _measure(self, point: NDArray) -> tuple[float, NDArray]:
        """The height, and its slope along each free coordinate."""
        raise NotImplementedError

    def at_peak(self, ends: Ends) -> tuple[float, float, list[str]]:
        """The whole log-likelihood there, its Monte Carlo standard error, and any warnings about that."""
        raise NotImplementedError

    def noise(self, point: NDArray) -> float:
        """The Monte Carlo variance of the drop from the peak to this point."""
        return 0.0

    def needed_drop(self, point: NDArray) -> float:
        """How far below the peak a 95% interval ends, in the direction of this point."""
        # On a parabola, half the drop's variance adds the estimate's Monte Carlo variance to its statistical one.
        return DROP + self.noise(point) / 2

    def settle(self, intervals: bool = True) -> tuple[Ends, bool]:
        """Climb, and find the intervals' ends. Also say whether the search came to rest."""
        ends = Ends()
        for _ in range(5):
            self.climb()
            ends = self.find_ends(ends) if intervals else ends
            if not self.has_seen_higher:
                return ends, True
        return ends, False

    def find_ends(self, earlier: Ends) -> Ends:
        keys = [(name, side) for name in self.space.axes for side in (0, 1)]
        return {key: self.end(along(self.space, *key), earlier.get(key)) for key in keys}

    def error_of(self, name: str, ends: Ends) -> float:
        """An estimate's Monte Carlo error. On a parabola it follows from the noise in the drops to the ends."""
        kind, peak = self.space.form.parameters[name].kind, self.space.values(self.peak)[name]
        middle, shifted = kind.forward(peak), []
        for side in (0, 1):
            point = ends[name, side].point
            way = kind.forward(self.space.values(point)[name]) - middle
            shifted.append(kind.backward(middle + way * min(self.noise(point) ** 0.5 / (2 * DROP), 1)))
        return float(np.ptp(shifted) / 2)

    def forget(self) -> None:
        """Call after the surface has changed."""
        self._seen.clear()
        self.inside.clear()

    @property
    def has_seen_higher(self) -> bool:
        """Whether the way to some end led above the peak."""
        return max(height for _, height, _ in self._seen.values()) > self.height(self.peak) + 0.1

    def height(self, point: NDArray) -> float:
        return self._visit(point)[1]

    def climb(self, *, reshape: bool = True) -> NDArray:
        """Move ``peak`` to the nearest maximum, from the highest point seen."""
        for _ in range(4):
            self._visit(self.peak)
            start, base, _ = max(self._seen.values(), key=lambda visit: visit[1])
            if reshape or self._frame is None:
                self._frame = self._frame_at(start)
            finished, _ = self._minimise(
                start, lambda p, base=base: (base - self.height(p), -self._visit(p)[2]), [], 2e-3
            )
            self.peak, top, _ = max(self._seen.values(), key=lambda visit: visit[1])
            if top - base < (50 if finished else 0.01):  # a long climb leaves the frame behind
                break
        return self.peak

    def end(self, quantity: Quantity, start: End | None = None, drop: float | None = None) -> End:
        """Where ``quantity`` is largest within the 95% region, or within a given ``drop``."""

        def score(point: NDArray) -> float:
            return quantity(self.space.values(point))

        pull = self._any_frame().T @ self.slope_of(score, self.peak)
        size, aim = float(np.linalg.norm(pull)), drop or (start.drop if start else DROP)
        if size < 1e-9:
            return End(self.peak, aim, False)
        point = start.point if start else self._moved(self.peak, (2 * aim) ** 0.5 * pull / size)
        for _ in range(4):
            point = self._furthest(score, point, aim, (2 * aim) ** 0.5 / size)
            needed = drop or self.needed_drop(point)
            if abs(needed / aim - 1) < self.slack:
                break
            aim = needed
        if drop is None:
            self.inside.append(point)
        return End(point, aim, self._is_open(score, point))

    def on_ridge(self, values: Values) -> NDArray:
        """The point with these values whose other parameters follow them as they do near the peak."""
        space, frame = self.space, self._any_frame()

        def coordinates(given: Values) -> NDArray:
            return np.array([space.form.parameters[name].kind.forward(given[name]) for name in values])

        pulls = frame.T @ self.slope_of(lambda point: coordinates(space.values(point)), self.peak)
        steps = np.linalg.lstsq(pulls.T, coordinates(values) - coordinates(space.values(self.peak)))[0]
        return space.point(values, self._moved(self.peak, steps))

    def slope_of(
        self, function: Callable[[NDArray], Any], point: NDArray, step: float = 1e-6, here: Any = None
    ) -> NDArray:
        """[free coordinate, ...]: by differences, taken inwards. ``here`` is the function's value, if known."""
        here, slopes = function(point) if here is None else here, []
        for axis in np.flatnonzero(self.space.free):
            moved = point.copy()
            moved[axis] += step if point[axis] < self.limits[axis].mean() else -step
            slopes.append((function(moved) - here) / (moved - point)[axis])
        return np.array(slopes)

    def _any_frame(self) -> NDArray:
        if self._frame is None:
            self._frame = self._frame_at(self.peak)
        return self._frame

    def _lend_frame[Like: Objective](self, other: Like) -> Like:
        other._frame = self._frame
        return other

    def _visit(self, point: NDArray) -> tuple[NDArray, float, NDArray]:
        if (key := point.tobytes()) not in self._seen:
            height, slope = self._measure(point)
            self._seen[key] = point, height if np.isfinite(height) else -1e30, np.nan_to_num(slope)
        return self._seen[key]

    def _frame_at(self, point: NDArray) -> NDArray:
        """Columns along which the height falls by about a half in one step."""
        bends = self.slope_of(lambda p: self._visit(p)[2], point, self.curvature_step)
        curvatures, directions = np.linalg.eigh(bends + bends.T)
        return directions / np.sqrt(np.abs(curvatures) / 2 + _LEAST_CURVATURE)

    def _moved(self, origin: NDArray, steps: NDArray) -> NDArray:
        point = origin.copy()
        point[self.space.free] += self._frame @ steps
        near = np.abs(point[:, None] - self.limits) < 1e-7
        return np.select(near.T, self.limits.T, np.clip(point, *self.limits.T))

    def _minimise(
        self, origin: NDArray, cost: Callable, margins: list[Callable], tolerance: float
    ) -> tuple[bool, NDArray]:
        """By SLSQP in the frame. Each function gives a value and a slope, and the margins must not be negative."""
        from scipy.optimize import minimize

        frame, room = self._any_frame(), (self.limits - origin[:, None])[self.space.free]

        def in_frame(function: Callable) -> dict[str, Callable]:
            return {
                "fun": lambda steps: function(self._moved(origin, steps))[0],
                "jac": lambda steps: frame.T @ function(self._moved(origin, steps))[1],
            }

        walls = np.vstack([frame, -frame])
        box = {"fun": lambda steps: walls @ steps + np.r_[-room[:, 0], room[:, 1]], "jac": lambda _: walls}
        constraints = [{"type": "ineq", **rule} for rule in (box, *map(in_frame, margins))]
        options = {"ftol": tolerance, "maxiter": _ITERATIONS}
        start = np.zeros(len(frame))
        found = minimize(x0=start, method="SLSQP", constraints=constraints, options=options, **in_frame(cost))
        return found.success, self._moved(origin, found.x)

    def _furthest(self, score: Callable[[NDArray], float], start: NDArray, drop: float, scale: float) -> NDArray:
        floor = self.height(self.peak) - drop

        def margin(point: NDArray) -> tuple[float, NDArray]:
            return self.height(point) - floor, self._visit(point)[2]

        def cost(point: NDArray) -> tuple[float, NDArray]:
            return -scale * score(point), -scale * self.slope_of(score, point)

        for _ in range(3):
            finished, reached = self._minimise(start, cost, [margin], 0.005 * drop)
            inside = [point for point, height, _ in self._seen.values() if height > floor - self.slack * drop]
            best = max(inside, key=score)
            # Another search may have seen a point further out, or this one may have stopped short.
            if best is start or (finished and scale * abs(score(best) - score(reached)) < 0.1 * drop):
                break
            start = best
        return best

    def _is_open(self, score: Callable[[NDArray], float], point: NDArray) -> bool:
        """Whether moving a default bound would move the end, by its Lagrange multiplier."""
        space = self.space
        at, pull, slope = space.on_limits(point)[space.free], self.slope_of(score, point), self._visit(point)[2]
        loose = ~at.any(axis=1)
        rest = pull - slope * min(pull[loose] @ slope[loose] / (slope[loose] @ slope[loose] + 1e-12), 0)
        arbitrary = (space.arbitrary & ~space.chosen[:, None])[space.free]
        return bool((at & arbitrary & (rest[:, None] * [-1, 1] > _SWAY)).any())
