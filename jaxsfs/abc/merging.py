"""One table from the shards of a job array."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike
from jaxsfs._runtime.shards import listed
from jaxsfs.abc.manifest import require_match
from jaxsfs.abc.project import ProjectLike, load_project
from jaxsfs.abc.store import Store
from jaxsfs.abc.table import Table

_ALIKE = {"seed": "seeds", "simulation": "SNP models", "chunk": "chunks", "statistics": "statistics"}


def merge_tables(project: ProjectLike, shards: Sequence[PathLike], out: PathLike) -> Table:
    """Copy the chunks of these runs' folders into the run ``out``, once all are there and sound.

    Shards that wrote straight into ``out`` need no copying, and are only checked.
    """
    project, stores = load_project(project), dict[Path, Store]()
    for run in [*shards, out]:
        if (store := Store.open(run)) is not None:
            require_match(store.manifest, project, run)
            stores.setdefault(Path(run).resolve(), store)
        elif run is not out or not stores:
            raise InputError(f"{run} holds no reference table")
    first, *others = stores.values()
    for other in others:
        if differing := [meaning for key, meaning in _ALIKE.items() if other.manifest[key] != first.manifest[key]]:
            raise InputError(f"{first.folder.parent} and {other.folder.parent} have different {differing[0]}")
    holders, repeated = _holders(list(stores.values()), target := stores.get(Path(out).resolve()))
    while target is None:
        with Store.staged(out, first.manifest):
            pass
        target = Store.open(out)
    for start, (stop, store) in holders.items():
        if store is not target and (chunk := store.read(start, stop)) is not None:
            target.write(start, chunk)
    target.tidy()
    notes = [f"{repeated:,} records were in two shards, alike, and are used once."] * bool(repeated)
    return Table(target.manifest, target.records(), target, notes)


def _holders(stores: list[Store], target: Store | None) -> tuple[dict[int, tuple[int, Store]], int]:
    """By each chunk's start, its end and a store that has it; and how many records several shards have."""
    offers: dict[int, list[tuple[int, Store]]] = {}
    for store in stores:
        for start, stop in store.extents().items():
            offers.setdefault(start, []).append((stop, store))
    plans = [plan for store in stores for plan in store.plans().items()]
    size = stores[0].manifest["chunk"]
    records = max([0, *(count for _, count in plans), *(stop for own in offers.values() for stop, _ in own)])
    holders, missing, repeated = {}, [], 0
    for start in range(0, records, size):
        stop = min(start + size, records)
        copies = [
            (store, chunk) for end, store in offers.get(start, ()) if end == stop and (chunk := store.read(start, stop))
        ]
        if not copies:
            missing.append(start)
            continue
        for store, chunk in copies[1:]:
            if not all(np.array_equal(copies[0][1][i], chunk[i], equal_nan=True) for i in range(len(chunk))):
                raise InputError(
                    f"records {start + 1:,} to {stop:,} are in both {copies[0][0].folder.parent} and"
                    f" {store.folder.parent}, and differ; leave one out"
                )
        shards = [store for store, _ in copies if store is not target]
        holders[start], repeated = (
            (stop, target if len(shards) < len(copies) else shards[0]),
            repeated + (stop - start) * (len(shards) > 1),
        )
    if missing or not records:
        totals = {shard.total for shard, _ in plans}
        advice = (
            f"shards {listed((start // size % min(totals) + 1 for start in missing), min(totals))}"
            if len(totals) == 1
            else "the shards"
        )
        lost = sum(min(size, records - start) for start in missing)
        raise InputError(
            f"{lost:,} of {records:,} records are missing or damaged; run {advice} again, or name their folders"
        )
    return holders, repeated  # type: ignore[return-value]
