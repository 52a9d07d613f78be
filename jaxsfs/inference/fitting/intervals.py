"""Profile-likelihood intervals, and what to say where the data or the bounds leave them open."""

from typing import NamedTuple

import numpy as np

from jaxsfs.inference.fitting.objective import Ends, Objective, Quantity
from jaxsfs.inference.fitting.space import Space
from jaxsfs.models.families import Values
from jaxsfs.models.kinds import Kind


class Interval(NamedTuple):
    """``reached`` says of each end whether the search's bounds stopped it before the likelihood had dropped."""

    ends: tuple[float, float]
    reached: tuple[bool, bool]

    def is_open(self, kind: Kind) -> bool:
        """Whether the data fail to bound the parameter. Growth 0, say, is a model like any other."""
        return self.reached[1] or (self.reached[0] and not self.ends[0] == kind.bounds[0] == 0)

    def describe_open(self, name: str, chosen: bool) -> str:
        """Say in words what an open interval does tell."""
        if chosen:
            return f"The data do not identify {name} within its bounds: its interval reaches one of them."
        if all(self.reached):
            return f"The data do not identify {name}: every value fits about as well, so its estimate means little."
        side, end = ("lower", self.ends[0]) if self.reached[1] else ("upper", self.ends[1])
        return f"The data do not identify {name}: they only give it the {side} limit {end:.3g}."


def intervals_of(space: Space, ends: Ends) -> dict[str, Interval]:
    return {name: _interval(space, ends, name) for name, side in ends if side}


def _interval(space: Space, ends: Ends, name: str) -> Interval:
    axis, values, reached = space.axes[name], [], []
    for side, pick in enumerate((min, max)):
        end = ends[name, side]
        # The way to another parameter's end may have led further.
        value = pick(space.values(other.point)[name] for other in ends.values())
        reached.append(bool(end.open or value == space.bounds[axis, side]))
        natural = reached[-1] and not space.chosen[axis]
        values.append(space.parameters[axis].kind.natural[side] if natural else value)
    return Interval((values[0], values[1]), (reached[0], reached[1]))


def range_of(objective: Objective, quantity: Quantity) -> tuple[float, float]:
    """The 95% interval of any smooth function of the parameters; 0 or infinite at an open end."""
    middle = quantity(objective.space.values(objective.peak))
    unit, ends = abs(middle) * 1e-3 or 1.0, []
    for sign in (-1, 1):

        def score(values: Values, sign: int = sign) -> float:
            return sign * float(np.arcsinh(quantity(values) / unit))

        end = objective.end(score)
        value = quantity(objective.space.values(end.point))
        ends.append(value if not end.open else sign * np.inf if sign * value > 0 else 0.0)
    return ends[0], ends[1]
