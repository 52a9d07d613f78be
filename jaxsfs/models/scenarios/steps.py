"""Drawn scenarios as padded lists of steps, which a simulator takes as data: one compilation serves them all."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from jaxsfs.models.arrays import Array
from jaxsfs.models.scenarios.events import Grow, Merge, Migrate, Pulse, Resize, Sample, Split
from jaxsfs.models.scenarios.scenario import Scenario

FOREVER = 1e30  # generations in the last step

_MOST_STEPS = {Sample: 2, Merge: 2, Split: 4, Resize: 1, Pulse: 2, Migrate: 2, Grow: 1}


class Capacity(NamedTuple):
    """The most steps, slots, and demes in a step; and whether any size changes within a step."""

    steps: int
    slots: int
    demes: int
    grows: bool

    @property
    def is_plain(self) -> bool:
        return self.demes == 1 and not self.grows


class PlainSteps(NamedTuple):
    """``Steps`` with no migration or growth, and so one deme each."""

    slot: Array
    generations: Array
    size: Array
    target: Array
    rate: Array
    count: Array


class Steps(NamedTuple):
    """Arrays whose first axes are (draws, steps), youngest step first. The first ``count`` steps of a draw are real.

    In a step the lineages in some ``slots`` drift from the time ``start`` for so many ``generations``. Each slot is a
    deme that begins with one of ``sizes`` and has one of ``growths``, and ``migration[i, j]`` is the rate at which a
    lineage moves from deme i to j. Then each lineage of the first deme moves to slot ``target`` with probability
    ``rate``. A deme that is not in use has the slot after the last.

    Slot i starts with the lineages of sample i. A population takes over the slot of the first lineages to enter it,
    which saves their move.
    """

    slots: Array
    sizes: Array
    growths: Array
    migration: Array
    start: Array
    generations: Array
    target: Array
    rate: Array
    count: Array

    @property
    def is_plain(self) -> Array:
        """For each draw, whether it has no migration or growth."""
        return ~(self.growths.any((1, 2)) | self.migration.any((1, 2, 3)))

    def plain(self) -> PlainSteps:
        return PlainSteps(self.slots[..., 0], self.generations, self.sizes[..., 0], self.target, self.rate, self.count)

    def take(self, rows: slice | Array) -> "Steps":
        return Steps(*(column[rows] for column in self))

    def padded(self, draws: int) -> "Steps":
        """Followed by draws with no steps."""
        return self.take(np.arange(draws) % len(self.count))._replace(
            count=np.pad(self.count, (0, draws - len(self.count)))
        )


def no_steps(draws: int, room: Capacity) -> Steps:
    """Draws in which nothing happens."""
    each, demes = (draws, room.steps), (draws, room.steps, room.demes)
    start, generations, rate = np.zeros((3, *each), np.float32)
    return Steps(
        np.full(demes, room.slots, np.int32),
        np.ones(demes, np.float32),
        np.zeros(demes, np.float32),
        np.zeros((*demes, room.demes), np.float32),
        start,
        generations,
        np.zeros(each, np.int32),
        rate,
        np.zeros(draws, np.int32),
    )


def capacity(scenario: Scenario) -> Capacity:
    kinds, migrating = Counter(map(type, scenario.events)), len(scenario.migrating)
    times = len({str(event.time) for event in scenario.events})
    steps = 1 + sum(_MOST_STEPS[kind] * count for kind, count in kinds.items() if kind is not Migrate)
    steps += min(_MOST_STEPS[Migrate] * kinds[Migrate], migrating * times) + times * bool(migrating)
    spare = min(kinds[Split] + kinds[Pulse] + 2 * kinds[Migrate], len(scenario.sizes))
    return Capacity(steps, kinds[Sample] + spare, max(migrating, 1), Grow in kinds)
