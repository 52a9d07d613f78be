"""Drawn scenarios as padded lists of steps, which a simulator takes as data: one compilation serves them all."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.arrays import Array
from jaxsfs.models.scenarios.events import Event, Merge, Resize, Sample, Split
from jaxsfs.models.scenarios.expressions import Expression
from jaxsfs.models.scenarios.scenario import Scenario

FOREVER = 1e30  # generations in the root population
_LARGEST = 1e15
_EMPTY = -1


class Steps(NamedTuple):
    """Arrays of shape (draws, steps), youngest step first. The first ``count`` steps of a draw are real.

    In a step the lineages of ``slot`` drift for some ``generations`` in a population of ``size`` individuals, and
    then each moves to slot ``target`` with probability ``rate``. Slot i starts with the lineages of sample i. A
    population takes over the slot of the first lineages to enter it, which saves their move.
    """

    slot: Array
    generations: Array
    size: Array
    target: Array
    rate: Array
    count: Array


class Fault(NamedTuple):
    """The draws that make no history, with the reason."""

    draws: NDArray[np.bool_]
    origin: str
    cause: str


def no_steps(draws: int, length: int) -> Steps:
    """Padding: draws in which nothing happens."""
    slot, target = np.zeros((2, draws, length), np.int32)
    generations, size, rate = np.zeros((3, draws, length), np.float32)
    return Steps(slot, generations, size, target, rate, np.zeros(draws, np.int32))


def capacity(scenario: Scenario) -> tuple[int, int]:
    """The most steps and slots that a draw can need."""
    steps = {Sample: 2, Merge: 2, Split: 4, Resize: 1}
    splits = sum(isinstance(event, Split) for event in scenario.events)
    return 1 + sum(steps[type(event)] for event in scenario.events), len(scenario.samples) + splits


def schedule(scenario: Scenario, values: Mapping[str, Array], draws: int) -> tuple[Steps, list[Fault]]:
    """Put the events of each draw in order. ``values`` has an array of length ``draws`` for each parameter."""
    faults: list[Fault] = []

    def evaluate(role: str, term: Expression, origin: str) -> NDArray[np.float64]:
        value = np.broadcast_to(term.evaluate(values), draws)
        value = value if role == "rate" else np.floor(value + 0.5)
        low, high = {"rate": (0, 1), "size": (1, _LARGEST), "time": (-_LARGEST, _LARGEST)}[role]
        wrong = ~((value >= low) & (value <= high))
        faults.append(Fault(wrong, origin, f"the {role} {term} is outside the range from {low:g} to {high:g}"))
        return np.where(wrong, low, value)

    sizes = np.stack([evaluate("size", size, scenario.origins[0]) for size in scenario.sizes], 1)
    times, amounts = np.zeros((2, draws, len(scenario.events)))
    for i, (event, origin) in enumerate(zip(scenario.events, scenario.origins[1:], strict=True)):
        for role, term in event.terms.items():
            (times if role == "time" else amounts)[:, i] = evaluate(role, term, origin)
    walk = _Walk(scenario, sizes)
    for events in np.argsort(times, axis=1, kind="stable").T:
        walk.meet(events, times[walk.rows, events], amounts[walk.rows, events])
    steps = walk.finish(capacity(scenario)[0])
    return steps, [fault for fault in faults + walk.faults() if fault.draws.any()]


class _Walk:
    """All draws going back through their events together.

    Columns are the populations, then a waiting room for each sample, then one that stands for no population.
    """

    def __init__(self, scenario: Scenario, sizes: NDArray[np.float64]) -> None:
        self.scenario, self.rows = scenario, np.arange(len(sizes))
        populations, samples = len(scenario.sizes), len(scenario.samples)
        self.nowhere = populations + samples
        self.size = np.pad(sizes, ((0, 0), (0, samples + 1)), constant_values=1)
        self.since = np.full(self.size.shape, np.inf)
        self.slot = np.full(self.size.shape, _EMPTY)
        self.slot[:, populations:-1] = np.arange(samples)
        self.entered_by = np.zeros(self.size.shape, int)
        self.idle = np.zeros((len(sizes), len(scenario.events)), bool)
        self.emitted: list[tuple[Array, ...]] = []
        rooms, spare_slots = iter(range(populations, self.nowhere)), iter(range(samples, capacity(scenario)[1]))
        self.routes = np.array([self._route(event, rooms.__next__, spare_slots.__next__) for event in scenario.events])

    def _route(self, event: Any, room: Callable[[], int], spare_slot: Callable[[], int]) -> tuple[int, int, int, int]:
        """The column that lineages leave, where a share goes, where the rest go, and a slot for that share."""
        if isinstance(event, Sample):
            return room(), self.nowhere, int(event.population) - 1, _EMPTY
        if isinstance(event, Merge):
            return int(event.population) - 1, self.nowhere, int(event.into) - 1, _EMPTY
        if isinstance(event, Split):
            return int(event.population) - 1, int(event.first) - 1, int(event.second) - 1, spare_slot()
        return event.population - 1, self.nowhere, self.nowhere, _EMPTY

    def meet(self, events: NDArray[np.intp], time: Array, amount: Array) -> None:
        rows = self.rows
        source, first, rest, spare = self.routes[events].T
        held, first_slot, rest_slot = (self.slot[rows, column] for column in (source, first, rest))
        resizes, splits = rest == self.nowhere, first != self.nowhere
        self.idle[rows, events] = (held == _EMPTY) & ~resizes & (splits | (rest_slot == _EMPTY))
        moves = (held != _EMPTY) & ~resizes
        joins = moves & (rest_slot != _EMPTY)
        self._drift(first, time)
        self._drift(rest, time)
        first_slot = np.where(moves & (first_slot == _EMPTY), spare, first_slot)
        self._drift(source, time, np.where(splits, first_slot, rest_slot), np.where(splits, amount * moves, joins))
        self._drift(source, time, rest_slot, joins & splits)
        self.slot[rows, first] = first_slot
        self.slot[rows, rest] = np.where(moves & ~joins, held, rest_slot)
        self.slot[rows, source] = np.where(moves, _EMPTY, held)
        self.size[rows, source] = np.where(resizes, amount, self.size[rows, source])
        for column in (first, rest):
            self.entered_by[rows[moves], column[moves]] = events[moves]

    def _drift(self, column: Array, time: Array, target: Array = 0, rate: Array = 0.0) -> None:
        slot = self.slot[self.rows, column]
        generations = np.where(slot == _EMPTY, 0, np.maximum(time - self.since[self.rows, column], 0))
        self.since[self.rows, column] = time
        rate = np.broadcast_to(rate, slot.shape)
        self.emitted.append((slot, generations, self.size[self.rows, column], np.where(rate > 0, target, slot), rate))

    def finish(self, length: int) -> Steps:
        self._drift(np.argmax(self.slot, axis=1), FOREVER)
        slot, generations, size, target, rate = (np.stack(column, 1) for column in zip(*self.emitted, strict=True))
        real = (generations > 0) | (rate > 0)
        order = np.argsort(~real, axis=1, kind="stable")[:, :length]

        def packed(column: Array, dtype: type) -> Array:
            return np.take_along_axis(np.where(real, column, 0), order, 1).astype(dtype)

        return Steps(
            packed(slot, np.int32),
            packed(generations, np.float32),
            packed(size, np.float32),
            packed(target, np.int32),
            packed(rate, np.float32),
            real.sum(1, dtype=np.int32),
        )

    def faults(self) -> list[Fault]:
        events: tuple[Event, ...] = self.scenario.events
        origins, names = self.scenario.origins[1:], self.scenario.names
        found = [
            Fault(self.idle[:, i], origins[i], f"'{events[i]}' finds no lineages to move")
            for i in np.flatnonzero(self.idle.any(0))
        ]
        holds = self.slot != _EMPTY
        if (stranded := holds.sum(1) > 1).any():
            draw = stranded.argmax()
            left = np.flatnonzero(holds[draw])
            cause = f"lineages are left over in populations {' and '.join(names[i] for i in left)}, which never merge"
            found.append(Fault(stranded, origins[self.entered_by[draw, left].min()], cause))
        return found
