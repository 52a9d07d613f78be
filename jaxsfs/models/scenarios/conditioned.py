"""Draws of one scenario's parameters that meet its conditions."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.models.scenarios.expressions import Condition
from jaxsfs.models.scenarios.priors import Prior

type Values = dict[str, NDArray[np.float64]]

LEAST_ACCEPTANCE = 1e-6
_PILOT_TRIES = 10_000_000
_PILOT_ENOUGH = 500  # successes, where they are costly
_TRIES_AT_ONCE = 1 << 18


class ConditionedPrior:
    """The joint prior of a scenario's parameters. Sizes and times are rounded before conditions are tested."""

    def __init__(self, roles: Mapping[str, str], priors: Mapping[str, Prior], conditions: Sequence[Condition]) -> None:
        self._roles, self._priors = roles, priors
        self.conditions = [condition for condition in conditions if set(condition.names) <= set(self._roles)]
        # Parameters that no chain of conditions links are independent, and far cheaper to draw apart.
        self._groups = [[name] for name in self._roles]
        for condition in self.conditions:
            linked = [group for group in self._groups if set(group) & set(condition.names)]
            apart = [group for group in self._groups if group not in linked]
            self._groups = [*apart, [name for group in linked for name in group]]

    def attempt(
        self, random: np.random.Generator, tries: int, names: Sequence[str] | None = None
    ) -> tuple[Values, NDArray[np.intp]]:
        """Draw ``tries`` times, and return the draws that hold with their positions among the tries."""
        values: Values = {}
        positions = np.arange(tries)
        for name in [name for group in self._groups for name in group] if names is None else names:
            drawn = self._priors[name].quantile(random.random(len(positions)))
            values[name] = np.floor(drawn + 0.5) if self._roles[name] in ("size", "time") else drawn
            for condition in self.conditions:
                if name in condition.names and all(other in values for other in condition.names):
                    kept = np.flatnonzero(condition.holds(values))
                    values, positions = {key: column[kept] for key, column in values.items()}, positions[kept]
        return values, positions

    def draw(self, random: np.random.Generator, count: int) -> Values:
        """Redraw until there are ``count`` draws."""
        parts = [self._draw_group(random, names, count, pilot=False)[0] for names in self._groups]
        return {name: column[:count] for part in parts for name, column in part.items()}

    def pilot(self, random: np.random.Generator, count: int) -> tuple[Values, float]:
        """``count`` draws, some repeated if the conditions rarely hold, and the chance that they do."""
        values: Values = {}
        chance = 1.0
        for names in self._groups:
            part, found, tried = self._draw_group(random, names, count, pilot=True)
            if found < LEAST_ACCEPTANCE * tried:
                binding = [condition for condition in self.conditions if condition.names[0] in names]
                raise InputError(
                    f"the conditions {', '.join(map(str, binding))} (from {binding[0].origin}) held in {found} of"
                    f" {tried:,} draws; look for a contradiction, or change the priors' bounds"
                )
            values |= {name: np.resize(column, count) for name, column in part.items()}
            chance *= found / tried
        return values, chance

    def _draw_group(
        self, random: np.random.Generator, names: list[str], count: int, *, pilot: bool
    ) -> tuple[Values, int, int]:
        parts: list[Values] = []
        found = tried = 0
        while not parts or found < count:
            if pilot and tried >= (_PILOT_TRIES if found < _PILOT_ENOUGH else _TRIES_AT_ONCE):
                break
            tries = min(_TRIES_AT_ONCE, max(count, tried))
            part, positions = self.attempt(random, tries, names)
            parts.append(part)
            found, tried = found + len(positions), tried + tries
        return {name: np.concatenate([part[name] for part in parts]) for name in names}, found, tried
