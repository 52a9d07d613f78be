"""A table's files: ``table/table.json``, and one NumPy archive for each chunk of records.

No lock is needed. The folder appears by one rename with its manifest inside, so only one manifest can win. A chunk
appears by one rename too, and its name fixes its contents, so whoever else writes it writes the same.
"""

import json
import os
import re
import secrets
import shutil
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike, atomic_path, require_writable_folder, write_text, writing
from jaxsfs._runtime.shards import Shard

FORMAT = 3  # 2 adds "dependence", and 3 its "marker_inbreeding". A table has the lowest that holds it.
MAX_RECORDS = 100_000_000
WHOLE = Shard(1, 1)  # a run that is not one of several

_FOLDER, _MANIFEST = "table", "table.json"
_CHUNK_NAME = re.compile(r"(\d{9})-(\d{9})\.npz")
_PLAN_NAME = re.compile(r"shard-(\d{1,9})-of-(\d{1,9})-to-(\d{1,9})")
_TEMPORARY_NAME = re.compile(r"\.[0-9a-f]{16}\.npz")
_ABANDONED_AFTER = 3600  # seconds
_KEYS = {"simulation", "seed", "chunk", "model", "data", "parameters", "statistics", "observed"}


class Chunk(NamedTuple):
    scenarios: NDArray[np.int32]
    parameters: NDArray[np.float64]
    statistics: NDArray[np.float32]

    @classmethod
    def joined(cls, chunks: Sequence["Chunk"]) -> "Chunk":
        return cls(*map(np.concatenate, zip(*chunks, strict=True)))


class _Plan(NamedTuple):
    path: Path
    shard: Shard
    records: int


class Store:
    """Chunks start at multiples of the manifest's ``chunk``. As the table grows, a longer one replaces a short one."""

    def __init__(self, folder: Path, manifest: Mapping[str, Any]) -> None:
        self.folder, self.run, self.manifest = folder, folder.parent, manifest

    @classmethod
    def open(cls, run: PathLike) -> "Store | None":
        path = Path(run) / _FOLDER / _MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {path}: {error}") from error
        if not isinstance(manifest, dict) or manifest.get("format") not in (1, 2, FORMAT) or not set(manifest) >= _KEYS:
            raise InputError(f"{path} is damaged, or is not in table format 1 to {FORMAT}; a later jaxsfs may read it")
        return cls(path.parent, manifest)

    @staticmethod
    def require_writable(run: PathLike) -> None:
        """Refuse a run's folder that cannot take records."""
        folder = Path(run) / _FOLDER
        require_writable_folder(folder if os.path.lexists(folder) else run)

    @classmethod
    @contextmanager
    def staged(cls, run: PathLike, manifest: Mapping[str, Any]) -> Iterator["Store"]:
        """Yield a hidden store that becomes the run's if the block succeeds, unless the run has one by then."""
        folder, hidden = Path(run) / _FOLDER, Path(run) / f".{secrets.token_hex(8)}"
        dependence = manifest.get("dependence", {})
        manifest = {"format": FORMAT if "marker_inbreeding" in dependence else 2 if dependence else 1, **manifest}
        try:
            hidden.mkdir(parents=True)
            write_text(hidden / _MANIFEST, json.dumps(manifest, indent=1, allow_nan=False), overwrite=False)
            yield cls(hidden, manifest)
            hidden.rename(folder)
        except OSError as error:
            if not (folder / _MANIFEST).exists():
                raise InputError(f"cannot write {folder}: {error.strerror}") from error
        finally:
            shutil.rmtree(hidden, ignore_errors=True)

    @classmethod
    def claim(cls, run: PathLike, manifest: Mapping[str, Any]) -> "Store":
        """The run's store, which has this manifest only if no other came first."""
        while (store := cls.open(run)) is None:
            with cls.staged(run, manifest):
                pass
        return store

    def extents(self) -> dict[int, int]:
        """The start of each stored chunk, and its end."""
        names = (_CHUNK_NAME.fullmatch(path.name) for path in self.folder.iterdir())
        return dict(sorted((int(name[1]), int(name[2])) for name in names if name))

    def records(self) -> int:
        """How many there are before the first gap."""
        extents, count = self.extents(), 0
        while extents.get(count, 0) > count:
            count = extents[count]
        return count

    def plan(self, shard: Shard, records: int) -> None:
        """Leave an empty file that says what a run sets out to do, so that it can be finished if it is killed."""
        write_text(self.folder / f"shard-{shard.number}-of-{shard.total}-to-{records}", "", overwrite=True)

    def drop_plans(self, records: int) -> None:
        """Forget the whole runs that set out for more than so many records."""
        for plan in self._plans():
            if plan.shard == WHOLE and plan.records > records:
                self._remove(plan.path)

    def planned(self) -> int:
        """The records that the table will have, once every run and shard that has begun is done."""
        return max([self.least_records(), *(plan.records for plan in self._plans())])

    def least_records(self) -> int:
        """The size that no later request can lower: that of the stored chunks, and of the shards' plans."""
        return max([0, *self.extents().values(), *(plan.records for plan in self._plans() if plan.shard != WHOLE)])

    def shard_totals(self) -> set[int]:
        """Into how many shards the table has been divided."""
        return {plan.shard.total for plan in self._plans() if plan.shard != WHOLE}

    def gap_notes(self) -> list[str]:
        whole, planned = self.records(), self.planned()
        text = f"Only the first {whole:,} of {planned:,} records are there without a gap."
        shards = "'abc merge' names the missing shards, and " * bool(self.shard_totals())
        return [f"{text} {shards}'abc simulate --records {planned}' makes the rest."] * (whole < planned)

    def chunks(self, records: int) -> Iterator[Chunk]:
        size, extents = self.manifest["chunk"], self.extents()
        return (self.require(start, extents.get(start, start + size)) for start in range(0, records, size))

    def require(self, start: int, stop: int) -> Chunk:
        """As ``read``, for a chunk that must be there."""
        if (chunk := self.read(start, stop)) is None:
            remedy = "import the table again" if self.manifest["seed"] is None else "'abc simulate' replaces it"
            raise InputError(f"{self._path(start, stop)} is damaged or gone; {remedy}")
        return chunk

    def read(self, start: int, stop: int) -> Chunk | None:
        """The chunk or the longer one that has just replaced it; None if it is damaged or gone."""
        try:
            with self._path(start, stop).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
                chunk = Chunk(*(archive[name] for name in Chunk._fields))
        except FileNotFoundError:
            longer = self.extents().get(start, 0)
            return self.read(start, longer) if longer > stop else None
        except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
            return None
        widths = [(), (len(self.manifest["parameters"]),), (len(self.manifest["statistics"]),)]
        return chunk if [column.shape for column in chunk] == [(stop - start, *width) for width in widths] else None

    def write(self, start: int, chunk: Chunk) -> None:
        stop = start + len(chunk.scenarios)
        with atomic_path(self._path(start, stop), overwrite=True) as temporary:
            np.savez(temporary, **chunk._asdict())

    def discard(self, start: int, stop: int) -> None:
        self._remove(self._path(start, stop))

    def tidy(self) -> None:
        """Delete the chunks that longer ones have replaced, fulfilled plans, and what killed runs left half written."""
        extents, records = self.extents(), self.records()
        for plan in self._plans():
            if plan.shard == WHOLE and plan.records <= records:
                with suppress(OSError):
                    plan.path.unlink()
        for path in self.folder.iterdir():
            if (name := _CHUNK_NAME.fullmatch(path.name)) and int(name[2]) < extents.get(int(name[1]), 0):
                with suppress(OSError):
                    path.unlink()
            elif _TEMPORARY_NAME.fullmatch(path.name):
                with suppress(OSError):
                    if time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
                        path.unlink()

    def _plans(self) -> list[_Plan]:
        names = ((path, _PLAN_NAME.fullmatch(path.name)) for path in self.folder.iterdir())
        return [_Plan(path, Shard(int(name[1]), int(name[2])), int(name[3])) for path, name in names if name]

    def _remove(self, path: Path) -> None:
        with writing(self.folder):
            path.unlink(missing_ok=True)

    def _path(self, start: int, stop: int) -> Path:
        return self.folder / f"{start:09}-{stop:09}.npz"
