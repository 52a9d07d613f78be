"""The tables of a project file that each describe a group of microsatellites or sequences."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.data.markers import Loci, Markers
from jaxsfs.io.markers import Group, read_markers
from jaxsfs.io.toml_source import NUMBER, TERM, Schema, Source
from jaxsfs.models.mutation import Mutation, Quantity, Stepwise, Substitution

_QUANTITY: Schema = {"mean": (TERM, ())} | dict.fromkeys(("low", "high", "shape"), (NUMBER, ()))
_COMMON: Schema = {"file": ((str, list), (str,)), "loci": ((list, int), (str,)), "type": ((str,), ())}
_GIVEN, _BY_LOCUS = ((*TERM, dict), TERM), ((int, dict), (int,))
SORTS: Mapping[str, tuple[type, Schema, Schema]] = {  # the model, the keys of the loci, and those of the model
    "microsatellites": (
        Stepwise,
        {**_COMMON, "motif": _BY_LOCUS, "states": _BY_LOCUS},
        dict.fromkeys(("rate", "geometric", "indels"), _GIVEN),
    ),
    "sequences": (
        Substitution,
        {**_COMMON, "sites": ((int,), ())},
        dict.fromkeys(("rate", "kappa", "kappa2"), _GIVEN)
        | {"model": ((str,), ()), "invariant": (NUMBER, ()), "gamma_shape": (NUMBER, ())},
    ),
}


class GroupTable(NamedTuple):
    mutation: Mutation
    loci: dict[str, Any]
    place: str


def read_group_tables(source: Source) -> list[GroupTable]:
    """Microsatellites first."""
    groups = []
    for sort, (model, of_loci, of_model) in SORTS.items():
        for start, table in source.tables(sort):
            source.check(table, {**of_loci, **of_model}, ["rate", *({"motif"} & set(of_loci))], start)
            given = {key: table[key] for key in of_model if key in table}
            for key, value in given.items():
                if isinstance(value, dict):
                    source.check(value, _QUANTITY, ["high", "shape"], line := source.key(key, start))
                    with located(source.place(line)):
                        given[key] = Quantity(**{"mean": "", **value})
            loci = {key.replace("type", "kind"): table[key] for key in of_loci if key in table}
            with located(source.place(start)):
                groups.append(GroupTable(model(**given), loci, source.place(start)))
    return groups


def markers_of(groups: list[GroupTable], data: Mapping[str, Any], source: Source) -> Markers:
    """From their files; or, if ``data`` gives numbers of individuals, only a design."""
    blank, described = "individuals" in data, list[Any]()
    for _, loci, place in groups:
        with located(place):
            described.append(_design(loci) if blank else _files(loci, source))
    with located(str(source.path)):
        if blank:
            return Markers.of_design(data["individuals"], described, males_per_female=data.get("males_per_female", 1))
        return read_markers(
            described, **{key: data[key] for key in ("popmap", "samples", "males_per_female") if key in data}
        )


def _design(loci: dict[str, Any]) -> Loci:
    if "file" in loci or "loci" not in loci or not all(isinstance(value, int | str) for value in loci.values()):
        raise InputError("with individuals in [data], a group has no file, and its loci, motif and states are numbers")
    return Loci(**{key.replace("loci", "count"): value for key, value in loci.items()})


def _files(loci: dict[str, Any], source: Source) -> Group:
    if not loci.get("file") or "sites" in loci or isinstance(loci.get("loci"), int):
        raise InputError(
            "a group needs a file, and any loci by name; numbers of loci and sites go with individuals in [data]"
        )
    names = [loci["file"]] if isinstance(loci["file"], str) else loci["file"]
    return replace(Group(**loci), file=[source.path.parent / name for name in names])
