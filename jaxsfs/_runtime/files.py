"""Atomic writes that never replace a file unasked."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from jaxsfs._runtime.errors import InputError

PathLike = str | os.PathLike[str]

# The browser interface sets this, as a project's files can name others anywhere.
working_folder: ContextVar[Path | None] = ContextVar("working_folder", default=None)


class OutsideError(InputError):
    """A path leads out of the ``working_folder``."""


def require_inside(path: PathLike) -> Path:
    """Links are followed."""
    folder = working_folder.get()
    if folder is not None and ("\0" in str(path) or not Path(os.path.realpath(path)).is_relative_to(folder)):
        raise OutsideError(f"{path} is outside the working folder; put a copy inside it")
    return Path(path)


def require_writable(path: PathLike, *, overwrite: bool) -> Path:
    """Refuse an output path now, before any long computation."""
    with writing(path):
        target = _require_free(path, overwrite)
        _try_writing(target.parent)
    return target


def require_writable_folder(path: PathLike) -> None:
    """Refuse an output folder now, which may be yet to make. Nothing is left behind."""
    nearest = require_inside(path)
    with writing(path):
        while nearest != nearest.parent and not _is_there(nearest):
            nearest = nearest.parent
        if not nearest.is_dir():
            raise InputError(f"cannot write {path}: {nearest} is not a folder")
        _try_writing(nearest)


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn the system's refusal into an ``InputError`` that names ``path``."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def atomic_path(path: PathLike, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path that becomes ``path`` only if the block succeeds."""
    with writing(path):
        target = _require_free(path, overwrite)
        temporary = target.with_name(f".{secrets.token_hex(8)}{target.suffix}")
        try:
            yield temporary
            with temporary.open("r+b") as file:  # or a power cut could leave the new name on an empty file
                os.fsync(file.fileno())
            temporary.replace(_require_free(target, overwrite))
        finally:
            temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str, *, overwrite: bool) -> None:
    with atomic_path(path, overwrite=overwrite) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _require_free(path: PathLike, overwrite: bool) -> Path:
    target = require_inside(path)
    if _is_there(target) and target.exists():
        if target.is_dir():
            raise InputError(f"{target} is a folder; name a file to write")
        if not target.is_file():  # renaming would replace a device or a pipe instead of writing to it
            raise InputError(f"cannot write {target}: it is not a regular file")
        if not overwrite:
            raise InputError(f"{target} already exists; pass --force (overwrite=True in Python) to replace it")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: the folder {target.parent} does not exist")
    return target


def _is_there(path: Path) -> bool:
    """Unlike ``exists``, this raises for a name that is too long, and counts a broken link."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except ValueError as error:
        raise InputError(f"{str(path)!r} cannot be the name of a file") from error
    return True


def _try_writing(folder: Path) -> None:
    """Permissions do not tell of a read-only disk, a full one or a quota, so only an attempt does."""
    with tempfile.TemporaryFile(buffering=0, prefix=".", dir=folder) as file:
        file.write(b"\0")
