"""dadi's ``.fs``: a line of the array's shape, one of its entries, and perhaps one of their mask."""

import math
import re
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.spectra.joint import Joint, Request, one_population, require_shape
from jaxsfs.io.spectra.number_rows import uncommented
from jaxsfs.io.text import fault, numbered_lines


def dadi_shape(lines: list[str]) -> list[int]:
    """The array's shape, if the first line gives one and the second its entries; else nothing."""
    words = lines[0].split(maxsplit=99) if len(lines) > 1 else []
    shape = [int(word) for word in takewhile(re.compile(r"\d{1,9}").fullmatch, words)]
    flagged = [word.lower() for word in words[len(shape) :][:1]] in (["folded"], ["unfolded"])
    if flagged or len(words) > len(shape) or min(shape, default=0) < 3:
        return shape * flagged
    # A long second line may have been cut short by the caller.
    return shape * (min(math.prod(shape), 2_000) <= len(lines[1].split()) <= math.prod(shape))


def read_dadi(path: Path, request: Request) -> Unlinked:
    """The populations go by name, or by number from 1."""
    lines = list(islice(uncommented(numbered_lines(path, errors="replace")), 4))
    (first, header), shape = lines[0], dadi_shape([line for _, line in lines])
    require_shape(path, first, shape)
    if len(lines) > 3:
        raise fault(path, lines[3][0], "a dadi spectrum ends with its entries and their mask")
    counts, *mask = (_entries(path, *line, shape) for line in lines[1:])
    folded = header.lower().split()[len(shape) :][:1] == ["folded"]
    numbers = [str(number) for number in range(1, len(shape) + 1)]
    names = [re.findall(r'"([^"]*)"', header)[: len(shape)] or numbers, numbers]
    return one_population(Joint(path, lines[1][0], counts, folded, names, mask[0] != 0 if mask else None), request)


def _entries(path: Path, line: int, text: str, shape: list[int]) -> NDArray:
    try:
        return np.array(text.split(maxsplit=math.prod(shape)), float).reshape(shape)
    except ValueError as error:
        raise fault(path, line, f"expected {math.prod(shape):,} numbers; is the file truncated?") from error
