"""A history as a fixed number of cells of constant size, so that one compiled sampler serves every history.

Particles are weighed by the true history afterwards, so a poor ladder costs variance, not bias.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.arrays import Array
from jaxsfs.models.parameters import Model

RUNGS = 64
_FINE = 1_500
_JUMP = 0.5  # a change in log size between fine cells that counts as a break
_MOST_BREAKS = 30


class Ladder(NamedTuple):
    """Cell i starts at ``times[i]``, when Λ is ``clocks[i]``, and has Λ′ = ``rates[i]``. The last never ends.

    ``pairs[k]`` is the rate, per unit of Λ, at which epoch k ends.
    """

    times: Array
    clocks: Array
    rates: Array
    pairs: Array


def ladder_of(model: Model, n: int, width: int, sites: int) -> Ladder:
    """Rungs crowd where size changes, and just before a jump, where a tree's prospects change fastest."""
    family, values = model.form.family, model.values
    horizon, nearest = 40.0 + 8 * sites, 1 / n**2
    known = family.breaks(values)
    known = known[(known > 0) & (known < horizon)][:_MOST_BREAKS]
    before = known[:, None] * (1 - np.geomspace(1e-6, 1, 100))
    clocks = _distinct(np.r_[0, np.geomspace(0.1 * nearest, horizon, _FINE), before.ravel(), known])
    times = family.time_at(values, clocks)
    log_sizes = np.log(np.maximum(np.diff(times), 1e-300) / np.diff(clocks))
    changes = np.r_[0, np.abs(np.diff(log_sizes)), 0]
    jumps = np.argsort(-changes)[:_MOST_BREAKS]
    breaks = _distinct(np.r_[known, clocks[jumps[changes[jumps] > _JUMP]]])[:_MOST_BREAKS]

    changing = np.cumsum(changes[::-1])[::-1][1:] > 1e-3
    spacing = np.diff(np.log(clocks + 0.3 / n) + np.log(times + np.interp(0.3 / n, clocks, times))) / 2
    need = spacing * (changing + 1e-3) + 2 * np.where(changes > _JUMP, 0, changes)[:-1]
    events = clocks + model.theta / 2 * times
    for place in np.searchsorted(clocks, breaks * (1 - 1e-9)):
        need[:place] -= min(changes[place], 2) / 2 * np.diff(np.log(events[place] - events[: place + 1] + 8 * nearest))
    needed = np.r_[0, np.cumsum(need)]
    spread = np.interp(np.linspace(0, needed[-1], RUNGS - len(breaks), endpoint=False), needed, clocks)

    rungs = np.sort(np.r_[spread, breaks])
    rungs = np.r_[rungs, 1.5 * rungs[-1]]
    advances = np.maximum(np.diff(rungs), 1e-12)
    spans = np.maximum(np.diff(family.time_at(values, rungs)), 1e-13 * advances)
    epochs, slowing = np.maximum(np.arange(width), 2), family.slowing(values, width)
    pairs = epochs * (epochs - 1) / 2 / (1 if slowing is None else slowing)
    return Ladder(np.r_[0, np.cumsum(spans[:-1])], np.r_[0, np.cumsum(advances[:-1])], advances / spans, pairs)


def _distinct(clocks: NDArray) -> NDArray:
    """In order, without readings that only rounding tells apart."""
    clocks = np.sort(clocks)
    return clocks[np.diff(clocks, prepend=-1) > 1e-8 * clocks]
