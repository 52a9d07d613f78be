"""What is asked of an analysis, checked before anything is simulated or trained."""

import re
from collections.abc import Sequence

from jaxsfs._runtime.errors import InputError, located, require_count
from jaxsfs.models.scenarios.expressions import Expression
from jaxsfs.models.scenarios.joint_prior import JointPrior

type Groups = str | Sequence[Sequence[int]]

CHOICE_METHODS = ("learned", "classic", "rejection", "logistic")
ESTIMATE_METHODS = ("learned", "classic", "rejection", "ridge")
TREES = {"learned": 200, "classic": 500}
MAX_TREES = 5000


def checked_trees(method: str, methods: Sequence[str], trees: int | None) -> int:
    if method not in methods:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(methods)}")
    return TREES.get(method, 0) if trees is None else require_count("trees", trees, 10, MAX_TREES)


def checked_groups(model: JointPrior, groups: Groups | None) -> list[list[int]]:
    """By default each scenario is its own."""
    count = len(model.roles)
    if groups is None:
        return [[number] for number in range(1, count + 1)]
    if isinstance(groups, str):
        if not re.fullmatch(r" *\d{1,9} *([,;] *\d{1,9} *)*;? *", groups):
            raise InputError(f"groups are written as 1,2,3;4,5,6, not {groups[:60]!r}")
        groups = [list(map(int, group.split(","))) for group in groups.strip("; ").split(";")]
    checked = [[require_count("a scenario in a group", number, 1, count) for number in group] for group in groups]
    listed = [number for group in checked for number in group]
    if len(checked) < 2 or not all(checked) or len(set(listed)) < len(listed):
        raise InputError("give at least two groups, with each scenario in at most one")
    return checked


def checked_targets(model: JointPrior, scenario: int | None, targets: Sequence[str]) -> tuple[int, list[str]]:
    """By default all of the scenario's parameters that vary."""
    if scenario is None and len(model.roles) > 1:
        raise InputError(f"name the scenario to estimate under, from 1 to {len(model.roles)}")
    scenario = require_count("scenario", 1 if scenario is None else scenario, 1, len(model.roles))
    known = model.roles[scenario - 1]
    targets = [targets] if isinstance(targets, str) else targets
    for target in targets:
        with located(f"target {target[:60]}"):
            if unknown := [name for name in Expression(target).names if model.own_name(name) not in known]:
                raise InputError(f"scenario {scenario} has no parameter {unknown[0]}; it has {', '.join(known)}")
    return scenario, list(dict.fromkeys(targets or (name for name in model.parameters if name in known)))
