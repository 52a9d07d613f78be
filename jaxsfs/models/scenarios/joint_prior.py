"""The prior over rival models and their parameters, whatever those models simulate."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.models.mutation import standard_name
from jaxsfs.models.scenarios.conditioned import ConditionedPrior, Values
from jaxsfs.models.scenarios.expressions import NAME, Condition, Expression
from jaxsfs.models.scenarios.priors import Prior

BLOCK = 256  # records are drawn in blocks of this size, so changing it changes every table
PILOT_DRAWS = 8192

_PRIOR_STREAM = 1


class Draws(NamedTuple):
    """Scenarios, numbered from 1, and a column for each of a model's ``parameters``: NaN where it is unused."""

    scenarios: NDArray[np.int32]
    parameters: NDArray[np.float64]

    def take(self, rows: slice) -> "Draws":
        return Draws(self.scenarios[rows], self.parameters[rows])


class JointPrior:
    """All that the forests need of a model. Its rivals are called scenarios, and share a prior where they share a name.

    Parameters
    ----------
    roles
        For each scenario, the names that it uses. Those whose role is "size" or "time" are rounded.
    conditions, own_conditions
        Those that bind every scenario that has their names, and those of each scenario alone.
    """

    def __init__(
        self,
        roles: Sequence[Mapping[str, str]],
        priors: Mapping[str, Prior],
        conditions: Sequence[Condition | str] = (),
        *,
        weights: Sequence[float] = (),
        own_conditions: Sequence[Sequence[Condition]] = (),
        draw_until: bool = True,
    ) -> None:
        self.roles, self.priors, self.draw_until = list(roles), dict(priors), draw_until
        self.conditions = tuple(
            Condition.parse(item, f"condition {i}") if isinstance(item, str) else item
            for i, item in enumerate([conditions] if isinstance(conditions, str) else conditions, 1)
        )
        self._latest: dict[tuple[int, int], Draws] = {}  # a block, which several short chunks may need in turn
        self._require_priors()
        used = {name for own in roles for name in own}
        self.parameters = tuple(name for name, prior in priors.items() if name in used and not prior.constant)
        shares = np.array(weights or [1] * len(roles), float)
        if not shares.any():
            raise InputError("every scenario has weight 0")
        self.probabilities = shares / shares.sum()
        self._joint = [
            ConditionedPrior(own, priors, [*self.conditions, *binding])
            for own, binding in zip(roles, own_conditions or [()] * len(roles), strict=True)
        ]
        for index in range(len(roles)):
            self._rehearse(index)

    def describe(self) -> dict[str, Any]:
        """All that decides the draws, as plain values."""
        return {
            "scenarios": list(map(list, self.roles)),
            "probabilities": self.probabilities.round(12).tolist(),
            "priors": {name: str(prior) for name, prior in self.priors.items()},
            "conditions": self.condition_lines,
            "draw_until": self.draw_until,
        }

    @property
    def condition_lines(self) -> list[str]:
        return list(map(str, self.conditions))

    def own_name(self, name: str) -> str:
        """The model's spelling of a parameter: ``µmic_1`` for ``mumic_1``."""
        return name if name in self.priors else standard_name(name)

    def draw(self, start: int, stop: int, seed: int) -> Draws:
        """The records from ``start`` to before ``stop``. Each depends only on the seed and its index."""
        keys, latest = [(block, seed) for block in range(start // BLOCK, -(-stop // BLOCK))], self._latest
        blocks = [latest[key] for key in keys[:1] if key in latest]
        blocks += self._draw_blocks(keys[len(blocks) :])
        self._latest = dict(zip(keys[-1:], blocks[-1:], strict=True))
        wanted = slice(start % BLOCK, start % BLOCK + stop - start)
        return Draws(*(np.concatenate(column)[wanted] for column in zip(*blocks, strict=True)))

    def knows(self, scenario: int, text: str) -> bool:
        """Whether the scenario, numbered from 1, has every parameter of an expression."""
        return all(self.own_name(name) in self.roles[scenario - 1] for name in Expression(text).names)

    def allows(self, scenario: int, parameters: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which rows meet the scenario's conditions and make a history."""
        index, count = scenario - 1, len(parameters)
        values = self.values(index, parameters)
        held = [condition.holds(values) for condition in self._joint[index].conditions]
        return np.all([self._possible(index, values, count), *held], axis=0)

    def values(self, index: int, parameters: NDArray[np.float64]) -> Values:
        """Rows of ``parameters`` as columns by name, with the constants of the scenario of this index from 0."""
        names = [name for name in self.roles[index] if self.priors[name].constant]
        constants = self._joint[index].attempt(np.random.default_rng(0), len(parameters), names)[0]
        return constants | dict(zip(self.parameters, parameters.T, strict=True))

    def _possible(self, index: int, values: Values, count: int) -> NDArray[np.bool_]:
        """Which draws the scenario can simulate."""
        return np.ones(count, bool)

    def _pilot(self, index: int, count: int) -> tuple[Values, float]:
        return self._joint[index].pilot(np.random.Generator(np.random.PCG64(0)), count)

    def _rehearse(self, index: int) -> None:
        """Look for trouble in many draws now, so that no long run meets it."""
        self._pilot(index, PILOT_DRAWS)

    def _draw_blocks(self, keys: list[tuple[int, int]]) -> list[Draws]:
        """With ``draw_until``, only faults too rare to rehearse drop a draw, so one look at all blocks mostly does."""
        if self.draw_until and keys:
            blocks = [self._draw_block(*key, sifted=False) for key in keys]
            scenarios, parameters = map(np.concatenate, zip(*blocks, strict=True))
            if all(self.allows(number, parameters[scenarios == number]).all() for number in np.unique(scenarios)):
                return blocks
        return [self._draw_block(*key, sifted=True) for key in keys]

    def _draw_block(self, block: int, seed: int, *, sifted: bool) -> Draws:
        random = np.random.Generator(np.random.PCG64([seed, _PRIOR_STREAM, block]))
        kept: list[Draws] = []
        tries = BLOCK
        while sum(len(part.scenarios) for part in kept) < BLOCK:
            chosen = np.searchsorted(self.probabilities.cumsum()[:-1], random.random(tries), side="right")
            rows, table = [], []
            for index in np.unique(chosen):
                places = np.flatnonzero(chosen == index)
                values, held = self._draw_scenario(index, random, len(places), sifted)
                rows.append(places[held])
                table.append(np.full((len(held), len(self.parameters)), np.nan))
                for column, name in enumerate(self.parameters):
                    table[-1][:, column] = values.get(name, np.nan)
            order = np.argsort(np.concatenate(rows))
            kept.append(Draws(chosen[np.concatenate(rows)[order]].astype(np.int32) + 1, np.concatenate(table)[order]))
            tries = min(2 * tries, 1024 * BLOCK)
        return Draws(*(np.concatenate(column)[:BLOCK] for column in zip(*kept, strict=True)))

    def _draw_scenario(
        self, index: int, random: np.random.Generator, tries: int, sifted: bool
    ) -> tuple[Values, NDArray[np.intp]]:
        """The draws that count, and their positions. If ``sifted``, those that make no history do not."""
        joint = self._joint[index]
        values, held = (
            (joint.draw(random, tries), np.arange(tries)) if self.draw_until else joint.attempt(random, tries)
        )
        if not sifted:
            return values, held
        sound = self._possible(index, values, len(held))
        return {name: column[sound] for name, column in values.items()}, held[sound]

    def _names_used(self) -> list[tuple[str, str]]:
        """Each after the place where it is written."""
        return [(c.origin, name) for c in self.conditions for name in c.names or [""]]

    def _require_priors(self) -> None:
        for origin, name in self._names_used():
            if not name:
                raise InputError(f"{origin}: the condition names no parameter")
            if name not in self.priors:
                alike = [other for other in self.priors if other.casefold() == name.casefold()]
                hint = f"; names keep their case, and there is one for {alike[0]}" if alike else ""
                raise InputError(f"{origin}: unknown name {name!r}, which has no prior{hint}")


def parse_priors(priors: Mapping[str, Prior | str | float]) -> dict[str, Prior]:
    parsed = {}
    for name, source in priors.items():
        with located(f"the prior of {name}"):
            if not NAME.fullmatch(name):
                raise InputError("a name starts with a letter, and holds only letters, digits, _ and .")
            parsed[name] = Prior.parse(source)
    return parsed
