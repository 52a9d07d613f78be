"""JAX's persistent compilation cache, which the command turns on and the library leaves alone."""

import os
import stat
import warnings
from contextlib import suppress
from pathlib import Path

from jaxsfs.cli.cache_repair import repair_entries_in

MAX_BYTES = 256 * 2**20


def enable_compile_cache() -> None:
    """Keep compiled code between runs, in a folder of the user's. Call it before JAX is imported.

    The settings go through the environment, so a run that never needs JAX does not pay for importing it.
    """
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        repair_entries_in(Path(os.environ["JAX_COMPILATION_CACHE_DIR"]))
        return
    # The cache only saves time, so no trouble with it is worth a message.
    with suppress(OSError, RuntimeError):  # the second: no home folder
        folder = _cache_home() / "jaxsfs" / "compiled"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _is_private(folder):
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
            warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
            repair_entries_in(folder)
            _trim(folder)


def _cache_home() -> Path:
    named = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return named if named.is_absolute() else Path.home() / ".cache"


def _is_private(folder: Path) -> bool:
    """Whoever can write to the cache can run code as the user."""
    if not hasattr(os, "getuid"):
        return True
    status = folder.stat()
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _trim(folder: Path) -> None:
    """Delete the least recently used entries past ``MAX_BYTES``. JAX's own cap needs another package."""
    entries = {path: path.stat() for path in folder.glob("*-cache")}
    kept = 0
    for path in sorted(entries, key=lambda path: -max(entries[path].st_atime, entries[path].st_mtime)):
        kept += entries[path].st_size
        if kept > MAX_BYTES:
            path.unlink(missing_ok=True)
