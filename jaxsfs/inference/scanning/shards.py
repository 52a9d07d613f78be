"""Shards of a scan as files. A shard holds its own loci's part of the first pass over the grid."""

import sys
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike, atomic_path
from jaxsfs._runtime.seeds import seed_words
from jaxsfs._runtime.shards import Shard
from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.scanning.tiles import Tile
from jaxsfs.io.text import some
from jaxsfs.likelihood.grid import Grid
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models.parameters import Model

FORMAT = 3  # added shards of the composite likelihood; the others are still written as 2

_FIRST_RELEASE = "0.3.0"  # that of format 1, which has no ``release``, ``history`` or ``tiles``
_CLOCK = np.geomspace(30, 1e-4, 64)


class Setting(NamedTuple):
    """All that shards must have in common."""

    spectra: Spectra
    base: Model
    precision: Precision
    grid: Grid
    tiles: list[Tile]
    composite: bool = False

    @property
    def spans(self) -> NDArray:
        return np.array([[(span.start, span.stop) for span in tile] for tile in self.tiles], int)

    def fingerprint(self, release: str, spans: NDArray) -> str:
        spectra, base, precision, grid, _, composite = self
        tables = spectra.counts, spectra.n, spectra.folded, spectra.theta_scales, grid.theta, grid.growth, grid.beta
        settings = spectra.omitted, spectra.invariant_kept, base.values, precision.sampler, precision.particles
        tiles = [list(map(tuple, tile)) for tile in spans.tolist()]
        text = repr([*settings, seed_words(precision.seed).tolist(), tiles, release]) + "composite" * composite
        return sha256(b"".join([text.encode(), *(np.asarray(x, "<f8").tobytes() for x in tables)])).hexdigest()

    def history(self) -> NDArray:
        """A user's function is known by its values. Machines round these differently, so they are not hashed."""
        return self.base.form.family.heights(self.base.values, _CLOCK)


def write_part(path: PathLike, shard: Shard, setting: Setting, part: NDArray, *, overwrite: bool) -> None:
    """``part`` has a first axis for the exact log-likelihood, the sampled one, and that one's variance.

    For a composite likelihood it is what ``CompositeScan.first`` returns.
    """
    release = sys.modules["jaxsfs"].__version__
    label = {"release": release, "history": setting.history(), "tiles": setting.spans}
    label["fingerprint"] = setting.fingerprint(release, setting.spans)
    with atomic_path(path, overwrite=overwrite) as temporary, temporary.open("wb") as file:
        np.savez(file, format=FORMAT if setting.composite else 2, shard=shard, part=part, **label)  # type: ignore[arg-type]


class _Label(NamedTuple):
    path: PathLike
    shard: Shard
    release: str
    fingerprint: str
    history: NDArray | None
    tiles: NDArray | None
    composite: bool


class Parts:
    """The sum of all shards. Gaps and duplicates are refused."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        first, self._total = _read(paths[0])
        self._labels, self.are_current = [first], first.release == sys.modules["jaxsfs"].__version__
        self.are_composite = first.composite
        for label, part in map(_read, paths[1:]):
            self._labels.append(label)
            if label.fingerprint == first.fingerprint:  # or else ``total`` refuses one of the two
                self._total += part
        _require_all([label.shard for label in self._labels])

    def total(self, setting: Setting, is_plausible: Callable[[NDArray], bool] | None = None) -> NDArray:
        """Another release may cut other tiles. Format 1 does not list its own, so there the values must vouch."""
        first, history = self._labels[0], setting.history()
        fingerprint = setting.fingerprint(first.release, setting.spans if first.tiles is None else first.tiles)
        if first.tiles is None and fingerprint != first.fingerprint and is_plausible and is_plausible(self._total):
            fingerprint = first.fingerprint
        for path, _, _, theirs, curve, *_ in self._labels:
            if theirs != fingerprint or not (curve is None or np.allclose(curve, history, rtol=1e-9, atol=0)):
                raise InputError(
                    f"{path} is a shard of another scan: its data, history, grid, options, seed or version differ"
                )
        return self._total


def _require_all(shards: list[Shard]) -> None:
    if len(totals := {shard.total for shard in shards}) > 1:
        raise InputError(f"the shards are of different runs: some of {min(totals):,} and some of {max(totals):,}")
    counts, total = Counter(shard.number for shard in shards), min(totals)
    if repeated := [str(number) for number in sorted(counts) if counts[number] > 1]:
        raise InputError(f"shards {some(repeated, 20)} of {total:,} are given more than once")
    if missing := [str(number) for number in range(1, total + 1) if number not in counts]:
        raise InputError(f"shards {some(missing, 20)} of {total:,} are missing")


def _read(path: PathLike) -> tuple[_Label, NDArray]:
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if archive["format"] in range(1, FORMAT + 1):
                shard, release = Shard.parse(tuple(archive["shard"].tolist())), archive.get("release", _FIRST_RELEASE)
                extras = archive.get("history"), archive.get("tiles"), bool(archive["format"] == 3)
                return _Label(path, shard, str(release), str(archive["fingerprint"]), *extras), archive["part"]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        pass
    raise InputError(f"{path} is damaged, or is not a shard of a scan in format {FORMAT} or earlier")
