"""Results in a run's folder. They replace earlier ones of ours, but never a file that someone else put there."""

import json
from pathlib import Path
from typing import Any

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike, require_writable_folder, write_text
from jaxsfs._runtime.strict import strict
from jaxsfs.abc.analysis.results import plain
from jaxsfs.io.demes.export import MARK

FORMAT = 1

_MARKS = (b'{\n "generator": "jaxsfs"', b'<meta name="generator" content="jaxsfs">', MARK.encode())


def claim(run: PathLike, name: str) -> Path:
    """The path of a result, if it can be written, and is free or ours."""
    require_writable_folder(run)
    path = Path(run) / name
    try:
        with path.open("rb") as file:
            opening = file.read(200)
    except FileNotFoundError:
        return path
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    if not any(mark in opening for mark in _MARKS):
        raise InputError(f"{path} was not written by jaxsfs; move it, or use another folder")
    return path


def save_text(run: PathLike, name: str, text: str) -> Path:
    write_text(path := claim(run, name), text, overwrite=True)
    return path


def save_result(run: PathLike, name: str, result: Any) -> Path:
    fields = {"generator": "jaxsfs", "format": FORMAT, **strict(plain(result))}
    return save_text(run, name, json.dumps(fields, indent=1, allow_nan=False))
