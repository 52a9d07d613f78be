"""The output of ms and its imitators: one locus for each replicate."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.gametes import failing_loci
from jaxsfs.data.sites import Fate
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE, MAX_SITES_PER_LOCUS, Spectra, require_size
from jaxsfs.io.ms_command import Command, Sampling, parse_command
from jaxsfs.io.text import fault, is_filler, numbered_lines

_CELLS_AT_ONCE = 1 << 20
_SEGSITES = re.compile(r"segsites\s*:\s*(\d{1,9})", re.IGNORECASE)


class _Replicate(NamedTuple):
    line: int
    sites: int
    rows: list[str]
    row_lines: list[int]


def read_ms(path: Path, *, pop: str | None, progress: bool) -> Spectra:
    """Read every replicate, with 1 as the derived allele. ``pop`` is the number of a population of ``-I``."""
    command = _command(path)
    n, promised, sampling = command or Command(0, 0, Sampling())
    rows = sampling.rows(pop, path)
    authority = "the command line asks for" if command else "the first variable replicate has"
    parts: list[tuple[NDArray, NDArray, NDArray]] = []
    batch: dict[int, NDArray[np.uint8]] = {}
    loci = cells = sites = 0
    replicates = _replicates(path, sampling)
    for replicate in tqdm(replicates, path.name, promised or None, False, disable=not progress, delay=0.5):
        if replicate.sites or replicate.rows:
            n = n or len(replicate.rows)
            if len(replicate.rows) != n or not n:
                cause = f"this replicate has {len(replicate.rows)} haplotypes" + f", but {authority} {n}" * (n > 0)
                raise fault(path, replicate.line, f"{cause}; is the file truncated?")
            if not 2 <= n <= MAX_SAMPLE_SIZE:
                raise fault(path, replicate.line, f"n must be from 2 to {MAX_SAMPLE_SIZE:,}, not {n:,}")
            batch[loci] = _haplotypes(replicate, path)[rows]
            cells += n * replicate.sites
            sites += replicate.sites
        loci += 1
        if cells > _CELLS_AT_ONCE or not loci % 65_536:
            require_size(max(loci, promised), n - 1, str(path))
            parts += [_classify(batch)] if batch else []
            batch, cells = {}, 0
    parts += [_classify(batch)] if batch else []
    if loci < promised:
        raise InputError(
            f"{path} is truncated: its command line asks for {promised:,} replicates, and it holds {loci:,}."
            " To read those, delete the command line"
        )
    if not loci or not 2 <= n <= MAX_SAMPLE_SIZE:
        raise InputError(f"{path} has no usable site, and no command line with n from 2 to {MAX_SAMPLE_SIZE:,}")
    n = len(range(n)[rows])
    require_size(loci, n - 1, str(path))

    counts = np.zeros((loci, n - 1), np.int32)
    for indices, spectra, _ in parts:
        counts[indices] = spectra
    names = [f"L{i}" for i in range(1, loci + 1)]
    monomorphic = sites - int(counts.sum(dtype=np.int64))
    return Spectra(
        counts,
        np.full(loci, n),
        np.zeros(loci, bool),
        names,
        dropped={Fate.MONOMORPHIC.reason: monomorphic} if monomorphic else {},
        four_gamete_failures=tuple(names[i] for _, _, failed in parts for i in failed),
        notes=tuple(sampling.notes(pop, path)),
        thinned=sampling.fixed_sites,
    ).omit(sampling.omitted)


def _command(path: Path) -> Command | None:
    """The command line above the first replicate."""
    for number, line in numbered_lines(path, errors="replace"):
        if line.lstrip().lower().startswith(("//", "segsites")):
            break
        if command := parse_command(path, number, line.strip()):
            return command
    return None


def _replicates(path: Path, sampling: Sampling) -> Iterator[_Replicate]:
    """Skip what precedes each ``segsites`` line (trees, times, seeds), and gather the rows after it."""
    current = None
    unanswered = 0  # the line of a // that no segsites has followed yet
    for number, line in numbered_lines(path, errors="replace"):
        if not (line := line.strip()):
            continue
        if current and line[0] in "01":
            current.rows.append(line)
            current.row_lines.append(number)
            if len(current.rows) > MAX_SAMPLE_SIZE:
                raise fault(path, current.line, f"n must be from 2 to {MAX_SAMPLE_SIZE:,}, but this replicate has more")
        elif line.startswith("//"):
            if unanswered:
                break
            if current:
                yield current
            current, unanswered = None, number
        elif line[0] in "sS" and (segsites := _SEGSITES.fullmatch(line)):
            if current:
                yield current
            current, unanswered = _Replicate(number, int(segsites[1]), [], []), 0
            if current.sites > MAX_SITES_PER_LOCUS:
                cause = f"{current.sites:,} sites are past the limit of {MAX_SITES_PER_LOCUS:,} a locus"
                raise fault(path, number, cause)
        elif current and not line[:9].lower().startswith(("positions", "prob", "sfs", "allele", "#")):
            if command := parse_command(path, number, line):  # another run's output follows
                if command.sampling != sampling:
                    raise fault(path, number, "this run differs from the first in -I, -F or -s; save it apart")
                yield current
                current = None
            elif not is_filler(line):
                raise fault(path, number, f"expected a haplotype of 0s and 1s, not {line[:40]!r}")
    if unanswered:
        raise fault(path, unanswered, "this replicate has no segsites line: it is truncated, or ms ran without -t")
    if current:
        yield current


def _haplotypes(replicate: _Replicate, path: Path) -> NDArray[np.uint8]:
    """Shape (n, sites), as the characters 0 and 1."""
    characters = "".join(replicate.rows).encode()
    if set(map(len, replicate.rows)) != {replicate.sites} or characters.translate(None, b"01"):
        for line, row in zip(replicate.row_lines, replicate.rows, strict=True):
            if other := row.strip("01"):
                raise fault(path, line, f"a haplotype holds only 0 and 1, not {other[0]!r}")
            if len(row) != replicate.sites:
                raise fault(path, line, f"this haplotype has {len(row)} sites, but segsites is {replicate.sites}")
    return np.frombuffer(characters, np.uint8).reshape(-1, replicate.sites)


def _classify(batch: dict[int, NDArray[np.uint8]]) -> tuple[NDArray, NDArray, NDArray]:
    """Return the loci's indices, their spectra, and the indices that fail the four-gamete test."""
    indices = np.array(list(batch))
    derived = np.concatenate(list(batch.values()), axis=1) == ord("1")
    locus = np.repeat(np.arange(len(batch)), [matrix.shape[1] for matrix in batch.values()])
    width = len(derived) + 1
    counts = np.bincount(locus * width + derived.sum(0, dtype=np.int16), minlength=len(batch) * width)
    spectra = counts.reshape(-1, width)[:, 1:-1].astype(np.int32)
    return indices, spectra, indices[failing_loci(derived ^ derived[0], locus)]
