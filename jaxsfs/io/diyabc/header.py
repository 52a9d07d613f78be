"""DIYABC's header: the data file's name, the scenarios, their priors and the loci to use."""

import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.markers import Markers
from jaxsfs.data.snps import Snps, require_kind
from jaxsfs.io.diyabc.groups import group_lines, read_groups
from jaxsfs.io.diyabc.lines import COUNT, Lines
from jaxsfs.io.markers import Use, read_described
from jaxsfs.io.selection import LocusChoice
from jaxsfs.io.snps import read_snps
from jaxsfs.io.text import fault
from jaxsfs.models.scenarios.expressions import NAME, Condition
from jaxsfs.models.scenarios.model import MAX_SCENARIOS, ScenarioModel
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.models.scenarios.scenario import Scenario

NAMES = ("headerRF.txt", "header.txt")  # by preference

_SUMMARY = rf"{COUNT} parameters? and .*"
_SCENARIOS = rf"{COUNT} scenarios? ?:([\d ]*)"
_SCENARIO = rf"scenario {COUNT} ?(?:\[([^\]]*)\])? ?(?:\(.*\))?"
_PRIORS = rf"historical parameters priors ?\( ?{COUNT} ?(?:, ?{COUNT} ?)?\)"
_LOCI = rf"loci description ?\( ?{COUNT} ?\)"
_SNPS = rf"((?:{COUNT} ?< ?\w ?> ?)+)(?:\[P\] ?)?(?:G\d+)? ?(?:from (?P<start>\d{{1,9}}))?"


class Header(NamedTuple):
    """``data_origin`` is where the data file is named."""

    data_file: str
    data_origin: str
    model: ScenarioModel
    loci: LocusChoice | list[Use]

    def read_data(self, path: Path) -> Snps | Markers:
        return (
            read_snps(path, loci=self.loci) if isinstance(self.loci, LocusChoice) else read_described(path, self.loci)
        )


def read_header(path: Path) -> Header:
    """Read a header of DIYABC-RF or v2.1. Its statistics section and the counts that DIYABC ignores are ignored."""
    lines = Lines(path)
    opening = [
        line for line in lines.until(r"\S+ scenarios? ?:.*|scenario \d.*") if not re.fullmatch(_SUMMARY, line[1], re.I)
    ]
    if not opening or lines.next == len(lines.lines):
        cause = "a DIYABC header starts with the data file's name, and then has a line such as '2 scenarios: 5 6'"
        raise fault(path, 1, cause)
    scenarios = _read_scenarios(lines)
    priors, conditions, draw_until = _read_priors(lines)
    count_line, count = lines.take(_LOCI, "loci description (1)")
    read = read_groups if lines.peek(r".*\[[MS]\].*") else _read_snps
    loci, mutation = read(lines, count_line, count[1])
    build = partial(ScenarioModel, scenarios, priors, conditions, mutation=mutation)
    try:
        model = build(draw_until=draw_until or not conditions)
    except InputError:
        if draw_until or conditions:
            raise
        # Without conditions there is no DRAW UNTIL line to leave out, so draws that make no history are dropped.
        model = build(draw_until=False)
    number = opening[-1][0]
    return Header(lines.written[number].strip('"'), lines.place(number), model, loci)


def _read_scenarios(lines: Lines) -> list[Scenario]:
    count_line, counts = lines.take(_SCENARIOS, "2 scenarios: 5 6")
    titles, bodies = list[tuple[int, re.Match[str]]](), []
    while not titles or lines.peek(r"scenario\b.*"):
        titles.append(lines.take(_SCENARIO, "scenario 1 [0.5] (4)"))
        bodies.append(lines.until(r"scenario\b.*|historical\b.*|loci\b.*"))
        if len(titles) > MAX_SCENARIOS:
            raise fault(lines.path, titles[-1][0], f"the scenarios are past the limit of {MAX_SCENARIOS}")
        if int(titles[-1][1][1]) != len(titles) or not bodies[-1]:
            raise fault(lines.path, titles[-1][0], f"expected scenario {len(titles)}, then its sizes and events")
    weights = _probabilities(lines, titles)
    scenarios = []
    for index, (body, weight) in enumerate(zip(bodies, weights, strict=True), 1):
        origins = [f"{lines.place(number)} (scenario {index})" for number, _ in body]
        scenarios.append(Scenario(body[0][1], [text for _, text in body[1:]], weight=weight, origins=origins))
    lengths = counts[2].split()
    lines.require_count(count_line, counts[1], len(bodies), "scenarios")
    lines.require_count(count_line, min(len(lengths), len(bodies)), len(bodies), "scenario lengths")
    for index, (length, body) in enumerate(zip(lengths, bodies, strict=False), 1):
        lines.require_count(count_line, length[:9], len(body), f"lines in scenario {index}")
    return scenarios


def _probabilities(lines: Lines, titles: list[tuple[int, re.Match[str]]]) -> list[float]:
    """The last scenario takes what the others leave."""
    shares: list[float] = []
    for number, title in titles[:-1]:
        try:
            shares.append(float(title[2].replace(",", ".")) if title[2] else 1 / len(titles))
        except ValueError:
            shares.append(math.nan)
        if not (shares[-1] >= 0 and sum(shares) <= 1 + 1e-9):
            raise fault(lines.path, number, "scenarios' probabilities must be numbers from 0 up that add up to 1")
    if shares and sum(shares) > 1 - 1e-9 and re.search("[1-9]", titles[-1][1][2] or ""):
        raise fault(lines.path, titles[-1][0], "the scenarios before this one leave it no probability")
    return [*shares, max(0.0, 1 - sum(shares))]


def _read_priors(lines: Lines) -> tuple[dict[str, Prior], list[Condition], bool]:
    count_line, counts = lines.take(_PRIORS, "historical parameters priors (5,1)")
    priors, conditions, draw_until = dict[str, Prior](), [], False
    for number, text in lines.until(r"loci\b.*|group .*"):
        with lines.at(number):
            if text.upper() == "DRAW UNTIL":
                draw_until = True
            elif re.search("[<>=≤≥]", text):
                conditions.append(Condition.parse(text, lines.place(number)))
            elif not (match := re.fullmatch(r"(\S+) [NTA] (.+)", text, re.IGNORECASE)):
                raise InputError(f"{text[:60]!r} is neither a prior such as 't1 T UN[10,100,0,0]' nor a condition")
            elif match[1] in priors:
                raise InputError(f"{match[1]} has a prior already")
            else:
                priors[match[1]] = Prior.parse(match[2])
    lines.require_count(count_line, counts[1], len(priors), "priors")
    lines.require_count(count_line, counts[2] or 0, len(conditions), "conditions")
    return priors, conditions, draw_until


def _read_snps(lines: Lines, count_line: int, count: str) -> tuple[LocusChoice, list]:
    number, match = lines.take(_SNPS, "5000 <A> G1 from 1")
    if lines.peek(_SNPS):
        raise fault(
            lines.path, lines.number, "SNPs form one group; list all types on one line, as in '70 <A> 10 <X> G1'"
        )
    lines.require_count(count_line, count, 1, "groups of SNPs")
    wanted: dict[str, int] = {}
    with lines.at(number):
        for many, letter in re.findall(r"(\d+) ?< ?(\w)", match[1]):
            if require_kind(letter) in wanted:
                raise InputError(f"type {letter} is listed twice")
            wanted[letter.upper()] = int(many)
        return LocusChoice(wanted, int(match["start"] or 1), lines.place(number)), []


def plain_names(model: ScenarioModel) -> dict[str, str]:
    """New names for the parameters that abcranger would cut short: it stops at a dot or a non-ASCII letter."""
    renamed: dict[str, str] = {}
    for name in model.historical:
        if (plain := re.sub(r"\W", "_", name, flags=re.ASCII)) != name:
            while plain in model.priors or plain in renamed.values():
                plain += "_"
            renamed[name] = plain
    return renamed


def format_header(
    model: ScenarioModel, kinds: Sequence[str], markers: Markers | None, statistics: Sequence[str]
) -> str:
    """A header in the form that DIYABC and abcranger both read without mislabelling a column.

    It describes the ``markers`` if the model has mutation, and otherwise SNPs of these ``kinds``.
    """
    roles = {name: role for scenario in reversed(model.scenarios) for name, role in scenario.parameters.items()}
    priors = {name: prior for name, prior in model.historical.items() if name in roles}
    conditions = [str(condition) for condition in model.conditions if set(condition.names) <= set(roles)]
    lengths = " ".join(str(len(scenario.lines)) for scenario in model.scenarios)
    if negative := [name for name, prior in priors.items() if prior.low < 0]:
        raise InputError(f"abcranger would mislabel the columns, as the prior of {negative[0]} has a negative bound")
    lines = [f"{len(model.parameters)} parameters and {len(statistics)} summary statistics", ""]
    lines.append(f"{len(model.scenarios)} scenarios: {lengths}")
    for number, (scenario, share) in enumerate(zip(model.scenarios, model.probabilities, strict=True), 1):
        lines += [f"scenario {number} [{share:.10f}] ({len(scenario.parameters)})", *scenario.lines]
    lines += ["", f"historical parameters priors ({len(priors)},{len(conditions)})"]
    lines += [f"{name} {({'size': 'N', 'time': 'T'}).get(roles[name], 'A')} {prior}" for name, prior in priors.items()]
    lines += [*conditions, "DRAW UNTIL" if model.draw_until else ""] if conditions else []
    loci = " ".join(f"{kinds.count(kind)} <{kind}>" for kind in dict.fromkeys(kinds))
    renamed = plain_names(model)
    lines = [NAME.sub(lambda name: renamed.get(name[0], name[0]), line) for line in lines]
    lines += [
        "",
        *(group_lines(markers, model.mutation) if model.mutation else ["loci description (1)", f"{loci} G1 from 1"]),
    ]
    groups: dict[str, dict[str, list[str]]] = {}
    for name in statistics:
        family, *group, members = name.split("_", 2) if "_" in name else (name, "0")
        own = group[0] if model.mutation and group and group[0].isdecimal() else "1"
        groups.setdefault(own, {}).setdefault(family, []).append(members)
    lines += ["", f"group summary statistics ({len(statistics)})"]
    for own, families in groups.items():
        lines += [f"group G{own} ({sum(map(len, families.values()))})"]
        lines += [" ".join([family, *tuples]) for family, tuples in families.items()]
    columns = ["scenario", *(renamed.get(name, name) for name in model.parameters), *statistics]
    return "\n".join(["data.mss" if model.mutation else "data.snp", *lines, "", " ".join(columns), ""])
