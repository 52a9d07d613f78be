"""Atomic writes that never replace a file unasked."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jaxsfs._runtime.errors import InputError

PathLike = str | os.PathLike[str]


def require_writable(path: PathLike, *, overwrite: bool) -> Path:
    """Refuse an output path now, before any long computation."""
    target = Path(path)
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
