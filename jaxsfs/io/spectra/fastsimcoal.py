"""fastsimcoal2's observed spectra (``.obs``): of one population, of a pair, or multidimensional."""

import math
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.spectra.joint import Joint, Request, one_population, require_shape
from jaxsfs.io.spectra.number_rows import Row, parse_rows, spaced_row
from jaxsfs.io.text import fault, filled_lines, plain

_OBSERVATIONS = re.compile(r'"?\d+[\s,;]+observations?\b', re.IGNORECASE)
_CLASSES = re.compile(r'[\s,;|"]*d\d+_0[\s,;|"]+d\d+_1\b', re.IGNORECASE)
_LABEL = re.compile(r"d(\d{1,9})_(\d{1,9})", re.IGNORECASE)
# Only the file's name says that it counts minor alleles.
_MINOR = re.compile(r"MAFpop\d|MSFS", re.IGNORECASE)


def opens_obs(line: str) -> bool:
    return bool(_CLASSES.match(plain(line)) or (_OBSERVATIONS.match(plain(line)) and "demes" in line.lower()))


def read_obs(path: Path, request: Request) -> Unlinked:
    """Its populations are pop0, pop1, ..., as in the names of its files."""
    lines = list(islice(filled_lines(path), 3 * MAX_SAMPLE_SIZE))
    # A table with labels may be under the title of a multidimensional spectrum.
    labelled = [i for i, (_, line) in enumerate(lines) if _CLASSES.match(line)]
    first = labelled[0] if labelled else next(i for i, (_, line) in enumerate(lines) if opens_obs(line)) + 1
    if len(lines) < first + 2:
        raise fault(path, lines[-1][0], "the counts are missing; is the file truncated?")
    header, *rows = (spaced_row(*line) for line in lines[first:])
    demes, shape, rows = (_labelled if labelled else _multidimensional)(path, header, rows)
    width = math.prod(shape) // len(rows)
    for row in rows:
        if len(row.cells) != width:
            raise fault(
                path, row.line, f"expected {width:,} counts, as line {header.line} says, not {len(row.cells):,}"
            )
    counts, minor = np.reshape(parse_rows(path, rows), shape), bool(_MINOR.search(path.name))
    if minor and len(shape) == 1:
        # Some programs write only the classes that a minor allele can be in.
        if request.n is None and counts[(len(counts) + 1) // 2 :].any():
            raise InputError(
                f"{path} is named for minor alleles, but has sites past its middle class; give the number of"
                " sequences with --n"
            )
        if request.n is not None and request.n // 2 + 1 == len(counts):
            counts = np.pad(counts, (0, request.n + 1 - len(counts)))
    spectrum = one_population(Joint(path, rows[0].line, counts, minor, [[f"pop{deme}" for deme in demes]]), request)
    if request.n not in (None, spectrum.n):
        raise InputError(f"--n is {request.n}, but {path} is a spectrum of {spectrum.n} sequences")
    note = f"Read {path} as fastsimcoal2's counts of {'minor' if spectrum.folded else 'derived'} alleles."
    return replace(spectrum, notes=(note, *spectrum.notes))


def _labelled(path: Path, header: Row, rows: list[Row]) -> tuple[list[int], list[int], list[Row]]:
    """The demes, the array's shape and its rows. In a pair, each row starts with a label too."""
    labels = [(header.line, cell) for cell in header.cells if cell]
    demes, shape = [_deme(path, labels)], [len(labels)]
    height = 1
    if _LABEL.fullmatch(opening := rows[0].cells[0]):
        height = next((i for i, row in enumerate(rows) if i and row.cells[0] == opening), len(rows))
        demes.insert(0, _deme(path, [(row.line, row.cells[0]) for row in rows[:height]]))
        shape.insert(0, height)
        rows = [row._replace(cells=row.cells[1:]) for row in rows]
    require_shape(path, header.line, shape)
    return demes, shape, _one_observation(path, rows, height)


def _multidimensional(path: Path, header: Row, rows: list[Row]) -> tuple[list[int], list[int], list[Row]]:
    words = header.cells
    if not all(re.fullmatch(r"\d{1,9}", word) for word in words) or int(words[0]) != len(words) - 1:
        raise fault(path, header.line, "expected the number of demes, then the sample size of each")
    shape = [int(word) + 1 for word in words[1:]]
    require_shape(path, header.line, shape)
    return list(range(len(shape))), shape, _one_observation(path, rows, 1)


def _one_observation(path: Path, rows: list[Row], height: int) -> list[Row]:
    if len(rows) > height:
        raise fault(path, rows[height].line, "expected one observation, which ends above; save each in its own file")
    return rows


def _deme(path: Path, labels: list[tuple[int, str]]) -> int:
    """The deme whose classes these are, from 0 up."""
    deme = int(opening[1]) if (opening := _LABEL.fullmatch(labels[0][1])) else 0
    for copies, (line, label) in enumerate(labels):
        if label.lower() != f"d{deme}_{copies}":
            raise fault(path, line, f"expected the label d{deme}_{copies}, not {label[:40]!r}")
    return deme
