"""Stairway Plot's blueprints: lines of a key, a colon and its value."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxsfs._runtime.errors import located
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.spectra.joint import Joint, Request, one_population
from jaxsfs.io.spectra.number_rows import parse_rows, spaced_row
from jaxsfs.io.spectra.single import LONGEST_ROW
from jaxsfs.io.text import SEPARATORS, Line, fault, filled, numbered_lines, place

_SMALLEST, _LARGEST = (f"{end}_size_of_SFS_bin_used_for_estimation" for end in ("smallest", "largest"))
_REQUIRED = ("nseq", "whether_folded", "SFS")
_KEYS = {key.lower(): key for key in (*_REQUIRED, "L", _SMALLEST, _LARGEST, "mu", "year_per_generation")}


def opens_blueprint(line: str) -> bool:
    return bool(re.match(r'"?(nseq|whether_folded)\s*:', line, re.IGNORECASE))


def read_blueprint(path: Path, request: Request) -> Unlinked:
    """Its SFS starts at class 1, and L counts the invariant sites too."""
    settings = _settings(path)

    def numbers(key: str) -> list[float]:
        return parse_rows(path, [spaced_row(*settings[key])])[0]

    def whole_number(key: str, least: int, most: int) -> int:
        if len(values := numbers(key)) != 1 or not least <= values[0] <= most or values[0] % 1:
            raise fault(path, settings[key][0], f"{key} must be a whole number from {least:,} to {most:,}")
        return int(values[0])

    n, (line, folding) = whole_number("nseq", 2, MAX_SAMPLE_SIZE), settings["whether_folded"]
    if folding.lower() not in ("true", "false"):
        raise fault(path, line, f"whether_folded must be true or false, not {folding[:40]!r}")
    folded, counts, line = folding.lower() == "true", numbers("SFS"), settings["SFS"][0]
    classes = n // 2 if folded else n - 1
    if not classes <= len(counts) < n or any(counts[classes:]):
        kind = "a folded" if folded else "an unfolded"
        raise fault(path, line, f"{kind} SFS of {n} sequences has classes 1 to {classes}, but this has {len(counts)}")
    spectrum = one_population(Joint(path, line, np.pad(counts, (1, n - len(counts))), folded), request)

    smallest = whole_number(_SMALLEST, 1, classes) if _SMALLEST in settings else 1
    largest = whole_number(_LARGEST, smallest, n) if _LARGEST in settings else classes
    # Folding pairs each class past n / 2 with one below it, which must not go with it.
    unused = [*range(1, smallest), *range(largest + 1, n // 2 + 1 if spectrum.folded else n)]
    notes = [f"Read {path} as a Stairway Plot blueprint.", *spectrum.notes]
    if unused:
        notes.append(f"It uses classes {smallest} to {largest}, so the others are omitted.")
    length = None
    if "L" in settings:
        if len(values := numbers("L")) != 1 or values[0] < sum(counts) - 1:
            raise fault(
                path, settings["L"][0], f"L must be one number, at least the {sum(counts):,.0f} sites of the SFS"
            )
        if values[0] > 2 * sum(counts):
            length = values[0]
        else:
            notes.append("Its L leaves few sites invariant, so it counts SNPs, and does not give the length.")
    options = {"mu": "--mutation-rate", "year_per_generation": "--generation-time"}
    if held := [f"{option} {settings[key][1]}" for key, option in options.items() if key in settings]:
        notes.append(f"Its own scaling is not applied; to use it, pass {' '.join(held)}.")
    with located(place(path, line)):
        return replace(spectrum.omit(unused), notes=tuple(notes), length=length)


def _settings(path: Path) -> dict[str, Line]:
    """The line and value of each key that bears on the data."""
    settings: dict[str, Line] = {}
    for number, line in filled(numbered_lines(path, errors="replace", longest=LONGEST_ROW)):
        name, _, value = line.partition("#")[0].partition(":")
        key, value = _KEYS.get(name.strip(' "').lower()), value.strip(SEPARATORS + '"')
        if key and value and settings.setdefault(key, (number, value))[1] != value:
            raise fault(path, number, f"{key} is set on line {settings[key][0]} already")
    for key in _REQUIRED:
        if key not in settings:
            raise fault(path, 1, f"a Stairway Plot blueprint needs a line that sets {key}")
    return settings
