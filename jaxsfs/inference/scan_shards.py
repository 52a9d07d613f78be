"""Shards of a scan as files. A shard holds its own loci's part of the first pass over the grid."""

import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike, atomic_path
from jaxsfs._runtime.shards import Shard
from jaxsfs.io.text import some

FORMAT = 1


def write_part(path: PathLike, shard: Shard, fingerprint: str, part: NDArray, *, overwrite: bool) -> None:
    """``part`` has a first axis for the exact log-likelihood, the sampled one, and that one's variance."""
    with atomic_path(path, overwrite=overwrite) as temporary, temporary.open("wb") as file:
        np.savez(file, format=FORMAT, shard=shard, fingerprint=fingerprint, part=part)


def require_all(paths: Sequence[PathLike]) -> None:
    """Refuse gaps and duplicates."""
    shards = [_read(path, "shard")[0] for path in paths]
    if len(totals := {shard.total for shard in shards}) > 1:
        raise InputError(f"the shards are of different runs: some of {min(totals):,} and some of {max(totals):,}")
    counts, total = Counter(shard.number for shard in shards), min(totals)
    if repeated := [str(number) for number in sorted(counts) if counts[number] > 1]:
        raise InputError(f"shards {some(repeated, 20)} of {total:,} are given more than once")
    if missing := [str(number) for number in range(1, total + 1) if number not in counts]:
        raise InputError(f"shards {some(missing, 20)} of {total:,} are missing")


def add_parts(paths: Sequence[PathLike], fingerprint: str) -> NDArray:
    total = np.zeros(())
    for path in paths:
        if _read(path, "fingerprint")[1] != fingerprint:
            raise InputError(f"{path} is a shard of another scan: its data, grid, options, seed or version differ")
        total = total + _read(path, "part")[1]
    return total


def _read(path: PathLike, name: str) -> tuple[Shard, NDArray]:
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if archive["format"] == FORMAT:
                return Shard.parse(tuple(archive["shard"].tolist())), archive[name]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        pass
    raise InputError(f"{path} is damaged, or is not a shard of a scan in format {FORMAT}")
