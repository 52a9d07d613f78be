"""The records and the observed statistics that an analysis can use."""

from collections.abc import Iterable
from copy import copy

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.analysis.observations import Columns
from jaxsfs.abc.analysis.requests import checked_targets
from jaxsfs.abc.project import Project, find_file
from jaxsfs.abc.tables.exchange import import_table
from jaxsfs.abc.tables.manifest import IMPORTED
from jaxsfs.abc.tables.store import Chunk, Store
from jaxsfs.abc.tables.table import Table, matching_table
from jaxsfs.forests import PARTS
from jaxsfs.forests.misfit import Misfit
from jaxsfs.io.diyabc.results import TABLE
from jaxsfs.io.text import some
from jaxsfs.models.scenarios.expressions import Expression
from jaxsfs.stats.sequences import BIASED_IN_DIYABC
from jaxsfs.stats.snps import DEFINED_DIFFERENTLY

FEWEST_RECORDS = 30  # of a scenario
MAX_STATISTICS = 20_000

_MOST_MISSING = 0.01  # a statistic missing from more of the records is dropped, and otherwise those records are


def table_for(project: Project, source: Table | PathLike) -> Table:
    """The given table or the run's. A run that has none takes over the project's ``reftableRF.bin``."""
    importable = project.folder is not None and find_file(project.folder, TABLE)
    if importable and not isinstance(source, Table) and Store.open(source) is None:
        return import_table(project, source)
    return matching_table(project, source)


class Evidence:
    """A table without its constant or missing statistics.

    Attributes
    ----------
    observed
        The data's statistics, or None if the project has no data.
    notes
        What was left out.
    flawed
        The records that were added to the table's, with flaws.
    """

    def __init__(self, project: Project, table: Table) -> None:
        self.project, self.table, self.notes = project, table, list(table.notes)
        names, values = table.statistic_names, table.statistics
        if len(table) < FEWEST_RECORDS:
            raise InputError(f"the table has {len(table)} records; simulate some thousands for each scenario")
        if len(names) > MAX_STATISTICS:
            raise InputError(f"{len(names):,} statistics are past the limit of {MAX_STATISTICS:,} for an analysis")
        self.observed = self._observed()
        self.notes += table.dependence.diagnostics(project.sources.dependence) if project.has_genotypes else []
        missing = ~np.isfinite(values)
        kept = np.ones(len(names), bool)
        reasons = {
            "missing in the data": [
                self.observed is not None and not np.isfinite(self.observed.get(n, np.nan)) for n in names
            ],
            "missing in many records": missing.mean(0) > _MOST_MISSING,
            "constant": ~(np.fmax.reduce(values) > np.fmin.reduce(values)),
        }
        if project.statistics is not None and table.manifest["simulation"] != IMPORTED:
            reasons["that DIYABC defines differently"] = [name.startswith(DEFINED_DIFFERENTLY) for name in names]
        if table.manifest["simulation"] == IMPORTED:
            reasons["that DIYABC simulates with a bias"] = [name.startswith(BIASED_IN_DIYABC) for name in names]
            if project.has_design and project.sources.summaries and not set(project.sources.names) <= set(names):
                self.notes.append(
                    "The imported table has no joint spectra or statistics of yours; simulate one for them."
                )
        for reason, mask in reasons.items():
            if dropped := [names[i] for i in np.flatnonzero(kept & mask)]:
                self.notes.append(f"Left out {len(dropped):,} statistics {reason}: {some(dropped)}.")
            kept &= ~np.array(mask)
        if not kept.any():
            raise InputError(f"no statistic is left to analyse. {' '.join(self.notes)}")
        whole = ~missing[:, kept].any(1)
        if not whole.all():
            self.notes.append(f"Left out {np.count_nonzero(~whole):,} records with missing statistics.")
        self.statistics = values if kept.all() and whole.all() else values[np.ix_(whole, kept)]
        self.scenarios, self.parameters = table.scenarios[whole], table.parameters[whole]
        self.flawed, self._kept = np.zeros(len(self.scenarios), bool), kept
        used = [names[i] for i in np.flatnonzero(kept)]
        outline, least = (project.sources.outline, project.sources.least_minor) if project.has_design else (None, None)
        described = project.prior.describe(), project.sample_names, least, table.dependence
        self.columns = Columns(names, used, outline, *described)
        self._present, self._misfits = frozenset(np.unique(self.scenarios).tolist()), dict[frozenset[int], Misfit]()

    def with_flawed(self, chunk: Chunk) -> "Evidence":
        """With these records spread among the table's, in runs of one for each fold, so that none changes its fold."""
        chunk, joined = chunk._replace(statistics=chunk.statistics[:, self._kept]), copy(self)
        usable = np.isfinite(chunk.statistics).all(1) & np.isin(chunk.scenarios, list(self._present))
        rows = np.flatnonzero(usable.reshape(-1, PARTS).all(1).repeat(PARTS))
        places = PARTS * (np.arange(len(rows)) // PARTS * len(self.scenarios) // max(len(rows), 1))
        joined.scenarios = np.insert(self.scenarios, places, chunk.scenarios[rows])
        joined.parameters = np.insert(self.parameters, places, chunk.parameters[rows], 0)
        joined.statistics = np.insert(self.statistics, places, chunk.statistics[rows], 0)
        joined.flawed, joined._misfits = np.insert(self.flawed, places, True), {}
        return joined

    def misfit(self, scenarios: Iterable[int] | None = None) -> Misfit:
        """Against the records of these scenarios, or of all."""
        wanted = self._present if scenarios is None else self._present.intersection(scenarios)
        if wanted not in self._misfits:
            self._misfits[wanted] = Misfit.fit(
                self.statistics_of(np.flatnonzero(np.isin(self.scenarios, list(wanted))))
            )
        return self._misfits[wanted]

    def statistics_of(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """The whole table is not copied."""
        return self.statistics if len(rows) == len(self.statistics) else self.statistics[rows]

    @property
    def data(self) -> dict[str, float]:
        if self.observed is None:
            raise InputError("the project has no observed data; train a chooser or an estimator, and call it on some")
        return self.observed

    def rows(self, scenarios: list[int]) -> NDArray[np.intp]:
        """The records of these scenarios, if they are enough to learn from."""
        rows = np.flatnonzero(np.isin(self.scenarios, scenarios))
        if len(rows) < FEWEST_RECORDS:
            raise InputError(
                f"scenario {' and '.join(map(str, scenarios))} has only {len(rows)} records; simulate more, or leave it"
                " out by naming the others in --groups"
            )
        return rows

    def target(self, scenario: int, text: str) -> NDArray[np.float64]:
        """The values of a parameter or an expression in the scenario's records."""
        model, rows = self.project.prior, self.scenarios == scenario
        checked_targets(model, scenario, [text])
        with located(f"target {text[:60]}"):
            columns, expression = model.values(scenario - 1, self.parameters[rows]), Expression(text)
            named = {name: columns[model.own_name(name)] for name in expression.names}
            values = np.broadcast_to(expression.evaluate(named), rows.sum())
            if not (np.abs(values) < 1e30).all():
                raise InputError("it is not finite in every record, as when it divides by a parameter that can be 0")
            if len(values) and not np.ptp(values):
                raise InputError("it is constant")
        return values

    def _observed(self) -> dict[str, float] | None:
        if self.project.statistics is not None:
            return dict(self.project.statistics)
        stored = self.table.observed
        return None if stored is None else dict(zip(self.table.statistic_names, stored.tolist(), strict=True))
