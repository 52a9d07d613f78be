"""The times at which a solution is kept: one node at constant size, or panels fitted to the history."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.likelihood.exact.panels import quadrature
from jaxsfs.models.growth import Growth

_TAIL = 22.0  # nats of the root's age that the panels cover
_FALL = 10.0  # nats by which the backward solution may fall in one panel
_RISE = 3.5  # or rise: a panel lets e^-4 of a stiff forward solution through, which a rise would amplify
_BEND = 1.25  # nats by which the population may shrink in one panel


class Clock(NamedTuple):
    """The ``pairs`` of (μ, growth) that have one number of panels.

    ``rates``, which is Λ′, and the quadrature ``weights`` have shape (pairs, panels, nodes). Constant size
    needs only integrals over all time, so it has a single node of weight 1.
    """

    pairs: NDArray
    rates: NDArray
    weights: NDArray

    @property
    def steady(self) -> bool:
        return self.rates.shape[-1] == 1

    def decay(self, k: int, mu: NDArray) -> NDArray:
        """The rate at which k lineages merge or mutate."""
        return k * (k - 1) / 2 * self.rates + k * mu


def count_panels(lineages: int, sites: NDArray | int, mu: NDArray, growth: NDArray) -> NDArray:
    """The panels that keep the relative accuracy of any spectrum of so many sites; 0 at constant size."""
    needed = _panels_before(_horizon(sites, mu, growth), lineages, sites, mu, growth)
    return np.where(growth > 0, needed.astype(int) + 1, 0)


def clocks_of(lineages: int, sites: int, mu: NDArray, growth: NDArray, most: Callable[[int], float]) -> Iterator[Clock]:
    """Divide the pairs among clocks, each with up to ``most(panels)`` of them."""
    counts = count_panels(lineages, sites, mu, growth)
    for panels in np.unique(counts).tolist():
        alike = np.flatnonzero(counts == panels)
        for pairs in np.array_split(alike, -(-len(alike) // max(int(most(panels)), 1))):
            if panels:
                times, weights = quadrature(_ends(panels, lineages, sites, mu[pairs, None], growth[pairs, None]))
                yield Clock(pairs, np.exp(Growth(growth[pairs, None, None]).log_rate(times)), weights)
            else:
                yield Clock(pairs, *np.ones((2, len(pairs), 1, 1)))


def tail_of(sites: NDArray | int) -> NDArray:
    """The mergers and mutations of two lineages that a tree with so many sites all but never outlasts."""
    return sites + 5 * np.sqrt(sites) + _TAIL


def _horizon(sites: NDArray | int, mu: NDArray, growth: NDArray) -> NDArray:
    """A time by which the tree has ended: through mergers, or because it would carry more mutations."""
    reach = tail_of(sites)
    return np.minimum(Growth(growth).time_at(reach), reach / np.maximum(1.5 * (mu - growth), 1e-9))


def _panels_before(time: NDArray, lineages: int, sites: NDArray | int, mu: NDArray, growth: NDArray) -> NDArray:
    shrunk = Growth(growth).log_rate(time)
    # As the population shrinks, mutations still to come grow less likely, and escaping others more likely.
    fall = (sites + lineages / 3) * np.log1p(shrunk)
    odds = 2 * (mu + growth)[..., None] / np.arange(1, lineages)  # against each merger coming first, today
    escape = np.log1p(odds).sum(axis=-1) - np.log1p(odds * np.exp(-shrunk)[..., None]).sum(axis=-1)
    rise = np.minimum(escape, lineages * mu * time)
    return np.hypot(np.hypot(fall / _FALL, rise / _RISE), shrunk / _BEND)


def _ends(panels: int, lineages: int, sites: int, mu: NDArray, growth: NDArray) -> NDArray:
    times = _horizon(sites, mu, growth) * np.linspace(0, 1, 65)
    needed = _panels_before(times, lineages, sites, mu, growth)
    needed += np.linspace(0, 1e-9, 65)  # increasing even where growth is too slight to register
    cuts = np.linspace(0, 1, panels + 1)
    return np.array([np.interp(cuts * row[-1], row, time) for row, time in zip(needed, times, strict=True)])
