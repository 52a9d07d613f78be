"""Checks on output paths, made before any reading or computing."""

import os
from collections.abc import Sequence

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
        require_writable(path, overwrite=force)
