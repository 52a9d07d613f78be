"""The working folder: its files, its projects and their runs."""

import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import atomic_path, require_inside, write_text
from jaxsfs.abc.project import PROJECT_FILE, project_file
from jaxsfs.abc.tables.store import Store
from jaxsfs.io.diyabc.header import NAMES
from jaxsfs.io.text import open_text

RUNS, RESULTS = "runs", "results"

_DEPTH, _MOST_ENTRIES = 3, 5000  # how far a listing looks, so that a home folder does not stall a page
_MOST_CHARACTERS = 5_000_000


@dataclass(frozen=True)
class Folder:
    """Pages and commands name paths relative to ``root``, with forward slashes."""

    root: Path

    def path(self, name: str) -> Path:
        return require_inside(self.root / name)

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    @cached_property
    def files(self) -> list[str]:
        return sorted(
            self.name(Path(entry.path)) for entry in islice(self._entries(), _MOST_ENTRIES) if entry.is_file()
        )

    @property
    def projects(self) -> list[str]:
        wanted = {name.casefold() for name in (PROJECT_FILE, *NAMES)}
        return sorted({Path(name).parent.as_posix() for name in self.files if Path(name).name.casefold() in wanted})

    def free_name(self, stem: str, suffix: str) -> str:
        """For a result, which never replaces an earlier one."""
        folder = self.path(RESULTS)
        taken = {path.name.partition(".")[0] for path in folder.glob(f"{stem}-*")}
        return next(f"{RESULTS}/{stem}-{number}{suffix}" for number in count(1) if f"{stem}-{number}" not in taken)

    def receive(self, folder: str, name: str, stream: IO[bytes]) -> str:
        """Store an upload, under another name if its own is taken."""
        first, dot, rest = plain_name(name.replace("\\", "/").rpartition("/")[2]).partition(".")
        if not (place := self.path(folder)).is_dir():
            raise InputError(f"{folder} is not a folder")
        path = next(p for n in count(1) if not os.path.lexists(p := place / f"{first}{f'-{n}' * (n > 1)}{dot}{rest}"))
        with atomic_path(path, overwrite=False) as temporary, temporary.open("wb") as file:
            shutil.copyfileobj(stream, file)
        return self.name(path)

    def _entries(self) -> Iterator[os.DirEntry]:
        """Nearest first, and without links, hidden files and runs."""
        level = [str(self.root)]
        for depth in range(_DEPTH):
            folders, level = level, []
            for folder in folders:
                with suppress(OSError), os.scandir(folder) as entries:
                    for entry in entries:
                        if not (entry.name.startswith(".") or entry.is_symlink() or (entry.name, depth) == (RUNS, 0)):
                            level += [entry.path] * entry.is_dir()
                            yield entry


def plain_name(text: str) -> str:
    """A name that every system allows, and that is neither hidden nor taken for an option."""
    if not (name := re.sub(r"[^\w.+-]+", "_", text).strip("._-")[:120]):
        raise InputError("a name needs some letters or digits")
    return name


class ProjectPlace:
    """A project's folder, as it is now."""

    def __init__(self, folder: Folder, name: str) -> None:
        self.folder, self.path = folder, folder.path(name)
        if not self.path.is_dir():
            raise InputError(f"there is no project in {name}")
        self.name, self.file = folder.name(self.path), project_file(self.path)
        self.title, self.is_toml = self.path.resolve().name, self.file.suffix.lower() == ".toml"
        with open_text(self.file, errors="replace") as file:
            self.text = file.read(_MOST_CHARACTERS + 1)
        if len(self.text) > _MOST_CHARACTERS:
            raise InputError(f"{self.file} is past the limit of {_MOST_CHARACTERS:,} characters")
        self.version = sha256(self.text.encode()).hexdigest()

    @classmethod
    def create(cls, folder: Folder, name: str) -> "ProjectPlace":
        path = folder.path(plain_name(name))
        if path.exists() or path.name in (RUNS, RESULTS):
            raise InputError(f"the name {path.name} is taken; choose another")
        path.mkdir()
        write_text(path / PROJECT_FILE, "format = 1\n", overwrite=False)
        return cls(folder, path.name)

    @cached_property
    def tables(self) -> dict[str, Any] | None:
        """None for a header, and for a file that is not TOML."""
        with suppress(ValueError, RecursionError):
            return tomllib.loads(self.text) if self.is_toml else None
        return None

    def save(self, text: str, version: str) -> None:
        if version != self.version:
            raise InputError(f"{self.file.name} has changed since this page was opened; copy your edits and reload it")
        write_text(self.file, text, overwrite=True)

    @cached_property
    def run(self) -> str:
        """Each state of the project has its own runs, so an edit loses no table, and undoing it finds the old one."""
        return self._run(max(self._numbers, default=1))

    def add_run(self) -> None:
        self.folder.path(self._run(max(self._numbers, default=1) + 1)).mkdir(parents=True)

    @property
    def records(self) -> int:
        store = Store.open(self.folder.path(self.run))
        return store.records() if store else 0

    @cached_property
    def _stem(self) -> str:
        state = sha256(repr((self.name, self.tables or self.text)).encode(errors="replace")).hexdigest()[:6]
        return f"{plain_name(self.title + '_project').removesuffix('_project')}-{state}"

    @property
    def _numbers(self) -> list[int]:
        ends = (path.name.rpartition("-")[2] for path in self.folder.path(RUNS).glob(f"{self._stem}-*"))
        return [int(end) for end in ends if end.isdecimal()]

    def _run(self, number: int) -> str:
        return self.folder.name(self.folder.path(f"{RUNS}/{self._stem}-{number}"))
