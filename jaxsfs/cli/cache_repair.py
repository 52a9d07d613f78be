"""Damaged entries of JAX's compilation cache, found and replaced.

JAX writes an entry in place, so a kill or a full disk can cut it short. It then compiles anew on every run, as it never
writes over an entry. Nor do its entries have a checksum, without which a changed byte would be run as machine code.
It has no public hook for either, so two of its functions are wrapped. If a later JAX lacks one, that is left alone.
"""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

_MODULE = "jax._src.compilation_cache"


def repair_entries_in(folder: Path) -> None:
    """This takes effect when JAX is imported, so a run that never needs JAX does not pay for it."""
    sys.meta_path[:] = [_Repairer(folder), *(each for each in sys.meta_path if not isinstance(each, _Repairer))]


class _Repairer(MetaPathFinder):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path, target) if name == _MODULE else None
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_wrap(module: ModuleType) -> None:
                load(module)
                self._wrap(module)

            spec.loader.exec_module = load_and_wrap
        return spec

    def _wrap(self, cache: Any) -> None:
        if read := getattr(cache, "get_executable_and_time", None):
            cache.get_executable_and_time = self._discarding(read)
        # The checksum is part of Zstandard's format, so any JAX reads and checks these entries. zlib always has one.
        if zstd := getattr(cache, "zstd", None):
            checked = {zstd.CompressionParameter.checksum_flag: 1}
            cache.compress_executable = lambda code: zstd.compress(code, options=checked)

    def _discarding(self, read: Callable[..., Any]) -> Callable[..., Any]:
        def read_or_discard(cache_key: str, *rest: Any, **options: Any) -> Any:
            try:
                return read(cache_key, *rest, **options)
            except Exception:
                if not (entry := self.folder / f"{cache_key}-cache").is_file():
                    raise
                entry.unlink(missing_ok=True)
                return None, None  # a miss, after which JAX compiles and writes the entry

        return read_or_discard
