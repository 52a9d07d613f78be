"""Checks on output paths, made before any reading or computing."""

import os
from collections.abc import Sequence
from pathlib import Path

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import require_writable


def require_destinations(paths: Sequence[str], *, force: bool, inputs: Sequence[str] = ()) -> None:
    """Refuse paths that cannot be written, or whose writing would destroy an input or another output."""
    taken = {os.path.realpath(path): "an input" for path in inputs}
    for path in paths:
        place = os.path.realpath(path)
        if place in taken:
            raise InputError(f"cannot write {path}: it is also {taken[place]}")
        taken[place] = "another output"
        try:
            _require_file_place(Path(path), force)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error


def _require_file_place(path: Path, force: bool) -> None:
    # Files are written by renaming, which would replace a device or a pipe instead of writing to it.
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"cannot write {path}: it is not a regular file")
    require_writable(path, overwrite=force)
    if not os.access(path.parent, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {path}: no permission to write in the folder {path.parent}")
