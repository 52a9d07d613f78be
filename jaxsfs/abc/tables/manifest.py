"""What a table records about its making, and whether a project still agrees with that."""

import math
import sys
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.project import Project

WEIGHTED, CLASSIC, IMPORTED = "length-weighted", "classic", "diyabc"

_CHUNK_CELLS = 1 << 28  # records by gene copies by loci: a few seconds on one core
_LARGEST_CHUNK = 4096
_MARKER_COST, _TREE_COST = 8, 4  # of a gene copy, against that of a SNP from counts of lineages
_CHANGES = {
    "scenarios": "the scenarios",
    "probabilities": "the scenarios' probabilities",
    "priors": "the priors",
    "conditions": "the conditions",
    "draw_until": "DRAW UNTIL",
    "mutation": "the mutation models",
    "markers": "the microsatellites or sequences",
    "loci": "the number of loci",
    "maf": "MAF",
    "mac": "MAC",
    "mrc": "MRC",
    "males_per_female": "the sex ratio",
    "checksum": "the data",
}


def new_manifest(
    project: Project, simulation: str, seed: int | None, observed: Mapping[str, float] | None = None
) -> dict[str, Any]:
    """``observed`` replaces the project's own statistics, and so sets the columns."""
    if observed is None and project.has_genotypes:
        observed = project.sources.observed
    dependence = project.sources.dependence if simulation == WEIGHTED else None
    return {
        **({"dependence": dependence.describe()} if dependence else {}),
        # Other markers than SNPs have DIYABC's model alone.
        "simulation": CLASSIC if simulation == WEIGHTED and not project.sources.design else simulation,
        "seed": seed,
        # A checkout that is only on the path has no metadata.
        "versions": {"jaxsfs": sys.modules["jaxsfs"].__version__} | {name: version(name) for name in ("jax", "numpy")},
        "chunk": _LARGEST_CHUNK if simulation == IMPORTED else chunk_size(project),
        "model": project.prior.describe(),
        "data": _describe_data(project),
        "parameters": list(project.prior.parameters),
        "statistics": list(observed or project.sources.names),
        "observed": observed and [value if math.isfinite(value) else None for value in observed.values()],
    }


def require_match(manifest: Mapping[str, Any], project: Project, run: PathLike) -> None:
    """Refuse a table made for another model or other data."""
    then, now = manifest["model"], project.prior.describe()
    if manifest["data"] and (data := _describe_data(project)):
        then, now = then | manifest["data"], now | data
    changed = [meaning for key, meaning in _CHANGES.items() if then.get(key) != now.get(key)]
    if (
        not changed
        and project.has_design
        and manifest["simulation"] != IMPORTED
        and not _same_columns(manifest, project)
    ):
        changed = ["the statistics"]
    if not changed and manifest["parameters"] != list(project.prior.parameters):
        changed = ["the order of the priors"]
    if changed:
        remedy = "Undo it, or simulate into another folder"
        if {"MAF", "MAC", "MRC"} & set(changed) and (design := project.sources.design) and design.filtered_upstream:
            remedy = f"The data show a filter ({design.filter_text}) that it lacks; simulate into another folder"
        raise InputError(
            f"the table in {run} no longer matches the project: there is a change in {' and '.join(changed)}. {remedy}"
        )


def chunk_size(project: Project) -> int:
    design, markers = project.sources.design, project.sources.markers
    snps = int(design.copies.sum()) * (1 if project.model.capacity.is_plain else _TREE_COST) if design else 0
    cells = snps + (_MARKER_COST * sum(int(locus.ploidy.sum()) for locus in markers.loci) if markers else 0)
    return min(2 ** max(int(math.log2(_CHUNK_CELLS / max(cells, 1))), 3), _LARGEST_CHUNK)


def _same_columns(manifest: Mapping[str, Any], project: Project) -> bool:
    """A user's function is known by its names, and by its values on the data."""
    sources = project.sources
    if manifest["statistics"] != sources.names or not (sources.extras and manifest["observed"] and sources.is_observed):
        return manifest["statistics"] == sources.names
    then, now = np.array(manifest["observed"], float), np.array(list(sources.observed.values()))
    return bool(np.isclose(then, now, rtol=1e-4, atol=1e-6)[np.isfinite(then)].all())


def _describe_data(project: Project) -> dict[str, Any] | None:
    if not project.has_design:
        return None
    sources = project.sources
    described: dict[str, Any] = {"samples": list(sources.labels)}
    if design := sources.design:
        described |= {"loci": len(design.kinds), "maf": design.maf, "mrc": design.mrc}
        described |= {"mac": design.mac} if design.mac > 1 else {}  # tables without it have no such filter
        described["males_per_female"] = design.males_per_female
        described["checksum"] = design.digest(*([sources.snps.counts] if sources.snps else []))
    if markers := sources.markers:
        described |= {"markers": markers.digest(), "males_per_female": markers.males_per_female}
    return described
