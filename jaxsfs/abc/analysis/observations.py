"""A data set's statistics, in the columns that a method was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.dependence import INDEPENDENT, Disequilibrium
from jaxsfs.abc.project import Project, load_project
from jaxsfs.abc.sources import Sources, sample_order
from jaxsfs.data.markers import Markers
from jaxsfs.data.snps import Snps
from jaxsfs.io.diyabc.results import read_observed_rows
from jaxsfs.io.text import some

type _Statistics = Mapping[str, float] | Sequence[float] | NDArray[np.floating]
type Observation = Snps | Markers | Project | _Statistics

_DESIGN_SLACK = 0.03


@dataclass(frozen=True)
class Columns:
    """The ``used`` ones among a table's statistics, and its ``model``.

    Its design, where known, gives an ``outline``, the names of its ``samples``, and the mean count of the rarer allele
    that its filter asks for. Methods stored in format 1 lack the last two, and those in format 2 the table's
    ``dependence``.
    """

    names: list[str]
    used: list[str]
    outline: list[float] | None
    model: dict[str, Any]
    samples: list[str] | None = None
    least_minor: float | None = None
    dependence: Disequilibrium = INDEPENDENT

    def point(self, data: Observation) -> NDArray[np.float64]:
        """From genotypes or their project, statistics by name, or a row with all of the table's columns."""
        given = self._in_order(data)
        named = self._observed(given) if isinstance(given, Sources) else given
        if not isinstance(named, Mapping):
            if np.shape(named) != (len(self.names),):
                raise InputError(
                    f"a data set needs the table's {len(self.names):,} statistics, not shape {np.shape(named)}"
                )
            named = dict(zip(self.names, named, strict=True))
        point = np.array([named.get(name, np.nan) for name in self.used], float)
        if lacking := [self.used[i] for i in np.flatnonzero(~(np.abs(point) < 1e30))]:
            raise InputError(f"the data set lacks statistics that the method was trained on: {some(lacking)}")
        return point

    def diagnostics(self, data: Observation) -> list[str]:
        """A warning if genotypes are inbred or linked unlike the table's records."""
        given = self._in_order(data)
        return self.dependence.diagnostics(given.dependence) if isinstance(given, Sources) else []

    def _in_order(self, data: Observation) -> Sources | _Statistics:
        """Genotypes with their samples in the table's order, or else statistics."""
        if isinstance(data, Project):
            project = data.for_samples(self.samples) if self.samples else data
            return project.sources if project.statistics is None else project.statistics
        if isinstance(data, Snps | Markers):
            order = sample_order(self.samples, Sources(data).labels) if self.samples else None
            return Sources(Sources(data).parts(order))
        return data

    def _observed(self, sources: Sources) -> dict[str, float]:
        ours, theirs = self.outline, sources.outline
        if ours and self.least_minor and sources.design:
            # A frequency and a count can be the same filter, so the count that each asks for is compared.
            ours, theirs = [ours[0], self.least_minor, *ours[3:]], [theirs[0], sources.least_minor or 0, *theirs[3:]]
        if ours is not None and (len(ours) != len(theirs) or not np.allclose(theirs, ours, _DESIGN_SLACK, 0)):
            raise InputError(
                "the data set differs from the table's in its number of loci, filter, sex ratio, sample sizes or depths"
                f" by more than {_DESIGN_SLACK:.0%}, so it needs a table of its own"
            )
        return sources.observed


def read_observations(path: PathLike) -> list[Observation]:
    """The data of a project, or each row of a file like ``statobsRF.txt``."""
    path = Path(path)
    if path.is_dir() or path.suffix.lower() == ".toml" or path.name.lower().startswith("header"):
        return [load_project(path)]
    return list(read_observed_rows(path))
