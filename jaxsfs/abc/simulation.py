"""Making and growing a reference table."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs._runtime.workers import progress_bar, stream_lazily
from jaxsfs.abc.manifest import CLASSIC, IMPORTED, WEIGHTED, new_manifest, require_match
from jaxsfs.abc.project import Project, ProjectLike, load_project
from jaxsfs.abc.store import MAX_RECORDS, Chunk, Store
from jaxsfs.abc.table import Table
from jaxsfs.models.scenarios.model import Draws
from jaxsfs.models.scenarios.steps import Steps

_SCHEDULED = 512  # records whose steps are held at once; every batch size divides it
_Job = tuple[int, int, Draws, Steps]  # a span's first record, the batch's first, and the batch


def simulate(
    project: ProjectLike,
    records: int,
    out: PathLike | None = None,
    *,
    classic: bool | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Table:
    """Simulate a reference table, or grow the one in the folder ``out`` to so many ``records``.

    Parameters
    ----------
    out
        The run's folder. Without one the table is only in memory.
    classic
        DIYABC's one mutation on each genealogy, in place of SNPs that fall on genealogies by their length.
    seed
        This and ``classic`` default to those of the stored table, or else to 0 and False.
    """
    project, records = load_project(project), require_count("records", records, 1, MAX_RECORDS)
    seed = None if seed is None else require_count("seed", seed, 0, 2**32 - 1)
    classic = classic if project.sources.design else True  # other markers have DIYABC's model alone
    manifest = new_manifest(project, CLASSIC if classic else WEIGHTED, seed or 0)
    if out is None:
        spans = [(start, min(start + manifest["chunk"], records)) for start in range(0, records, manifest["chunk"])]
        return Table(manifest, records, [chunk for _, chunk in _fill(project, manifest, spans, progress)])
    store = _claim(out, project, manifest, classic, seed)
    size, extents, notes, spans = store.manifest["chunk"], store.extents(), [], []
    begun: dict[int, Chunk] = {}  # short chunks by their end, kept as they are whichever version made them
    records = max([records, *extents.values()])
    for start in range(0, records, size):
        wanted, have = min(start + size, records), extents.get(start, start)
        stored = store.read(start, have) if have > start else None
        if have > start and stored is None:
            notes.append(f"Records {start + 1:,} to {have:,} were damaged, and were simulated again.")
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
    seed: int = 0,
    progress: bool = True,
) -> NDArray[np.float32]:
    """The statistics of a new data set for each row of ``parameters``, laid out as in a ``Table``."""
    project = load_project(project)
    draws = project.model.given(scenarios, parameters)
    jobs = _make(project, [(0, draws)], len(draws.scenarios), seed, classic, progress)
    return next(jobs)[1].statistics


def _claim(
    out: PathLike, project: Project, manifest: Mapping[str, Any], classic: bool | None, seed: int | None
) -> Store:
    """The run's store, new or matching what is asked for."""
    while (store := Store.open(out)) is None:
        with Store.staged(out, manifest):
            pass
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
    seed, total = manifest["seed"], sum(stop - start for start, stop in spans)
    drawn = ((start, project.model.draw(start, stop, seed)) for start, stop in spans)
    return _make(project, drawn, total, seed, manifest["simulation"] == CLASSIC, progress) if spans else iter(())


def _make(
    project: Project, drawn: Iterable[tuple[int, Draws]], total: int, seed: int, classic: bool, progress: bool
) -> Iterator[tuple[int, Chunk]]:
    """Simulate each run of draws, given with the index of its first record, on all cores."""
    from jaxsfs.abc.records import RecordMaker  # JAX is imported only once there is work for it

    maker = RecordMaker(project.model, project.sources, seed=seed, classic=classic)
    batch = maker.batch

    def jobs() -> Iterator[_Job]:
        for start, draws in drawn:
            for offset in range(0, len(draws.scenarios), batch):
                if not offset % _SCHEDULED:
                    steps = project.model.steps(draws.take(slice(offset, offset + _SCHEDULED)))
                rows = slice(offset % _SCHEDULED, offset % _SCHEDULED + batch)
                yield start, start + offset, draws.take(slice(offset, offset + batch)), steps.take(rows)

    def work(job: _Job) -> tuple[int, Chunk]:
        return job[0], Chunk(*job[2], maker.summarise(*job[1:]))

    maker.compile()
    with progress_bar(total, "Simulating" if progress else None, "record") as bar:
        for start, results in groupby(stream_lazily(work, jobs()), lambda result: result[0]):
            parts = []
            for _, part in results:
                parts.append(part)
                bar.update(len(part.scenarios))
            yield start, Chunk.joined(parts)
