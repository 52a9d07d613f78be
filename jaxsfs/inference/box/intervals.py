"""Profile-likelihood intervals from a fine grid over a patch."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.inference.box.patch import Patch
from jaxsfs.inference.intervals import Interval
from jaxsfs.inference.results import DROP
from jaxsfs.inference.space import Space
from jaxsfs.likelihood.grid import highest


def profile_interval(patch: Patch, space: Space, axis: int) -> Interval:
    """The range of one parameter over the points within ``DROP`` of the maximum, widened by Monte Carlo error."""
    axes, heights = patch.heights(patch.region(2 * DROP))
    grid, natural = space.grid(axes), space.parameters[axis].kind.natural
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
        ends.append(float(natural[side]) if reached[-1] and not space.chosen[axis] else sign * value)
    return Interval((ends[0], ends[1]), (reached[0], reached[1]))


def _furthest(values: NDArray, margins: NDArray, axis: int) -> tuple[float, tuple[int, ...]]:
    """The largest value where the margin is not negative, interpolating along ``axis``, and the point before it."""
    index = highest(np.where(margins >= 0, values, -np.inf))
    lines, rests = np.moveaxis(values, axis, 0), np.moveaxis(margins, axis, 0)
    crossed = (rests[:-1] >= 0) != (rests[1:] >= 0)
    shares = rests[:-1][crossed] / -np.diff(rests, axis=0)[crossed]
    crossings = lines[:-1][crossed] + shares * np.diff(lines, axis=0)[crossed]
    return float(crossings.max(initial=values[index])), index
