"""A data set's statistics, in the columns that a method was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.project import Project, load_project, sources_of
from jaxsfs.data.markers import Markers
from jaxsfs.data.snps import Snps
from jaxsfs.io.diyabc.results import read_observed_rows
from jaxsfs.io.text import some

type Observation = Snps | Markers | Project | Mapping[str, float] | Sequence[float] | NDArray[np.floating]

_DESIGN_SLACK = 0.03


@dataclass(frozen=True)
class Columns:
    """The ``used`` ones among a table's statistics, the ``outline`` of its design if known, and its ``model``."""

    names: list[str]
    used: list[str]
    outline: list[float] | None
    model: dict[str, Any]

    def point(self, data: Observation) -> NDArray[np.float64]:
        """From genotypes or their project, statistics by name, or a row with all of the table's columns."""
        if isinstance(data, Snps | Markers | Project):
            sources = sources_of(data)
            self._require_like(sources.outline)
            data = sources.observed
        if not isinstance(data, Mapping):
            if np.shape(data) != (len(self.names),):
                raise InputError(
                    f"a data set needs the table's {len(self.names):,} statistics, not shape {np.shape(data)}"
                )
            data = dict(zip(self.names, data, strict=True))
        point = np.array([data.get(name, np.nan) for name in self.used], float)
        if lacking := [self.used[i] for i in np.flatnonzero(~(np.abs(point) < 1e30))]:
            raise InputError(f"the data set lacks statistics that the method was trained on: {some(lacking)}")
        return point

    def _require_like(self, theirs: list[float]) -> None:
        ours = self.outline
        if ours is not None and (len(ours) != len(theirs) or not np.allclose(theirs, ours, _DESIGN_SLACK, 0)):
            raise InputError(
                "the data set differs from the table's in its number of loci, filter, sex ratio, sample sizes or depths"
                f" by more than {_DESIGN_SLACK:.0%}, so it needs a table of its own"
            )


def read_observations(path: PathLike) -> list[Observation]:
    """The data of a project, or each row of a file like ``statobsRF.txt``."""
    path = Path(path)
    if path.is_dir() or path.suffix.lower() == ".toml" or path.name.lower().startswith("header"):
        project = load_project(path)
        return [project if project.statistics is None else project.statistics]
    return list(read_observed_rows(path))
