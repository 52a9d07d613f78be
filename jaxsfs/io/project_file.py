"""jaxsfs's own project file, in TOML."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jaxsfs._runtime.errors import located
from jaxsfs.data.markers import Markers
from jaxsfs.data.snps import Design, Snps
from jaxsfs.io.demes.scenarios import scenario_from_demes
from jaxsfs.io.diyabc.header import read_header
from jaxsfs.io.diyabc.results import read_observed
from jaxsfs.io.markers import read_described
from jaxsfs.io.project_groups import SORTS, GroupTable, markers_of, read_group_tables
from jaxsfs.io.selection import LocusChoice
from jaxsfs.io.snps import read_snps
from jaxsfs.io.text import fault
from jaxsfs.io.toml_source import NUMBER, TERM, Schema, Source
from jaxsfs.io.vcf.source import is_vcf
from jaxsfs.models.scenarios.expressions import Condition
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.models.scenarios.scenario import Scenario, event_lines

FORMAT = 1

_TEXT, _WHOLE, _LINES, _NAMES = ((str,), ()), ((int,), ()), ((list, str), (str,)), ((list,), (str,))
_TOP: Schema = {
    "format": _WHOLE,
    "data": ((dict,), (object,)),
    **dict.fromkeys(("scenario", *SORTS), ((list,), (dict,))),
    "priors": ((dict,), TERM),
    "conditions": _LINES,
    "draw_until": ((bool,), ()),
    "joint_sfs": _WHOLE,
    "header": _TEXT,
}
_SEXES: Schema = {"males_per_female": (NUMBER, ())}
_SAMPLES: Schema = {"popmap": _TEXT, "samples": _NAMES, **_SEXES}
_FILTER: Schema = {"loci": ((int, dict), (int,)), "maf": (NUMBER, ()), "mac": _WHOLE}
_SNPS: Schema = {
    "file": _TEXT,
    **_SAMPLES,
    **_FILTER,
    "mrc": _WHOLE,
    **dict.fromkeys(("call_rate", "sample_call_rate"), (NUMBER, ())),
    "detect_filter": ((bool,), ()),
    "pools": ((dict,), (int,)),
    "contigs": ((dict,), (str,)),
}
_INDIVIDUALS: Schema = {"statistics": _TEXT, "individuals": ((list, dict), (int,)), **_SEXES, **_FILTER}
_POOLS: Schema = {"statistics": _TEXT, "pools": ((list, dict), (int,)), **_SEXES} | dict.fromkeys(
    ("loci", "depth", "mrc"), _WHOLE
)
_ANY_SCENARIO: Schema = {"name": _TEXT, "weight": (NUMBER, ()), "conditions": _LINES}
_SCENARIO: Schema = {**_ANY_SCENARIO, "sizes": ((dict, list, str), TERM), "events": _LINES}
_DEMES: Schema = {**_ANY_SCENARIO, "demes": _TEXT, "fields": ((dict,), (*TERM, dict)), "samples": _NAMES}


class ProjectFile(NamedTuple):
    """``statistics`` are observed ones, for a design without genotypes."""

    model: ScenarioModel
    data: list[Snps | Design | Markers]
    statistics: dict[str, float] | None
    joint_sfs: int | None


def read_project_file(path: Path) -> ProjectFile:
    opened = OpenProject(path)
    model, (data, statistics) = opened.model(), opened.data()
    return ProjectFile(model, data, statistics, opened.source.top.get("joint_sfs"))


class OpenProject:
    """A project file whose model and data can each be read without the other. ``text`` stands in for the file's."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.source = source = Source(path, text)
        top = source.top
        if isinstance(top.get("format"), int) and top["format"] != FORMAT:
            raise fault(
                path, source.key("format"), f"this jaxsfs reads format {FORMAT}; a later one may read this file"
            )
        source.check(top, _TOP, ["data"] * (not SORTS.keys() & top))
        if "header" in top and (clash := set(top) - {"format", "data", "header", "joint_sfs"}):
            raise fault(path, source.key(min(clash)), f"the header gives the whole model, so leave out {min(clash)}")
        self.header = read_header(path.parent / top["header"]) if "header" in top else None
        self.groups = read_group_tables(source)
        self._table = _data_table(
            source, markers=bool(self.groups), described=bool(self.header and self.header.model.mutation)
        )

    def model(self) -> ScenarioModel:
        if self.header:
            return self.header.model
        self.source.check(self.source.top, _TOP, ["scenario"])
        return _model(self.source, self.groups)

    def data(self) -> tuple[list[Any], dict[str, float] | None]:
        table, groups = dict(self._table), self.groups
        statistics = read_observed(table.pop("statistics")) if "statistics" in table else None
        if self.header and not isinstance(self.header.loci, LocusChoice):
            return [read_described(table["file"], self.header.loci, table.get("males_per_female"))], statistics
        markers = [markers_of(groups, table, self.source)] if groups else []
        return [*_snps(table, self.source, alone=not groups), *markers], statistics


def _model(source: Source, groups: list[GroupTable]) -> ScenarioModel:
    priors, line = {}, source.key("priors")
    for name, prior in source.top.get("priors", {}).items():
        with located(source.place(line := source.key(name, line))):
            priors[name] = Prior.parse(prior)
    return ScenarioModel(
        list(_scenarios(source)),
        priors,
        _conditions(source.top, source, 1),
        mutation=[group.mutation for group in groups],
        draw_until=source.top.get("draw_until", True),
    )


def _conditions(table: Mapping[str, Any], source: Source, start: int) -> list[Any]:
    conditions = []
    for condition in _lines(table.get("conditions", [])):
        with located(place := source.place(source.find(re.escape(condition), source.key("conditions", start)))):
            conditions.append(Condition.parse(condition, place))
    return conditions


def _lines(value: str | list[str]) -> list[str]:
    return event_lines(value) if isinstance(value, str) else value


def _scenarios(source: Source) -> Iterator[Scenario]:
    for index, (start, table) in enumerate(source.tables("scenario"), 1):
        source.check(table, *((_DEMES, ["demes"]) if "demes" in table else (_SCENARIO, ["sizes", "events"])), start)
        table = table | {"conditions": _conditions(table, source, start)}
        if "demes" in table:
            with located(f"{source.place(start)} (scenario {index})"):
                fields = dict(_flattened(table.pop("fields", {})))
                scenario = scenario_from_demes(source.path.parent / table.pop("demes"), fields, **table)
            yield scenario
            continue
        events, numbers = _lines(table["events"]), [source.key("sizes", start)]
        for event in events:
            since = numbers[-1] if len(numbers) > 1 else source.key("events", start)
            numbers.append(source.find(rf"(?<![\w.]){re.escape(event)}(?![\w.])", since))
        origins = [f"{source.place(number)} (scenario {index})" for number in numbers]
        yield Scenario(**{**table, "events": events}, origins=origins)


def _flattened(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML nests a key with dots unless it is quoted."""
    waiting = deque(table.items())
    while waiting:
        key, value = waiting.popleft()
        if isinstance(value, dict):
            waiting.extendleft((f"{key}.{rest}", end) for rest, end in reversed(value.items()))
        else:
            yield key, value


def _data_table(source: Source, *, markers: bool, described: bool) -> dict[str, Any]:
    """Checked, and with its paths. There may be groups of ``markers``, or such as are ``described`` by a header."""
    table = source.top.get("data", {})
    if described:
        schema, needed = {"file": _TEXT, **_SEXES}, ["file"]
    elif "file" not in table and "depth" in table:
        schema, needed = dict(_POOLS), ["pools", "depth", "loci"]
    elif "file" not in table and "individuals" in table:
        schema, needed = dict(_INDIVIDUALS), ["individuals"] + ["loci"] * (not markers)
    else:
        schema, needed = (dict(_SAMPLES), []) if markers and "file" not in table else (dict(_SNPS), ["file"])
    source.check(table, schema, needed, source.key("data"))
    return table | {key: source.path.parent / table[key] for key in {"file", "popmap", "statistics"} & set(table)}


def _snps(table: dict[str, Any], source: Source, *, alone: bool) -> list[Snps | Design]:
    table = dict(table)
    if "file" not in table:
        with located(str(source.path)):
            if "depth" in table:
                return [Design.of_pools(table.pop("pools"), **table)]
            return [Design.of_individuals(**table)] if "loci" in table else []
    if (loci := table.get("loci")) is not None:
        with located(place := source.place(source.key("loci", source.key("data")))):
            table["loci"] = LocusChoice(loci if isinstance(loci, dict) else {"A": loci}, None, place)
    if not alone and not is_vcf(table["file"]):
        table.pop("popmap", None)  # it is for the other markers
    return [read_snps(table.pop("file"), **table)]
