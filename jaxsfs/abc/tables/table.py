"""The reference table, in memory or in a run's folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.dependence import Disequilibrium
from jaxsfs.abc.project import Project, ProjectLike, load_project
from jaxsfs.abc.tables.manifest import require_match
from jaxsfs.abc.tables.store import Chunk, Store

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False)
class Table:
    """Simulated records. Stored arrays are read when first used.

    Attributes
    ----------
    manifest
        The model, the data's checksum, the seed and the columns, as in ``table.json``.
    notes
        What the call that gave this table has to tell.
    """

    manifest: Mapping[str, Any] = field(repr=False)
    records: int
    source: Store | Sequence[Chunk] = field(repr=False)
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return self.records

    @property
    def parameter_names(self) -> list[str]:
        return self.manifest["parameters"]

    @property
    def statistic_names(self) -> list[str]:
        return self.manifest["statistics"]

    @property
    def observed(self) -> NDArray[np.float64] | None:
        """The data's statistics, by the definitions that this table's records follow."""
        return None if self.manifest["observed"] is None else np.array(self.manifest["observed"], float)

    @property
    def dependence(self) -> Disequilibrium:
        """The inbreeding and linkage that its records copy from the data."""
        return Disequilibrium.of_table(self.manifest)

    @property
    def scenarios(self) -> NDArray[np.int32]:
        """Each record's scenario, from 1."""
        return self._whole.scenarios

    @property
    def parameters(self) -> NDArray[np.float64]:
        """Of shape (records, parameters), and NaN where the record's scenario has no such parameter."""
        return self._whole.parameters

    @property
    def statistics(self) -> NDArray[np.float32]:
        """Of shape (records, statistics)."""
        return self._whole.statistics

    def chunks(self) -> Iterator[Chunk]:
        """The records in order, a few at a time."""
        left = self.records
        for chunk in self.source.chunks(left) if isinstance(self.source, Store) else self.source:
            if left > 0:
                yield Chunk(chunk.scenarios[:left], chunk.parameters[:left], chunk.statistics[:left])
            left -= len(chunk.scenarios)

    def head(self, records: int) -> "Table":
        """The first so many records."""
        return replace(self, records=require_count("records", records, 1, self.records))

    def to_frame(self) -> "pandas.DataFrame":
        """One row for each record. Needs pandas."""
        import pandas

        return pandas.concat(
            [
                pandas.DataFrame({"scenario": self.scenarios}),
                pandas.DataFrame(self.parameters, columns=self.parameter_names),
                pandas.DataFrame(self.statistics, columns=self.statistic_names),
            ],
            axis=1,
        )

    @cached_property
    def _whole(self) -> Chunk:
        whole = Chunk(
            np.empty(self.records, np.int32),
            np.empty((self.records, len(self.parameter_names))),
            np.empty((self.records, len(self.statistic_names)), np.float32),
        )
        start = 0
        for chunk in self.chunks():
            rows = slice(start, start := start + len(chunk.scenarios))
            whole.scenarios[rows], whole.parameters[rows], whole.statistics[rows] = chunk
        return whole


def matching_table(project: Project, source: Table | PathLike) -> Table:
    """The given table or the run's, unless it was made for another project."""
    if not isinstance(source, Table):
        return open_table(source, project)
    require_match(source.manifest, project, "memory")
    return source


def open_table(run: PathLike, project: ProjectLike | None = None) -> Table:
    """The table in a run's folder. If a ``project`` is given, a table that does not match it is refused."""
    store = Store.open(run)
    if store is None:
        raise InputError(f"{run} holds no reference table; make one with 'abc simulate' or 'abc import'")
    if project is not None:
        require_match(store.manifest, load_project(project), run)
    return Table(store.manifest, store.records(), store, store.gap_notes())
