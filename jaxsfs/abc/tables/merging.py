"""One table from the shards of a job array."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.project import ProjectLike, load_project
from jaxsfs.abc.tables.manifest import require_match
from jaxsfs.abc.tables.store import Chunk, Store
from jaxsfs.abc.tables.table import Table
from jaxsfs.io.text import some

_ALIKE = {
    "seed": "seeds",
    "simulation": "SNP models",
    "dependence": "allowances for inbreeding and linkage",
    "chunk": "chunks",
    "statistics": "statistics",
}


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
    first, own = next(iter(stores.values())), stores.get(Path(out).resolve())
    if any(store is not own for store in stores.values()):
        Store.require_writable(out)
    for store in stores.values():
        _require_alike(first, store)
    holders = dict(_sound_copies(list(stores.values())))
    _require_whole(holders, list(stores.values()))
    _require_alike(first, target := Store.claim(out, first.manifest))
    repeated = 0
    for (start, stop), found in holders.items():
        if own not in found:
            target.write(start, found[0].require(start, stop))
        repeated += (stop - start) * (sum(store is not own for store in found) > 1)
    target.tidy()
    notes = [f"{repeated:,} records were in two shards, alike, and are used once."] * bool(repeated)
    return Table(target.manifest, target.records(), target, notes)


def _require_alike(first: Store, other: Store) -> None:
    if differing := [meaning for key, meaning in _ALIKE.items() if other.manifest.get(key) != first.manifest.get(key)]:
        raise InputError(f"{first.run} and {other.run} have different {differing[0]}")


def _sound_copies(stores: list[Store]) -> Iterator[tuple[tuple[int, int], list[Store]]]:
    """The start and end of each planned chunk, with the stores that have it. Copies that differ are refused."""
    size, records = stores[0].manifest["chunk"], max(store.planned() for store in stores)
    offers: dict[tuple[int, int], list[Store]] = {}
    for store in stores:
        for extent in store.extents().items():
            offers.setdefault(extent, []).append(store)
    for start in range(0, records, size):
        stop = min(start + size, records)
        copies = {store: chunk for store in offers.get((start, stop), ()) if (chunk := store.read(start, stop))}
        found = list(copies)
        if odd := [store for store in found[1:] if not _same(copies[found[0]], copies[store])]:
            raise InputError(
                f"records {start + 1:,} to {stop:,} are in both {found[0].run} and {odd[0].run}, and differ;"
                " leave one out"
            )
        yield (start, stop), found


def _same(chunk: Chunk, other: Chunk) -> bool:
    return all(np.array_equal(getattr(chunk, name), getattr(other, name), equal_nan=True) for name in Chunk._fields)


def _require_whole(holders: dict[tuple[int, int], list[Store]], stores: list[Store]) -> None:
    missing = {index: stop - start for index, ((start, stop), found) in enumerate(holders.items()) if not found}
    if holders and not missing:
        return
    advice, records = "the shards", max((stop for _, stop in holders), default=0)
    if len(totals := {total for store in stores for total in store.shard_totals()}) == 1:
        (total,) = totals
        numbers = sorted({index % total + 1 for index in missing})
        advice = f"shards {some(list(map(str, numbers)), 20)} of {total:,}"
    raise InputError(
        f"{sum(missing.values()):,} of {records:,} records are missing or damaged; run {advice} again, or name their"
        " folders"
    )
