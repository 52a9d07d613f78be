"""A history as a fixed number of cells of constant size, so that one compiled sampler serves every history.

Particles are weighed by the true history afterwards, so a poor grid costs variance, not bias.
"""

from types import ModuleType
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxsfs.models.arrays import Array
from jaxsfs.models.families import Family, Values
from jaxsfs.smc.sums import pick, running_total

CELLS = 64
_FINE = 1_500
_JUMP = 0.5  # a change in log size between fine cells that counts as a break
_MOST_BREAKS = 30


class TimeGrid(NamedTuple):
    """Cell i starts at ``times[i]``, when Λ is ``clocks[i]``, and has Λ′ = ``rates[i]``. The last never ends.

    ``pairs[k]`` is the rate, per unit of Λ, at which epoch k ends.
    """

    times: Array
    clocks: Array
    rates: Array
    pairs: Array

    def durations(self, advances: Array) -> Array:
        """[..., epoch]: how long epochs last, given how far Λ advances in each."""
        clocks = running_total(advances, np.float64, reverse=True)
        cells = (self.clocks[1:] <= clocks[..., None]).sum(axis=-1)
        heights = pick(self.times, cells) + (clocks - pick(self.clocks, cells)) / pick(self.rates, cells)
        return -jnp.diff(heights, append=0.0)


def time_grid_of(family: Family, values: Values, width: int, sites: Array, xp: ModuleType = np) -> TimeGrid:
    """For loci of under ``width`` sequences and at most so many ``sites``. Needs float64.

    Cells crowd where size changes, and just before a jump, where a tree's prospects change fastest.
    """
    n, horizon = width - 1, 40.0 + 8 * sites
    known = family.breaks(values, xp)[:_MOST_BREAKS]
    known = xp.where((known > 0) & (known < horizon), known, np.inf)
    before = known[:, None] * (1 - np.geomspace(1e-6, 0.99, 100))
    clocks = _distinct(xp.concatenate([xp.geomspace(0.1 / n**2, horizon, _FINE), before.ravel(), known]), xp)
    clocks = xp.append(0, xp.minimum(clocks, horizon * (1 + 1e-5 * np.arange(len(clocks)))))
    times = family.time_at(values, clocks, xp)
    log_sizes = xp.log(xp.maximum(xp.diff(times), 1e-300) / xp.diff(clocks))
    changes = xp.pad(xp.abs(xp.diff(log_sizes)), 1)
    jumps = xp.argsort(-changes)[:_MOST_BREAKS]
    breaks = _distinct(xp.append(known, xp.where(changes[jumps] > _JUMP, clocks[jumps], np.inf)), xp)[:_MOST_BREAKS]
    real = xp.isfinite(breaks)

    changing = xp.cumsum(changes[::-1])[::-1][1:] > 1e-3
    spacing = xp.diff(xp.log(clocks + 0.3 / n) + xp.log(times + xp.interp(0.3 / n, clocks, times))) / 2
    need = spacing * (changing + 1e-3) + 2 * xp.where(changes > _JUMP, 0, changes)[:-1]
    events, places = clocks + values["theta"] / 2 * times, real * (clocks < breaks[:, None] * (1 - 1e-9)).sum(axis=1)
    nearness = -xp.diff(xp.log(xp.maximum(events[places, None] - events, 0) + 8 / n**2), axis=1)
    needed = xp.append(0, xp.cumsum(need + xp.minimum(changes[places], 2) / 2 @ nearness))
    shares = np.arange(CELLS) / (CELLS - real.sum())
    spread = xp.where(shares < 1, xp.interp(shares * needed[-1], needed, clocks), np.inf)

    starts = xp.sort(xp.append(spread, breaks))[:CELLS]
    starts = xp.append(starts, 1.5 * starts[-1])
    advances = xp.maximum(xp.diff(starts), 1e-12)
    spans = xp.maximum(xp.diff(family.time_at(values, starts, xp)), 1e-13 * advances)
    epochs, slowing = np.maximum(np.arange(width), 2), family.slowing(values, width, xp)
    pairs = xp.asarray(epochs * (epochs - 1) / 2) / (1 if slowing is None else slowing)
    return TimeGrid(
        xp.append(0, xp.cumsum(spans[:-1])), xp.append(0, xp.cumsum(advances[:-1])), advances / spans, pairs
    )


def _distinct(clocks: Array, xp: ModuleType) -> Array:
    """In order. Readings that only rounding tells from the one before become infinite, and so come last."""
    clocks = xp.sort(clocks)
    return xp.sort(xp.where(xp.append(-1, clocks[:-1]) < (1 - 1e-8) * clocks, clocks, np.inf))
