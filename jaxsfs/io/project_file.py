"""jaxsfs's own project file, in TOML."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.io.diyabc.header import read_header
from jaxsfs.io.selection import LocusChoice
from jaxsfs.io.text import fault, open_text
from jaxsfs.models.scenarios.expressions import Condition
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.models.scenarios.scenario import Scenario, event_lines

FORMAT = 1

_MAX_CHARACTERS = 5_000_000
_NUMBER, _TERM = (int, float), (int, float, str)
# For each key: its types, and those of its items if it is a list or a table.
_Schema = Mapping[str, tuple[tuple[type, ...], tuple[type, ...]]]
_TOP: _Schema = {
    "format": ((int,), ()),
    "data": ((dict,), (object,)),
    "scenario": ((list,), (dict,)),
    "priors": ((dict,), _TERM),
    "conditions": ((list, str), (str,)),
    "draw_until": ((bool,), ()),
    "header": ((str,), ()),
}
_DATA: _Schema = {
    "file": ((str,), ()),
    "popmap": ((str,), ()),
    "samples": ((list,), (str,)),
    "pools": ((dict,), (int,)),
    "contigs": ((dict,), (str,)),
    "loci": ((int, dict), (int,)),
    "maf": (_NUMBER, ()),
    "mrc": ((int,), ()),
    "males_per_female": (_NUMBER, ()),
}
_DESIGN: _Schema = {"statistics": ((str,), ()), "males_per_female": (_NUMBER, ())}
_INDIVIDUALS: _Schema = {**_DESIGN, "individuals": ((list, dict), (int,)), "loci": _DATA["loci"], "maf": _DATA["maf"]}
_POOLS: _Schema = {**_DESIGN, "pools": ((list, dict), (int,))} | dict.fromkeys(("loci", "depth", "mrc"), ((int,), ()))
_SCENARIO: _Schema = {
    "name": ((str,), ()),
    "weight": (_NUMBER, ()),
    "sizes": ((dict, list, str), _TERM),
    "events": ((str, list), (str,)),
}
_TYPE_NAMES = {int: "a whole number", float: "a number", str: "quoted text", list: "a list", dict: "a table"}


class ProjectFile(NamedTuple):
    """``data`` has the arguments of ``read_snps``; or those of a ``Design``, and perhaps a file of ``statistics``."""

    model: ScenarioModel
    data: dict[str, Any]


class _Source:
    """Finds the line of a value by its text, as the TOML library does not say."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.lines = path, [line.partition("#")[0] for line in text.split("\n")]

    def find(self, pattern: str, start: int = 1) -> int:
        matcher = re.compile(pattern).search
        return next((i for i in range(start, len(self.lines) + 1) if matcher(self.lines[i - 1])), start)

    def key(self, name: str, start: int = 1) -> int:
        return self.find(rf"""(?<![\w.])["']?{re.escape(name)}["']?\s*[=\].]""", start)

    def place(self, number: int) -> str:
        return f"{self.path}, line {number}"

    def check(self, table: Mapping[str, Any], schema: _Schema, required: list[str], start: int = 1) -> None:
        for name, value in table.items():
            if name not in schema:
                raise fault(self.path, self.key(name, start), f"unknown key {name!r}; expected {', '.join(schema)}")
            types, item_types = schema[name]
            if type(value) not in types:
                wanted = " or ".join(_TYPE_NAMES.get(kind, "true or false") for kind in types)
                raise fault(self.path, self.key(name, start), f"{name} must be {wanted}")
            items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
            for label, item in items:
                if not isinstance(item, item_types):
                    wanted = " or ".join(_TYPE_NAMES[kind] for kind in item_types)
                    hint = "; a name with a dot needs quotes, and top-level keys go above the first [table]"
                    line = self.key(label if isinstance(label, str) else name, start)
                    raise fault(self.path, line, f"each entry of {name} must be {wanted}" + hint * (name == "priors"))
        if missing := [name for name in required if not table.get(name)]:
            raise fault(self.path, start, f"{missing[0]} is missing")


def read_project_file(path: Path) -> ProjectFile:
    with open_text(path) as file:
        text = file.read(_MAX_CHARACTERS + 1)
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{path} is past the limit of {_MAX_CHARACTERS:,} characters for a project file")
    try:
        top = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a project file in TOML: {error}") from error
    source = _Source(path, text)
    if isinstance(top.get("format"), int) and top["format"] != FORMAT:
        raise fault(path, source.key("format"), f"this jaxsfs reads format {FORMAT}; a later one may read this file")
    source.check(top, _TOP, ["data", "header" if "header" in top else "scenario"])
    data = _data(dict(top["data"]), source)
    if "header" not in top:
        return ProjectFile(_model(top, source), data)
    if clash := set(top) - {"format", "data", "header"}:
        raise fault(path, source.key(min(clash)), f"the header gives the whole model, so leave out {min(clash)}")
    return ProjectFile(read_header(path.parent / top["header"]).model, data)


def _model(top: dict[str, Any], source: _Source) -> ScenarioModel:
    priors = {}
    for name, prior in top.get("priors", {}).items():
        with located(source.place(source.key(name, source.key("priors")))):
            priors[name] = Prior.parse(prior)
    conditions = []
    for condition in _lines(top.get("conditions", [])):
        with located(place := source.place(source.find(re.escape(condition), source.key("conditions")))):
            conditions.append(Condition.parse(condition, place))
    return ScenarioModel(
        _scenarios(top["scenario"], source), priors, conditions, draw_until=top.get("draw_until", True)
    )


def _lines(value: str | list[str]) -> list[str]:
    return event_lines(value) if isinstance(value, str) else value


def _scenarios(tables: list[dict[str, Any]], source: _Source) -> list[Scenario]:
    scenarios, start = [], 0
    for index, table in enumerate(tables, 1):
        start = source.find(r"\[\[\s*scenario\s*\]\]", start + 1)
        source.check(table, _SCENARIO, ["sizes", "events"], start)
        events, numbers = _lines(table["events"]), [source.key("sizes", start)]
        for event in events:
            since = numbers[-1] if len(numbers) > 1 else source.key("events", start)
            numbers.append(source.find(rf"(?<![\w.]){re.escape(event)}(?![\w.])", since))
        origins = [f"{source.place(number)} (scenario {index})" for number in numbers]
        scenarios.append(Scenario(**{**table, "events": events}, origins=origins))
    return scenarios


def _data(table: dict[str, Any], source: _Source) -> dict[str, Any]:
    if "file" not in table and {"individuals", "depth"} & set(table):
        schema, needed = (_POOLS, ["pools", "depth"]) if "depth" in table else (_INDIVIDUALS, ["individuals"])
        source.check(table, schema, [*needed, "loci"], source.key("data"))
        return table | {name: source.path.parent / table[name] for name in {"statistics"} & set(table)}
    source.check(table, _DATA, ["file"], source.key("data"))
    table["path"] = source.path.parent / table.pop("file")
    if "popmap" in table:
        table["popmap"] = source.path.parent / table["popmap"]
    if (loci := table.get("loci")) is not None:
        with located(place := source.place(source.key("loci", source.key("data")))):
            table["loci"] = LocusChoice(loci if isinstance(loci, dict) else {"A": loci}, None, place)
    return table
