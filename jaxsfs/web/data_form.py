"""The form that says where a project's data are. It edits the project file's keys that it knows, and no others."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from jaxsfs._runtime.errors import InputError
from jaxsfs.web.fields import Field
from jaxsfs.web.folder import ProjectPlace

_TYPES = {"M": "Mitochondrial or chloroplast", "A": "Autosomal", "X": "X-linked", "Y": "Y-linked", "H": "Haploid"}
# A field's name is a table and its key.
SECTIONS = {
    "SNPs": (
        Field("data.file", "SNP file", "A VCF, or DIYABC's IndSeq or PoolSeq file.", kind="file"),
        Field("data.maf", "Least minor-allele frequency", "Such as 0.05. Empty for the file's own.", kind="real"),
        Field("data.mac", "Least minor-allele count", "Empty for what the data show.", kind="whole"),
        Field(
            "data.call_rate", "Least call rate", "The share of individuals called at a SNP, such as 0.8.", kind="real"
        ),
        Field("data.loci", "SNPs to use", "Empty for all. A few thousand are usually enough.", kind="whole"),
    ),
    "Microsatellites": (
        Field("microsatellites.file", "Microsatellite file", "Genepop, or DIYABC's .mss.", kind="file"),
        Field("microsatellites.motif", "Bases in a repeat", default="2", kind="whole"),
        Field(
            "microsatellites.rate",
            "Prior of the microsatellites' mutation rate",
            "Per locus and generation.",
            "loguniform(1e-4, 1e-3)",
            kind="prior",
        ),
    ),
    "Sequences": (
        Field("sequences.file", "Sequence file", "A FASTA alignment, or DIYABC's .mss.", kind="file"),
        Field("sequences.type", "Inheritance", default="M", kind="choice", choices=_TYPES),
        Field(
            "sequences.rate",
            "Prior of the sequences' mutation rate",
            "Per site and generation.",
            "loguniform(1e-8, 1e-6)",
            kind="prior",
        ),
    ),
    "Samples": (
        Field(
            "data.popmap",
            "Population map",
            "For VCF and FASTA: lines of an individual and its population.",
            kind="file",
        ),
        Field("data.males_per_female", "Males per female", "Empty for the file's own, or 1.", kind="real"),
        Field(
            "data.individuals",
            "With no data yet: individuals",
            "In each sample, such as 20, 20. Give SNPs to use too.",
            kind="wholes",
        ),
    ),
}
_FIELDS = [field for fields in SECTIONS.values() for field in fields]
# DIYABC's usual choices, which are written out so that they can be seen and changed.
_NEW_GROUPS = """\
[[microsatellites]]
rate = { mean = "", low = 1e-5, high = 0.01, shape = 2 }
geometric = "uniform(0.1, 0.3)"
[[sequences]]
model = "HKY"
kappa = "uniform(0.05, 20)"
invariant = 10
gamma_shape = 2
"""


def form_values(project: ProjectPlace) -> dict[str, str] | None:
    """None if the file says more than the form can."""
    if (tables := project.tables) is None or "header" in tables:
        return None
    values = {}
    for field in _FIELDS:
        name, key = field.name.split(".")
        own = tables.get(name, {}) if name == "data" else tables.get(name, [{}])
        own = own[0] if isinstance(own, list) and len(own) == 1 else own
        if not isinstance(own, dict) or (name != "data" and own and "file" not in own):
            return None
        value = own.get(key, field.default)
        value = value.get("mean", "") if key == "rate" and isinstance(value, dict) else value
        value = ", ".join(map(str, value)) if key == "individuals" and isinstance(value, list) else value
        if isinstance(value, dict | list):
            return None
        values[field.name] = (
            project.folder.name(project.path / str(value)) if field.kind == "file" and value else str(value)
        )
    return values


def edited_text(project: ProjectPlace, form: Mapping[str, str]) -> str:
    document: Any = tomlkit.parse(project.text)
    values = {field.name: field.value(form, project.folder) for field in _FIELDS}
    if not any(value for name, value in values.items() if name.endswith((".file", ".individuals"))):
        raise InputError("choose or upload at least one data file")
    tables = {"data": document.setdefault("data", tomlkit.table())}
    for name, usual in tomlkit.parse(_NEW_GROUPS).items():
        if values[f"{name}.file"]:
            tables[name] = document.setdefault(name, usual)[0]
        else:
            document.pop(name, None)
    for field in _FIELDS:
        (name, key), value = field.name.split("."), values[field.name]
        if (table := tables.get(name)) is None:
            continue
        if key == "rate" and isinstance(table.get(key), dict):
            table, key = table[key], "mean"
        if not value:
            table.pop(key, None)
        elif field.kind == "file":
            table[key] = Path(os.path.relpath(project.folder.path(value), project.path)).as_posix()
        else:
            table[key] = _typed(field, value)
    return tomlkit.dumps(document)


def _typed(field: Field, text: str) -> Any:
    if field.kind == "wholes":
        return [int(float(part)) for part in text.split(",")]
    if field.kind == "whole":
        return int(float(text))
    return float(text) if field.kind == "real" else text
