"""DIYABC's output: observed statistics, and the reference table in binary."""

import math
import re
import struct
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import require_inside
from jaxsfs.io.cells import is_number_like, parse_number, split_cells
from jaxsfs.io.spectra.number_rows import uncommented
from jaxsfs.io.text import fault, numbered_lines
from jaxsfs.models.scenarios.model import Draws, ScenarioModel

OBSERVED, TABLE = "statobsRF.txt", "reftableRF.bin"

_UNDEFINED = re.compile(r"[-+]?(nan?|n/a|inf)", re.IGNORECASE)


def read_observed_rows(path: Path) -> list[dict[str, float]]:
    """For each data set, names to values, which may be NaN."""
    lines = list(uncommented(numbered_lines(path, errors="replace")))
    first = next((i for i in range(1, len(lines)) if _holds_values(lines[i][1])), None)
    if first is None:
        raise fault(path, 1, "expected a line of statistics' names, and one of their values")
    heading, titles = lines[first - 1]
    separator = next((mark for mark in ";,|" if mark in titles), " ")
    names, *table = (split_cells(line.replace("\t", " "), separator) for _, line in lines[first - 1 :])
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise fault(path, heading, f"expected each statistic's name once, but {repeated[0][:40]!r} repeats")
    rows = []
    for (number, _), cells in zip(lines[first:], table, strict=True):
        if len(cells) != len(names):
            raise fault(path, number, f"there are {len(cells):,} values for {len(names):,} names of statistics")
        row = {}
        for name, cell in zip(names, cells, strict=True):
            try:
                row[name] = math.nan if _UNDEFINED.fullmatch(cell) else parse_number(cell, separator, grouped=False)
            except ValueError as error:
                raise fault(path, number, f"{name[:40]} {error}") from error
        rows.append(row)
    return rows


def _holds_values(line: str) -> bool:
    words = re.findall(r'[^\s;,|"]+', line)
    return 3 * sum(map(is_number_like, words)) > 2 * len(words)


def read_observed(path: Path) -> dict[str, float]:
    first, *others = read_observed_rows(path)
    if others:
        raise InputError(f"{path} holds {len(others) + 1} data sets; keep one there, and pass the rest with --data")
    return first


def format_observed(values: Mapping[str, float]) -> str:
    """abcranger finds a number only if it has blanks of its own on both sides."""
    names = "".join(f" {name:>22} " for name in values)
    numbers = "".join(f" {value:22.15e} " for value in values.values())
    return f"{names}\n\n{numbers}\n"


def stored_columns(model: ScenarioModel) -> list[list[int]]:
    """For each scenario, the model's parameters that DIYABC stores: by first appearance, then groups' means."""
    columns = {name: i for i, name in enumerate(model.parameters)}
    return [[columns[name] for name in roles if name in columns] for roles in model.roles]


def table_head(model: ScenarioModel, counts: Sequence[int], statistics: int) -> bytes:
    """What precedes the records, given how many each scenario has."""
    numbers = [sum(counts), len(counts), *counts, *map(len, stored_columns(model)), statistics]
    return np.array(numbers, "<i4").tobytes()


def table_records(model: ScenarioModel, draws: Draws, statistics: NDArray[np.float32]) -> bytes:
    columns, numbers = stored_columns(model), draws.scenarios.astype("<i4")
    rows = zip(numbers, draws.parameters.astype("<f4"), statistics.astype("<f4"), strict=True)
    return b"".join(k.tobytes() + values[columns[k - 1]].tobytes() + row.tobytes() for k, values, row in rows)


class BinaryTable:
    """A ``reftableRF.bin`` made under ``model``.

    Attributes
    ----------
    records, statistics
        How many its head promises.
    """

    def __init__(self, path: Path, model: ScenarioModel) -> None:
        self.path, self._model, self._columns = path, model, stored_columns(model)
        count = len(self._columns)
        self._start = 4 * (3 + 2 * count)
        try:
            with require_inside(path).open("rb") as file:
                head = np.frombuffer(file.read(self._start).ljust(self._start, b"\0"), "<i4").tolist()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        self.records, self.statistics = head[0], head[-1]
        if head[1] != count or head[2 + count : -1] != list(map(len, self._columns)) or min(head[0], head[-1]) < 1:
            raise InputError(
                f"{path} is empty or was made under another header: this one has {count} scenarios, with"
                f" {', '.join(str(len(columns)) for columns in self._columns)} parameters"
            )

    def chunks(self, size: int) -> Iterator[tuple[Draws, NDArray[np.float32]]]:
        """The records in order. A file that stops short gives those that are whole."""
        with self.path.open("rb") as file:
            file.seek(self._start)
            for start in range(0, self.records, size):
                rows: list[tuple[int, NDArray[np.float32]]] = []
                while len(rows) < min(size, self.records - start) and len(word := file.read(4)) == 4:
                    (scenario,) = struct.unpack("<i", word)
                    if not 1 <= scenario <= len(self._columns):
                        raise InputError(f"{self.path} is damaged: record {start + len(rows) + 1:,} names no scenario")
                    length = 4 * (len(self._columns[scenario - 1]) + self.statistics)
                    if len(body := file.read(length)) == length:
                        rows.append((scenario, np.frombuffer(body, "<f4")))
                if not rows:
                    return
                parameters = np.full((len(rows), len(self._model.parameters)), np.nan)
                for row, (scenario, values) in zip(parameters, rows, strict=True):
                    row[self._columns[scenario - 1]] = values[: -self.statistics]
                scenarios = np.array([scenario for scenario, _ in rows], np.int32)
                yield Draws(scenarios, parameters), np.stack([values[-self.statistics :] for _, values in rows])
