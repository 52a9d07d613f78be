"""Panels for a history made of pieces. They lie along the coalescent's clock, and end at every break."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from jaxsfs.likelihood.exact.clock import Clock, tail_of
from jaxsfs.likelihood.exact.panels import quadrature
from jaxsfs.models.histories import History

_EVENTS = 12.0  # of two lineages in one panel, at density 1
_LEAST_PANELS = 5  # with fewer, the last would be taken to go on for ever
_TOWARDS_BOTH_ENDS = np.unique([1 - np.r_[0, np.geomspace(1e-9, 1, 60)], np.r_[0, np.geomspace(1e-9, 1, 60)]])


def piece_clock(history: History, lineages: int, sites: int, mu: float, pair: int, density: int) -> Clock:
    """The clock of one value of μ. A higher ``density`` has about that many times the panels."""
    readings, weights = quadrature(panel_ends(history, lineages, sites, mu, density)[None])
    sizes = history.family.size_at(history.values, readings)
    return Clock(np.array([pair]), 1 / sizes, weights * sizes)


def panel_ends(history: History, lineages: int, sites: int, mu: float, density: int = 1) -> NDArray:
    family, values = history.family, history.values
    breaks = family.breaks(values)
    readings = np.geomspace(1e-9, 1e9, 400)
    spread = np.ptp(
        np.log(family.size_at(values, np.r_[readings[readings < 100], breaks * 0.999, breaks * 1.001] + 1e-12))
    )
    # A tree may outlast the usual tail to reach a size at which its mutations are far more likely.
    events, tail = readings + 1.5 * mu * family.time_at(values, readings), tail_of(sites)
    last_change = np.interp(breaks.max(initial=0), readings, events)
    horizon = np.interp(tail + spread + min(last_change, (sites + 2) * spread), events, readings)

    ends = [np.zeros(1)]
    for start, stop in pairwise(np.unique([0, *breaks[breaks < horizon], horizon])):
        points = start + (stop - start) * _TOWARDS_BOTH_ENDS
        events = points + 2 * mu * family.time_at(values, points)
        log_sizes = np.log(family.size_at(values, (points[1:] + points[:-1]) / 2))
        need = (events - events[0]) / _EVENTS + np.r_[0, 0, np.abs(np.diff(log_sizes)).cumsum()] / 2
        if stop < horizon:
            # Just before a break, the chances with many lineages change as fast as those merge.
            layer = np.log(events[-1] - events + 16 / lineages**2)
            need += (layer[0] - layer) / 2
        panels = max(int(density * need[-1]) + density, _LEAST_PANELS * (stop == horizon))
        ends.append(np.interp(np.linspace(0, need[-1], panels + 1)[1:], need, points))
    return np.concatenate(ends)
