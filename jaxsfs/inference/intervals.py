"""Profile-likelihood intervals, and what to say where the data or the bounds leave them open."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.inference.patch import Patch
from jaxsfs.inference.results import DROP
from jaxsfs.inference.space import Space
from jaxsfs.likelihood.grid import highest
from jaxsfs.models.parameters import PARAMETERS

_NATURAL_ENDS = {"theta": (0.0, np.inf), "growth": (0.0, np.inf), "beta": (-2.0, np.inf)}


class Interval(NamedTuple):
    """``reached`` says of each end whether the search's bounds stopped it before the likelihood had dropped."""

    ends: tuple[float, float]
    reached: tuple[bool, bool]


def profile_interval(patch: Patch, space: Space, axis: int) -> Interval:
    """The range of one parameter over the points within ``DROP`` of the maximum, widened by Monte Carlo error."""
    axes, heights = patch.heights(patch.region(2 * DROP))
    grid, name = space.grid(axes), PARAMETERS[axis]
    values = np.broadcast_to((grid.theta[..., None], grid.growth[:, None], grid.beta)[axis], heights.shape)
    ends, reached = [], []
    for side, sign in enumerate((-1, 1)):
        _, index = _furthest(sign * values, heights + DROP, axis)
        # On a parabola, half the drop's variance adds the estimate's Monte Carlo variance to its statistical one.
        noise = patch.drop_variance(np.array([points[i] for points, i in zip(axes, index, strict=True)]))
        value, index = _furthest(sign * values, heights + DROP + noise / 2, axis)
        at_limit = [np.abs(axes[i][index[i]] - space.limits[i]) < 1e-9 for i in range(3)]
        # θ follows growth along their ridge, so it is open above wherever growth is.
        by_ridge = (axis, side) == (0, 1) and space.free[1] and at_limit[1][1] and not space.chosen[1]
        reached.append(bool(at_limit[axis][side] or by_ridge))
        ends.append(_NATURAL_ENDS[name][side] if reached[-1] and not space.chosen[axis] else sign * value)
    return Interval((ends[0], ends[1]), (reached[0], reached[1]))


def _furthest(values: NDArray, margins: NDArray, axis: int) -> tuple[float, tuple[int, ...]]:
    """The largest value where the margin is not negative, interpolating along ``axis``, and the point before it."""
    index = highest(np.where(margins >= 0, values, -np.inf))
    lines, rests = np.moveaxis(values, axis, 0), np.moveaxis(margins, axis, 0)
    crossed = (rests[:-1] >= 0) != (rests[1:] >= 0)
    shares = rests[:-1][crossed] / -np.diff(rests, axis=0)[crossed]
    crossings = lines[:-1][crossed] + shares * np.diff(lines, axis=0)[crossed]
    return float(crossings.max(initial=values[index])), index


def is_open(name: str, interval: Interval) -> bool:
    """Whether the data fail to bound the parameter. Growth 0 is a model like any other, not an open end."""
    return interval.reached[1] or (interval.reached[0] and (name, interval.ends[0]) != ("growth", 0))


def describe_open(name: str, interval: Interval, chosen: bool) -> str:
    """Say in words what an open interval does tell."""
    low, high = interval.ends
    if chosen:
        return f"The data do not identify {name} within its bounds: its interval reaches one of them."
    if all(interval.reached):
        return f"The data do not identify {name}: every value fits about as well, so its estimate means little."
    side, end = ("lower", low) if interval.reached[1] else ("upper", high)
    return f"The data do not identify {name}: they only give it the {side} limit {end:.3g}."
