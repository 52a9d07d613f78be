"""Scenarios, priors and conditions as a form. Its state is turned into the project file's text, and read as that."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import tomlkit

from jaxsfs._runtime.errors import InputError
from jaxsfs.models.scenarios.events import Migrate, words_of
from jaxsfs.models.scenarios.priors import LAWS, Prior
from jaxsfs.models.scenarios.scenario import Scenario
from jaxsfs.web.folder import ProjectPlace
from jaxsfs.web.numbers import COUNT, REAL, plain_number, typable

State = dict[str, Any]  # scenarios (name, sizes, events), priors by name (law, then four numbers), and conditions

_FIXED = "fixed"
_SHAPED = ("normal", "lognormal", "gamma")  # laws with two numbers after their bounds
_OPENING = re.compile(r"(events|conditions|sizes) =|\[")
_NUMERAL = re.compile(r"\d[\d.,'’_\s]*")
_TERM = re.compile(r"(?<![\w.*/])\d+\.\d+(?![\w.*/])")  # a decimal number that is no factor, nor part of a name
_FIRST_PRIORS = {
    "size": ["loguniform", "100", "100000"],
    "time": ["uniform", "10", "10000"],
    "rate": ["uniform", "0.05", "0.95"],
    "growth": ["uniform", "0", "0.001"],
    "migration": ["loguniform", "1e-5", "0.01"],
}


def form_state(project: ProjectPlace, labels: tuple[str, ...]) -> State | None:
    """None if the file says more than the form can. A project with no scenarios gets one to start from."""
    if (tables := project.tables) is None or "header" in tables:
        return None
    try:
        scenarios = [_scenario_state(**table) for table in tables.get("scenario", ())]
        priors = {name: _prior_state(Prior.parse(text)) for name, text in tables.get("priors", {}).items()}
        conditions = _text(tables.get("conditions", ""))
    except (TypeError, AttributeError, InputError):
        return None
    if not scenarios:
        return _starter(labels or ("A", "B"))
    return {"scenarios": scenarios, "priors": priors, "conditions": conditions}


def used_priors(state: State) -> dict[str, list[str]]:
    """The parameters of the scenarios that can be read, each with its prior or one to start from."""
    priors: dict[str, list[str]] = {}
    for scenario in _readable_scenarios(state):
        flows = {name for event in scenario.events if isinstance(event, Migrate) for name in event.terms["rate"].names}
        for role, term, _ in scenario.terms:
            for name in term.names:
                sort = role if term.is_sum else _role_by_name(name, role)
                first = _FIRST_PRIORS["migration" if name in flows else sort]
                priors.setdefault(name, state["priors"].get(name) or [*first, "", ""])
    return priors


def counted_parameters(scenarios: Iterable[Scenario]) -> set[str]:
    """Those that are surely in individuals or generations."""
    return {name for own in scenarios for name, role in own.parameters.items() if role in ("size", "time")}


def edited_text(project: ProjectPlace, state: State) -> str:
    """Priors that the file has are kept even if no scenario uses them now."""
    document: Any = tomlkit.parse(project.text)
    priors, scenarios = tomlkit.table(), tomlkit.aot()
    priors.update(document.unwrap().get("priors", {}))
    counts = counted_parameters(_readable_scenarios(state))
    for name, (law, *numbers) in used_priors(state).items():
        with _in_field(f"The prior of {name}", f"prior-{name}"):
            priors[name] = _prior_text(law, numbers, COUNT if name in counts else REAL)
    _require_clear_numbers(state["conditions"], "Conditions", "conditions")
    for number, own in enumerate(state["scenarios"], 1):
        table, sizes = tomlkit.table(), tomlkit.inline_table()
        with _in_field(f"Scenario {number}, populations", f"sizes-{number}"):
            sizes.update(_sizes(own["sizes"]))
        for key in ("sizes", "events"):
            _require_clear_numbers(own[key], f"Scenario {number}", f"{key}-{number}")
        table.update({"name": own["name"]} if own["name"] else {})
        table.update({"sizes": sizes, "events": _block(own["events"])})
        scenarios.append(table)
    for key in ("conditions", "priors", "scenario"):
        document.pop(key, None)
    document.update({"conditions": _block(state["conditions"])} if state["conditions"].strip() else {})
    document.update({"priors": priors, "scenario": scenarios})
    return tomlkit.dumps(document)


class FormError(InputError):
    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


def locate(text: str, line: int) -> tuple[str, str, int | None]:
    """A line of the edited text as the form has it: in words, as a field, and as a line of that field."""
    lines = text.split("\n")[:line]
    scenario = sum(each.strip() == "[[scenario]]" for each in lines)
    openings = [(i, match[1]) for i, each in enumerate(lines, 1) if (match := _OPENING.match(each))]
    start, key = openings[-1] if openings else (0, None)
    if key in ("events", "conditions"):
        words, field = (f"Scenario {scenario}", f"events-{scenario}") if key == "events" else ("Conditions", key)
        return (f"{words}, line {line - start}", field, line - start) if line > start else (words, field, None)
    if scenario:
        return f"Scenario {scenario}", f"sizes-{scenario}", None
    name = lines[-1].partition("=")[0].strip(' "') if start and lines[start - 1].startswith("[priors") else ""
    return (f"The prior of {name}", f"prior-{name}", None) if name else (f"The project file, line {line}", "", None)


@contextmanager
def _in_field(words: str, field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise FormError(f"{words}: {error}", field) from error


def _readable_scenarios(state: State) -> Iterator[Scenario]:
    for own in state["scenarios"]:
        with suppress(InputError):
            yield Scenario(_sizes(own["sizes"]), own["events"])


def _prior_text(law: str, typed: list[str], sort: str) -> str:
    if law == _FIXED:
        return plain_number(typed[0], sort)
    sorts = [sort, sort, *([sort, sort if law == "normal" else REAL] if law in _SHAPED else [])]
    return f"{law}({', '.join(map(plain_number, typed, sorts))})"


def _require_clear_numbers(text: str, words: str, field: str) -> None:
    """An expression refuses 20,000 by itself, but would take 20.000 for 20."""
    for number, line in enumerate(text.splitlines(), 1):
        with _in_field(f"{words}, line {number}", field):
            for term in _TERM.findall(" ".join(words_of(line.partition("#")[0]))):
                plain_number(term, COUNT)


def _block(text: str) -> Any:
    """Its lines follow the key's one for one. The library's own multi-line strings can add another."""
    lines = (tomlkit.string(line).as_string()[1:-1] for line in text.rstrip().splitlines())
    return tomlkit.value('"""\n' + "".join(f"{line}\n" for line in lines) + '"""')


def _text(value: Any) -> str:
    return value.strip("\n") if isinstance(value, str) else "\n".join(value)


def _sizes(text: str) -> dict[str, str]:
    sizes = {}
    for line in filter(str.strip, text.splitlines()):
        name, equals, size = (part.strip() for part in line.partition("="))
        if not (equals and name and size) or len(name.split()) > 1 or name in sizes:
            raise InputError(f"{line.strip()[:40]!r} should be a new name without blanks, then = and a size")
        sizes[name] = plain_number(size, COUNT) if _NUMERAL.fullmatch(size) else size
    return sizes


def _scenario_state(sizes: Any, events: Any, name: str = "") -> dict[str, str]:
    named = (
        sizes if isinstance(sizes, dict) else dict(enumerate(words_of(sizes) if isinstance(sizes, str) else sizes, 1))
    )
    return {
        "name": str(name),
        "sizes": "\n".join(f"{key} = {size}" for key, size in named.items()),
        "events": _text(events),
    }


def _prior_state(prior: Prior) -> list[str]:
    numbers = [typable(x, 12) for x in (prior.low, prior.high, prior.a, prior.b)]
    law = LAWS[prior.law]
    return [_FIXED if prior.constant else law, *numbers[:2], *(numbers[2:] if law in _SHAPED else ["", ""])]


def _role_by_name(name: str, role: str) -> str:
    """In a product the role says little, so go by the field's usual letters."""
    return {"N": "size", "t": "time", "T": "time"}.get(name[0], role)


def _starter(labels: tuple[str, ...]) -> State:
    """Each sample's population parted from the first in turn."""
    names = [re.sub(r"\W", "_", label) for label in labels]
    names = [name if name[:1].isalpha() and names.count(name) == 1 else f"pop{i}" for i, name in enumerate(names, 1)]
    merges = [f"t{i} merge {names[0]} {name}" for i, name in enumerate(names[1:], 1)]
    scenario = _scenario_state(
        {name: f"N_{name}" for name in names}, [*(f"0 sample {name}" for name in names), *merges]
    )
    return {"scenarios": [scenario], "priors": {}, "conditions": ""}
