"""From a scenario's events, in the order of each draw, to its steps and its faults."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.arrays import Array
from jaxsfs.models.scenarios.events import Grow, Merge, Migrate, Pulse, Resize, Sample, Split
from jaxsfs.models.scenarios.expressions import Expression
from jaxsfs.models.scenarios.scenario import Scenario
from jaxsfs.models.scenarios.steps import FOREVER, Steps, capacity

_LARGEST = 1e15
_RANGES = {"rate": (0, 1), "size": (1, _LARGEST), "time": (-_LARGEST, _LARGEST), "growth": (-100, 100)}
_EMPTY = -1


class Fault(NamedTuple):
    """The draws that make no history, with the reason."""

    draws: NDArray[np.bool_]
    origin: str
    cause: str


def find_faults(scenario: Scenario, values: Mapping[str, Array], draws: int) -> list[Fault]:
    """``values`` has an array of length ``draws`` for each parameter."""
    return schedule(scenario, values, None, np.arange(draws))


def schedule(scenario: Scenario, values: Mapping[str, Array], steps: Steps | None, rows: Array) -> list[Fault]:
    """Put the events of each draw in order, and write them into these ``rows`` of ``steps``."""
    faults: list[Fault] = []

    def evaluate(role: str, term: Expression, origin: str) -> NDArray[np.float64]:
        value = np.broadcast_to(term.evaluate(values), len(rows))
        value = np.floor(value + 0.5) if role in ("size", "time") else value
        low, high = _RANGES[role]
        wrong = ~((value >= low) & (value <= high))
        faults.append(Fault(wrong, origin, f"the {role} {term} is outside the range from {low:g} to {high:g}"))
        return np.where(wrong, max(low, 0), value)

    sizes = np.stack([evaluate("size", size, scenario.origins[0]) for size in scenario.sizes], 1)
    times, amounts = np.zeros((2, len(rows), len(scenario.events)))
    for i, (event, origin) in enumerate(zip(scenario.events, scenario.origins[1:], strict=True)):
        for role, term in event.terms.items():
            (times if role == "time" else amounts)[:, i] = evaluate(role, term, origin)
    walk = _Walk(scenario, sizes, steps, rows)
    for events in np.argsort(times, axis=1, kind="stable").T:
        walk.meet(events, times[walk.rows, events], amounts[walk.rows, events])
    walk.finish()
    return [fault for fault in (*faults, *walk.faults()) if fault.draws.any()]


class _Walk:
    """All draws going back through their events together.

    Columns are the populations, then a waiting room for each sample, then one that stands for no population.
    """

    def __init__(self, scenario: Scenario, sizes: NDArray[np.float64], steps: Steps | None, places: Array) -> None:
        self.scenario, self.steps, self.places, self.rows = scenario, steps, places, np.arange(len(sizes))
        populations, samples = len(scenario.sizes), len(scenario.samples)
        self.nowhere, self.slots = populations + samples, capacity(scenario).slots
        self.size = np.pad(sizes, ((0, 0), (0, samples + 1)), constant_values=1)
        self.growth, self.sized_at = np.zeros((2, *self.size.shape))
        self.since, self.grew_at = np.full((2, *self.size.shape), np.inf)
        self.slot = np.full(self.size.shape, _EMPTY)
        self.slot[:, populations:-1] = np.arange(samples)
        self.entered_by, self.ended = np.zeros(self.size.shape, int), np.zeros(self.size.shape, bool)
        self.idle, self.late = np.zeros((2, len(sizes), len(scenario.events)), bool)
        self.demes = np.array(scenario.migrating, int) - 1
        self.migration = np.zeros((len(sizes), len(self.demes), len(self.demes)), np.float32)
        rooms = iter(range(populations, self.nowhere))
        self.routes = np.array([self._route(event, rooms) for event in scenario.events])
        self.kinds = np.array([event.keyword for event in scenario.events])

    def _route(self, event: Any, rooms: Iterator[int]) -> tuple[int, int, int]:
        """The event's own column, where a share of its lineages goes, and where all the rest go."""
        own = event.population - 1
        if isinstance(event, Sample):
            return next(rooms), self.nowhere, own
        if isinstance(event, Merge):
            return own, self.nowhere, int(event.into) - 1
        if isinstance(event, Split):
            return own, int(event.first) - 1, int(event.second) - 1
        return own, int(event.source) - 1 if isinstance(event, Pulse | Migrate) else self.nowhere, self.nowhere

    def meet(self, events: NDArray[np.intp], time: Array, amount: Array) -> None:
        rows, kinds = self.rows, self.kinds[events]
        own, first, rest = self.routes[events].T
        held, rest_slot = self.slot[rows, own], self.slot[rows, rest]
        empties, migrates = rest != self.nowhere, kinds == Migrate.keyword
        self.idle[rows, events] = (held == _EMPTY) & empties & ((first != self.nowhere) | (rest_slot == _EMPTY))
        shares, moves = (held != _EMPTY) & (first != self.nowhere) & ~migrates, (held != _EMPTY) & empties
        joins, opens = moves & (rest_slot != _EMPTY), migrates & (amount > 0)
        self.late[rows, events] = opens & (self.ended[rows, own] | self.ended[rows, first])
        self._mix(time)
        self._drift(first, time)
        self._drift(rest, time)
        self._enter(first, shares | opens, events)
        target = np.where(shares, self.slot[rows, first], rest_slot)
        self._drift(own, time, target, np.where(shares, amount, joins))
        self._drift(own, time, rest_slot, joins & shares)
        self.slot[rows, rest] = np.where(moves & ~joins, held, rest_slot)
        self.slot[rows, own] = np.where(moves, _EMPTY, held)
        self.ended[rows, own] |= empties
        self._enter(rest, moves, events)
        self._enter(own, opens, events)
        self._resize(own, kinds, time, amount)
        if len(self.demes):
            is_own, is_first = own[:, None] == self.demes, first[:, None] == self.demes
            self.migration[migrates[:, None, None] & is_own[:, :, None] & is_first[:, None]] = amount[migrates]
            closed = is_own & empties[:, None]
            self.migration[closed[:, :, None] | closed[:, None]] = 0

    def finish(self) -> None:
        alone = ~self.migration.any((1, 2))
        self._mix(np.full(len(self.rows), FOREVER))
        self._drift(np.where(alone, np.argmax(self.slot, axis=1), self.nowhere), np.full(len(self.rows), FOREVER))

    def _enter(self, column: Array, entered: Array, events: Array) -> None:
        """Lineages may be in the column from now on, so it needs a slot."""
        rows, column = self.rows[entered], column[entered]
        self.entered_by[rows, column], self.ended[rows, column] = events[entered], False
        if (lacking := self.slot[rows, column] == _EMPTY).any():
            rows, column = rows[lacking], column[lacking]
            taken = np.zeros((len(rows), self.slots + 1), bool)
            np.put_along_axis(taken, self.slot[rows], True, 1)
            self.slot[rows, column] = taken.argmin(1)

    def _resize(self, own: Array, kinds: Array, time: Array, amount: Array) -> None:
        grows, resizes = kinds == Grow.keyword, kinds == Resize.keyword
        if (changed := grows | resizes).any():
            cell, time, amount, grows = (
                (self.rows[changed], own[changed]),
                time[changed],
                amount[changed],
                grows[changed],
            )
            self.size[cell], self.sized_at[cell] = np.where(grows, self._size_at(cell, time), amount), time
            # A new size ends growth, but not growth that starts at the same time.
            self.growth[cell] = np.where(grows, amount, self.growth[cell] * (self.grew_at[cell] == time))
            self.grew_at[cell] = np.where(grows, time, self.grew_at[cell])

    def _size_at(self, cell: tuple[Array, Array], time: Array) -> Array:
        change = np.exp(np.clip(self.growth[cell] * (self.sized_at[cell] - time), -99, 99))
        return np.clip(self.size[cell] * change, 1 / _LARGEST, _LARGEST)

    def _drift(self, column: Array, time: Array, target: Array = 0, rate: Array = 0.0) -> None:
        """Bring one column of each draw up to ``time``, and then move some of its lineages."""
        slot, start = self.slot[self.rows, column], np.minimum(self.since[self.rows, column], time)
        self.since[self.rows, column] = time
        if self.steps is None or not (real := (slot != _EMPTY) & ((time > start) | (rate > 0))).any():
            return
        step, cell = self._add_step(real, start, time), (self.rows[real], column[real])
        self.steps.target[step] = np.where(rate > 0, target, slot)[real]
        self.steps.rate[step] = np.broadcast_to(rate, real.shape)[real]
        self._set_demes((*step, 0), cell, start[real])

    def _mix(self, time: Array) -> None:
        """Bring the populations that exchange migrants up to ``time``."""
        if not len(self.demes):
            return
        active: Array = self.migration.any(1) | self.migration.any(2)
        start = np.where(active, self.since[:, self.demes], time[:, None]).min(1)
        self.since[:, self.demes] = np.where(active, time[:, None], self.since[:, self.demes])
        if self.steps is None or not (real := time > start).any():
            return
        place, step = self._add_step(real, start, time)
        self.steps.migration[place, step, : len(self.demes), : len(self.demes)] = self.migration[real]
        draw, deme = np.nonzero(active[real])
        self._set_demes((place[draw], step[draw], deme), (self.rows[real][draw], self.demes[deme]), start[real][draw])

    def _add_step(self, real: Array, start: Array, time: Array) -> tuple[Array, Array]:
        assert self.steps is not None
        step = self.places[real], self.steps.count[self.places[real]]
        self.steps.count[step[0]] += 1
        self.steps.start[step], self.steps.generations[step] = start[real], (time - start)[real]
        return step

    def _set_demes(self, demes: tuple, cell: tuple[Array, Array], start: Array) -> None:
        assert self.steps is not None
        self.steps.slots[demes], self.steps.growths[demes] = self.slot[cell], self.growth[cell]
        self.steps.sizes[demes] = self._size_at(cell, start)

    def faults(self) -> Iterator[Fault]:
        events, origins, names = self.scenario.events, self.scenario.origins[1:], self.scenario.names
        for i in np.flatnonzero(self.idle.any(0)):
            yield Fault(self.idle[:, i], origins[i], f"'{events[i]}' finds no lineages to move")
        for i in np.flatnonzero(self.late.any(0)):
            yield Fault(self.late[:, i], origins[i], f"'{events[i]}' is older than one of its populations")
        holds = self.slot != _EMPTY
        if (stranded := (holds.sum(1) > 1) & ~self._meet_by_migration(holds)).any():
            draw = stranded.argmax()
            left = np.flatnonzero(holds[draw])
            cause = f"lineages are left over in populations {' and '.join(names[i] for i in left)}, which never merge"
            yield Fault(stranded, origins[self.entered_by[draw, left].min()], cause)
        if (endless := holds & (self.growth < 0)).any():
            column = endless.any(0).argmax()
            cause = f"population {names[column]} keeps growing into the past; end its negative growth with a varNe"
            yield Fault(endless.any(1), origins[self.entered_by[endless[:, column].argmax(), column]], cause)

    def _meet_by_migration(self, holds: Array) -> Array:
        """Whether all lineages can reach one deme by the routes that stay open for ever."""
        reach = (self.migration > 0) | np.eye(len(self.demes), dtype=bool)
        for _ in range(len(self.demes).bit_length()):
            reach = reach @ reach
        inside = holds[:, self.demes]
        return (inside.sum(1) == holds.sum(1)) & (reach | ~inside[:, :, None]).all(1).any(1)
