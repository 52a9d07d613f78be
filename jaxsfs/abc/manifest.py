"""What a table records about its making, and whether a project still agrees with that."""

import math
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.project import Project, observe
from jaxsfs.data.snps import Design
from jaxsfs.stats.snps import SnpStatistics

WEIGHTED, CLASSIC, IMPORTED = "length-weighted", "classic", "diyabc"

_CHUNK_CELLS = 1 << 28  # records by gene copies by loci: a few seconds on one core
_CHANGES = {
    "scenarios": "the scenarios",
    "probabilities": "the scenarios' probabilities",
    "priors": "the priors",
    "conditions": "the conditions",
    "draw_until": "DRAW UNTIL",
    "loci": "the number of loci",
    "maf": "MAF",
    "mrc": "MRC",
    "males_per_female": "the sex ratio",
    "checksum": "the data",
}


def new_manifest(
    project: Project, simulation: str, seed: int | None, observed: Mapping[str, float] | None = None
) -> dict[str, Any]:
    """``observed`` replaces the project's own statistics, and so sets the columns."""
    if observed is None and project.has_snps:
        observed = observe(project)
    cells = int(project.design.copies.sum()) if simulation != IMPORTED else 1
    return {
        "simulation": simulation,
        "seed": seed,
        "versions": {name: version(name) for name in ("jaxsfs", "jax", "numpy")},
        "chunk": 2 ** min(max(int(math.log2(_CHUNK_CELLS / cells)), 3), 12),
        "model": project.model.describe(),
        "data": _describe_data(project),
        "parameters": list(project.model.parameters),
        "statistics": list(observed or SnpStatistics(len(project.design.labels)).names),
        "observed": observed and [value if math.isfinite(value) else None for value in observed.values()],
    }


def require_match(manifest: Mapping[str, Any], project: Project, run: PathLike) -> None:
    """Refuse a table made for another model or other data."""
    then = {**manifest["model"], **(manifest["data"] or {})}
    now = {**project.model.describe(), **(_describe_data(project) or {})}
    changed = [meaning for key, meaning in _CHANGES.items() if key in then and key in now and then[key] != now[key]]
    if not changed and manifest["parameters"] != list(project.model.parameters):
        changed = ["the order of the priors"]
    if changed:
        raise InputError(
            f"the table in {run} no longer matches the project: there is a change in {' and '.join(changed)}."
            " Undo it, or simulate into another folder"
        )


def _describe_data(project: Project) -> dict[str, Any] | None:
    if not project.has_design:
        return None
    design: Design = project.design
    return {
        "samples": list(design.labels),
        "loci": len(design.kinds),
        "maf": design.maf,
        "mrc": design.mrc,
        "males_per_female": design.males_per_female,
        "checksum": design.digest(*([project.snps.counts] if project.has_snps else [])),
    }
