"""Making and growing a reference table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.cluster import current_cluster
from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs._runtime.shards import Shard
from jaxsfs._runtime.workers import progress_bar
from jaxsfs.abc.dependence import INDEPENDENT, Disequilibrium
from jaxsfs.abc.project import Project, ProjectLike, load_project
from jaxsfs.abc.tables.manifest import CLASSIC, IMPORTED, WEIGHTED, chunk_size, new_manifest, require_match
from jaxsfs.abc.tables.store import MAX_RECORDS, WHOLE, Chunk, Store
from jaxsfs.abc.tables.table import Table
from jaxsfs.models.scenarios.model import Draws
from jaxsfs.models.scenarios.steps import Steps
from jaxsfs.models.scenarios.weak_migration import with_weak_migration

if TYPE_CHECKING:
    from jaxsfs.abc.records import RecordMaker

_SCHEDULED_CELLS = (
    1 << 22
)  # of the steps that are held at once; each scenario costs as much for few records as for many
_Job = tuple[int, int, Draws, Steps]  # a span's first record, the batch's first, and the batch


def simulate(
    project: ProjectLike,
    records: int,
    out: PathLike | None = None,
    *,
    classic: bool | None = None,
    seed: int | None = None,
    shard: str | tuple[int, int] | None = None,
    progress: bool = True,
) -> Table:
    """Simulate a reference table, or grow the one in the folder ``out`` to so many ``records``.

    Parameters
    ----------
    out
        The run's folder. Without one the table is only in memory.
    classic
        DIYABC's one mutation on each genealogy, in place of SNPs that fall on genealogies by their length; and
        no copy of the data's inbreeding or linkage.
    seed
        This and ``classic`` default to those of the stored table, or else to 0 and False.
    shard
        Such as ``"3/10"``: simulate only that share of the table's chunks, for ``merge_tables``.
    """
    own = WHOLE if shard is None else Shard.parse(shard)
    if shard is not None and out is None:
        raise InputError("a shard needs a run's folder to write in")
    project, records = load_project(project), require_count("records", records, 1, MAX_RECORDS)
    seed = None if seed is None else require_count("seed", seed, 0, 2**32 - 1)
    if out is not None and ((found := Store.open(out)) is None or found.records() < records):
        Store.require_writable(out)
    manifest = new_manifest(project, CLASSIC if classic else WEIGHTED, seed or 0)
    if out is None:
        spans = [(start, min(start + manifest["chunk"], records)) for start in range(0, records, manifest["chunk"])]
        return Table(manifest, records, [chunk for _, chunk in _fill(project, manifest, spans, progress)])
    store = _claim(out, project, manifest, classic if project.sources.design else None, seed)
    size, extents, notes, spans = store.manifest["chunk"], store.extents(), [], []
    begun: dict[int, Chunk] = {}  # short chunks by their end, kept as they are whichever version made them
    records = max(records, store.least_records())
    if own != WHOLE or store.records() < records:
        store.plan(own, records)
    store.drop_plans(records)  # asking for fewer records is the way out of a run that was too large
    for start in range((own.number - 1) * size, records, own.total * size):
        wanted, have = min(start + size, records), extents.get(start, start)
        stored = store.read(start, have) if have > start else None
        if have > start and stored is None:
            notes.append(f"Records {start + 1:,} to {have:,} were damaged, and were simulated again.")
            store.plan(own, records)  # or discarding the last chunk would lose the table's size
            store.discard(start, have)
        have = start + (0 if stored is None else len(stored.scenarios))
        if have < wanted:
            spans.append((have, wanted))
            begun |= {} if stored is None else {have: stored}
    for first, chunk in _fill(project, store.manifest, spans, progress):
        start = first - first % size
        store.write(start, Chunk.joined([begun[first], chunk]) if first in begun else chunk)
        if first in begun:
            store.discard(start, first)
    store.tidy()
    return Table(store.manifest, store.records(), store, notes)


def simulate_statistics(
    project: ProjectLike,
    scenarios: ArrayLike,
    parameters: ArrayLike,
    *,
    classic: bool = False,
    dependence: Disequilibrium | None = None,
    seed: int = 0,
    progress: bool = True,
) -> NDArray[np.float32]:
    """The statistics of a new data set for each row of ``parameters``, laid out as in a ``Table``.

    Pass a table's ``dependence`` for data sets that are as inbred and as linked as its records.
    """
    project = load_project(project)
    draws = project.model.given(scenarios, parameters)
    count, size = len(draws.scenarios), chunk_size(project)
    spans = [
        _Span(start, min(start + size, count), draws.take(slice(start, start + size)))
        for start in range(0, count, size)
    ]
    chunks = _Simulation(project, seed, classic, dependence or INDEPENDENT).run(spans, progress)
    return np.concatenate([chunk.statistics for chunk in chunks])


def simulate_flawed(project: Project, table: Table, records: int, versions: int, seed: int, progress: bool) -> Chunk:
    """New records like the ``table``'s, each in so many ``versions`` with other flaws; one version after another."""
    size, classic = chunk_size(project), table.manifest["simulation"] == CLASSIC
    spans = [_Span(start, min(start + size, records)) for start in range(0, records, size)]
    made = Chunk.joined(list(_Simulation(project, seed, classic, table.dependence, versions).run(spans, progress)))
    return Chunk.joined([made._replace(statistics=made.statistics[:, version]) for version in range(versions)])


def simulate_migrating(project: Project, table: Table, records: int, seed: int, progress: bool) -> Chunk | None:
    """New records like the ``table``'s, with weak migration; or None if its scenarios leave no room for any."""
    if (model := with_weak_migration(project.model)) is None:
        return None
    wider = Project(model, project.sources.parts(), summaries=project.sources.summaries)
    scenarios, parameters = model.draw(0, records, seed)
    statistics = simulate_statistics(
        wider, scenarios, parameters, dependence=table.dependence, seed=seed, progress=progress
    )
    return Chunk(scenarios, parameters[:, list(map(model.parameters.index, project.model.parameters))], statistics)


def _claim(
    out: PathLike, project: Project, manifest: Mapping[str, Any], classic: bool | None, seed: int | None
) -> Store:
    """The run's store, new or matching what is asked for."""
    store = Store.claim(out, manifest)
    require_match(store.manifest, project, out)
    stored = store.manifest["simulation"]
    if stored == IMPORTED:
        raise InputError(
            f"the table in {out} was imported from DIYABC, whose FST variances differ from ours, so it cannot grow;"
            " simulate into another folder"
        )
    if classic is not None and classic != (stored == CLASSIC):
        fix = "leave out" if classic else "pass"
        raise InputError(f"the table in {out} has {stored} SNPs; {fix} --classic, or simulate into another folder")
    if seed not in (None, store.manifest["seed"]):
        raise InputError(f"the table in {out} has seed {store.manifest['seed']}; use that, or another folder")
    return store


def _fill(
    project: Project, manifest: Mapping[str, Any], spans: list[tuple[int, int]], progress: bool
) -> Iterator[tuple[int, Chunk]]:
    simulation = _Simulation(
        project, manifest["seed"], manifest["simulation"] == CLASSIC, Disequilibrium.of_table(manifest)
    )
    return zip([start for start, _ in spans], simulation.run([_Span(*span) for span in spans], progress), strict=True)


class _Span(NamedTuple):
    """Records by index. Without ``draws`` they come from the prior."""

    start: int
    stop: int
    draws: Draws | None = None


def _neighbours(spans: list[_Span], batch: int) -> Iterator[list[_Span]]:
    """Runs of spans that fit in one batch, since an accelerator's may hold several chunks."""
    group = spans[:1]
    for span in spans[1:]:
        if span.start != group[-1].stop or span.stop - group[0].start > batch:
            yield group
            group = []
        group.append(span)
    yield group


def _joined(spans: list[_Span]) -> _Span:
    given = [span.draws for span in spans if span.draws is not None]
    draws = Draws(*map(np.concatenate, zip(*given, strict=True))) if given else None
    return _Span(spans[0].start, spans[-1].stop, draws)


class _Simulation:
    """Called on a span, it is a cluster's task."""

    def __init__(self, project: Project, seed: int, classic: bool, dependence: Disequilibrium, flawed: int = 0) -> None:
        self.model, self.sources, self.seed, self.classic = project.model, project.sources, seed, classic
        self.dependence, self.flawed = dependence, flawed

    def run(self, spans: list[_Span], progress: bool) -> Iterator[Chunk]:
        with progress_bar(
            sum(span.stop - span.start for span in spans), "Simulating" if progress else None, "record"
        ) as bar:
            if cluster := current_cluster():
                for chunk in cluster.stream(self, spans):
                    bar.update(len(chunk.scenarios))
                    yield chunk
            elif spans:
                yield from self._here(spans, bar.update)

    def __call__(self, span: _Span) -> Chunk:
        return next(self._here([span], lambda _: None))

    @cached_property
    def _maker(self) -> "RecordMaker":
        from jaxsfs.abc.records import RecordMaker  # JAX is imported only once there is work for it

        maker = RecordMaker(
            self.model,
            self.sources,
            seed=self.seed,
            classic=self.classic,
            dependence=self.dependence,
            flawed=self.flawed,
        )
        maker.compile()
        return maker

    def _here(self, spans: list[_Span], advance: Callable[[int], object]) -> Iterator[Chunk]:
        from jaxsfs._runtime.devices import stream_on_devices

        maker, groups = self._maker, list(_neighbours(spans, self._maker.batch))
        results = stream_on_devices(
            lambda job: (job[0], Chunk(*job[2], maker.summarise(*job[1:]))), self._batches(map(_joined, groups))
        )
        for group, (first, own) in zip(groups, groupby(results, lambda result: result[0]), strict=True):
            parts = []
            for _, part in own:
                parts.append(part)
                advance(len(part.scenarios))
            whole = Chunk.joined(parts)
            yield from (Chunk(*(column[start - first : stop - first] for column in whole)) for start, stop, _ in group)

    def _batches(self, spans: Iterable[_Span]) -> Iterator[_Job]:
        batch, room = self._maker.batch, self.model.capacity
        scheduled = batch * max(_SCHEDULED_CELLS // (batch * room.steps * (room.demes + 2) ** 2), 1)
        for start, stop, given in spans:
            draws = given or self.model.draw(start, stop, self.seed)
            for offset in range(0, stop - start, batch):
                if not offset % scheduled:
                    steps = self.model.steps(draws.take(slice(offset, offset + scheduled)))
                rows = slice(offset % scheduled, offset % scheduled + batch)
                yield start, start + offset, draws.take(slice(offset, offset + batch)), steps.take(rows)
