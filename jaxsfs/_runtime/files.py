"""Atomic writes that never replace a file unasked."""

import os
import secrets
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
    target = require_inside(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write")
    if target.exists() and not overwrite:
        raise InputError(f"{target} already exists; pass --force (overwrite=True in Python) to replace it")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: the folder {target.parent} does not exist")
    return target


@contextmanager
def atomic_path(path: PathLike, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path that becomes ``path`` only if the block succeeds."""
    target = require_writable(path, overwrite=overwrite)
    temporary = target.with_name(f".{secrets.token_hex(8)}{target.suffix}")
    try:
        yield temporary
        with temporary.open("r+b") as file:  # or a power cut could leave the new name on an empty file
            os.fsync(file.fileno())
        require_writable(target, overwrite=overwrite)
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from error
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str, *, overwrite: bool) -> None:
    with atomic_path(path, overwrite=overwrite) as temporary:
        temporary.write_text(text, encoding="utf-8")
