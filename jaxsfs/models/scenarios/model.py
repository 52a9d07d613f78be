"""Rival scenarios with their priors: all that is assumed before the data are seen."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError, located, require_count
from jaxsfs.models.mutation import Mutation, group_priors, standard_name
from jaxsfs.models.scenarios.conditioned import LEAST_ACCEPTANCE, Values
from jaxsfs.models.scenarios.expressions import Condition
from jaxsfs.models.scenarios.joint_prior import BLOCK, PILOT_DRAWS, Draws, JointPrior, parse_priors
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.models.scenarios.scenario import Scenario
from jaxsfs.models.scenarios.schedule import Fault, find_faults, schedule
from jaxsfs.models.scenarios.steps import Capacity, Steps, capacity, no_steps

MAX_SCENARIOS = 500

_FEW_INDIVIDUALS = 10


class ScenarioModel(JointPrior):
    """Scenarios, priors and conditions, checked against each other as the model is made.

    Parameters
    ----------
    priors
        For each name a ``Prior``, its text, or a number.
    conditions
        Such as ``"t1 < t2"``.
    mutation
        A ``Stepwise`` or ``Substitution`` model for each group of microsatellites or sequences.
    draw_until
        Redraw parameters until the conditions hold, so that scenarios keep their weights. If false the scenario is
        redrawn too, as it is when its events come in an impossible order.

    Attributes
    ----------
    parameters
        The names that vary and that some scenario uses, in the order of ``priors``, and then the groups' means.
    roles
        For each scenario, the names that it uses, constants too, each with its role.
    """

    def __init__(
        self,
        scenarios: Scenario | Sequence[Scenario],
        priors: Mapping[str, Prior | str | float] | None = None,
        conditions: Sequence[Condition | str] = (),
        *,
        mutation: Mutation | Sequence[Mutation] = (),
        draw_until: bool = True,
    ) -> None:
        self.scenarios = (scenarios,) if isinstance(scenarios, Scenario) else tuple(scenarios)
        require_count("the number of scenarios", len(self.scenarios), 1, MAX_SCENARIOS)
        self.mutation = tuple(mutation) if isinstance(mutation, Sequence) else (mutation,)
        self.historical = parse_priors(priors or {})
        means = group_priors(self.mutation)
        if clash := [name for name in self.historical if standard_name(name) in means]:
            raise InputError(f"{clash[0]} is a mean of its group of loci, so its prior goes in that group's model")
        super().__init__(
            [scenario.parameters | dict.fromkeys(means, "factor") for scenario in self.scenarios],
            self.historical | means,
            conditions,
            weights=[scenario.weight for scenario in self.scenarios],
            own_conditions=[scenario.conditions for scenario in self.scenarios],
            draw_until=draw_until,
        )

    def describe(self) -> dict[str, Any]:
        own = {
            "scenarios": [scenario.lines for scenario in self.scenarios],
            "priors": {name: str(prior) for name, prior in self.historical.items()},
        }
        return super().describe() | own | ({"mutation": list(map(str, self.mutation))} if self.mutation else {})

    @property
    def condition_lines(self) -> list[str]:
        own = (f"{c} in scenario {i}" for i, scenario in enumerate(self.scenarios, 1) for c in scenario.conditions)
        return [*super().condition_lines, *own]

    def with_scenarios(self, scenarios: Sequence[Scenario]) -> "ScenarioModel":
        settings: dict[str, Any] = {"mutation": self.mutation, "draw_until": self.draw_until}
        return ScenarioModel(scenarios, self.historical, self.conditions, **settings)

    def for_samples(self, labels: Sequence[str]) -> "ScenarioModel":
        """With each scenario's sample events in the data's order."""
        matched = tuple(scenario.for_samples(labels) for scenario in self.scenarios)
        return self if matched == self.scenarios else self.with_scenarios(matched)

    def at(self, scenario: int, values: Mapping[str, float]) -> Draws:
        """One record with given values, which need not lie within the priors."""
        scenario = require_count("scenario", scenario, 1, len(self.scenarios))
        values = {self.own_name(name): value for name, value in values.items()}
        needed = [name for name in self.roles[scenario - 1] if name in self.parameters]
        if missing := [name for name in needed if name not in values]:
            raise InputError(f"scenario {scenario} needs values for {', '.join(missing)}")
        if unknown := [name for name in values if name not in self.parameters]:
            raise InputError(
                f"{unknown[0]} is not a parameter that varies; scenario {scenario} has {', '.join(needed)}"
            )
        row = [values[name] if name in needed else np.nan for name in self.parameters]
        return self.given([scenario], [row])

    def given(self, scenarios: ArrayLike, parameters: ArrayLike) -> Draws:
        """Records with these rows of parameters. One scenario may stand for all."""
        rows = np.atleast_2d(np.asarray(parameters, float))
        if rows.shape[1:] != (len(self.parameters),) or not len(rows) or np.size(scenarios) not in (1, len(rows)):
            raise InputError(f"each record needs a scenario, and a value for each of {', '.join(self.parameters)}")
        if not np.isin(scenarios, np.arange(len(self.scenarios)) + 1).all():
            raise InputError(f"scenarios are numbered from 1 to {len(self.scenarios)}")
        return Draws(np.broadcast_to(np.ravel(scenarios), len(rows)).astype(np.int32), rows)

    @cached_property
    def capacity(self) -> Capacity:
        """The most that any draw can need."""
        return Capacity(*map(max, zip(*map(capacity, self.scenarios), strict=True)))

    @cached_property
    def typical(self) -> NDArray[np.float64]:
        """For each scenario, a row of parameters that meets its conditions and lies near the middle of its priors."""
        rows = np.full((len(self.scenarios), len(self.parameters)), np.nan)
        for index, row in enumerate(rows):
            values = self._pilot(index, BLOCK)[0]
            own = [column for column, name in enumerate(self.parameters) if name in values]
            drawn = np.array([values[self.parameters[column]] for column in own]).reshape(len(own), BLOCK)
            distances = np.abs(drawn.argsort(1).argsort(1) - BLOCK / 2).sum(0)
            sound = self._possible(index, values, BLOCK)
            row[own] = drawn[:, np.where(sound, distances, np.inf).argmin()]
        return rows

    @property
    def has_plain_scenarios(self) -> bool:
        """Whether any has no migration or growth."""
        return any(capacity(scenario).is_plain for scenario in self.scenarios)

    def require(self, draws: Draws, sound: Any, complaint: str) -> None:
        """Refuse the first record that is not ``sound``, with its values in place of the complaint's braces."""
        if not sound[: len(draws.scenarios)].all():
            values = zip(self.parameters, draws.parameters[sound.argmin()], strict=True)
            point = ", ".join(f"{name} = {value:g}" for name, value in values if np.isfinite(value))
            raise InputError(f"scenario {draws.scenarios[sound.argmin()]} {complaint.format(point or 'its values')}")

    def steps(self, draws: Draws) -> Steps:
        """What a simulator needs of these records."""
        joined = no_steps(len(draws.scenarios), self.capacity)
        for index in np.unique(draws.scenarios - 1):
            rows = np.flatnonzero(draws.scenarios == index + 1)
            values = self.values(index, draws.parameters[rows])
            self._refuse(index, schedule(self.scenarios[index], values, joined, rows), values)
        return joined

    def group_means(self, parameters: NDArray[np.float64]) -> Values:
        """The means of the groups of loci in these rows, constants too."""
        columns = dict(zip(self.parameters, parameters.T, strict=True))
        priors = group_priors(self.mutation).items()
        return {name: columns.get(name, np.full(len(parameters), prior.low)) for name, prior in priors}

    def _possible(self, index: int, values: Values, count: int) -> NDArray[np.bool_]:
        return _sound(find_faults(self.scenarios[index], values, count), count)

    def _names_used(self) -> list[tuple[str, str]]:
        wanted = super()._names_used()
        for number, scenario in enumerate(self.scenarios, 1):
            wanted += [(_place(number, origin), name) for _, term, origin in scenario.terms for name in term.names]
            if foreign := [c for c in scenario.conditions if not c.names or set(c.names) - set(self.roles[number - 1])]:
                raise InputError(f"{_place(number, foreign[0].origin)}: {foreign[0]} is not about its parameters")
        return wanted

    def _rehearse(self, index: int) -> None:
        scenario = self.scenarios[index]
        with located(_place(index + 1, scenario.origins[0])):
            values, chance = self._pilot(index, PILOT_DRAWS)
            self._require_real_units(scenario, values)
        faults = find_faults(scenario, values, PILOT_DRAWS)
        share = _sound(faults, PILOT_DRAWS).mean()
        if self.draw_until or not share:
            self._refuse(index, faults, values)
        if not self.draw_until and chance * share < LEAST_ACCEPTANCE:
            raise InputError(
                f"{_place(index + 1, scenario.origins[0])}: its conditions hold in under one draw in a million,"
                " so it would hardly be simulated; turn on DRAW UNTIL, or change the priors' bounds"
            )

    def _require_real_units(self, scenario: Scenario, values: Values) -> None:
        """Refuse sizes and times relative to a reference size, where rounding or a mutation rate would misread them."""
        if self.mutation and scenario.scale != 1:
            raise InputError(
                "its sizes and times are in scaled units, but mutation rates are per generation; write them in"
                " individuals and generations"
            )
        if any(
            np.median(term.evaluate(values)) >= _FEW_INDIVIDUALS for role, term, _ in scenario.terms if role == "size"
        ):
            return
        for role, term, _ in scenario.terms:
            bounds = [bound for name in term.names for bound in (self.priors[name].low, self.priors[name].high)]
            if role == "time" and np.any(np.append(term.evaluate(values), bounds) % 1):
                raise InputError(
                    f"its sizes are all below {_FEW_INDIVIDUALS} and the time {term} is not whole, as in scaled units;"
                    " write sizes in individuals and times in generations, since both are rounded"
                )

    def _refuse(self, index: int, faults: list[Fault], values: Values) -> None:
        if not faults:
            return
        draws, origin, cause = faults[0]
        if not draws.all():
            names = self.scenarios[index].parameters
            example = ", ".join(f"{name} = {values[name][draws.argmax()]:g}" for name in names)
            cause += f" in some draws, such as {example}; add a condition or change the priors"
        raise InputError(f"{_place(index + 1, origin)}: {cause}")


def _place(number: int, origin: str) -> str:
    return origin if f"scenario {number}" in origin else f"scenario {number}, {origin}"


def _sound(faults: list[Fault], count: int) -> NDArray[np.bool_]:
    return ~np.any([np.zeros(count, bool), *(fault.draws for fault in faults)], axis=0)
