"""The spectra table: a CSV file with one row for each locus."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, compress, islice
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs._runtime.files import PathLike, atomic_path
from jaxsfs.data.coordinates import Coordinates
from jaxsfs.data.spectra import MAX_LENGTH, LengthSource, LocusError, Spectra, require_size
from jaxsfs.io.cells import has_row_labels, is_number_like, parse_number, split_cells
from jaxsfs.io.spectra.table_pieces import piece_columns, read_pieces
from jaxsfs.io.text import SEPARATORS, Line, fault, is_filler, numbered_lines, place, plain, some
from jaxsfs.models.histories import MAX_PLOIDY

FORMAT_VERSION = 4
# The columns that later versions added. A table is written as the earliest version that holds it.
_ADDED_IN = {"omitted": 2, "ploidy": 3, "thinned": 3, "length_source": 3}
# Earlier tables may have had columns of these names for other things, so they count only from their version on.
_PLACED_IN, _PLACES, _PIECE = 4, ("contig", "start", "end"), re.compile(r"piece\d+")
_CELLS_AT_ONCE = 1 << 14
_MOST_COLUMNS = 20_000  # a spreadsheet may save all of its 16,384
_FLAGS = ("folded", "invariant_kept", "four_gamete_failure")
_COLUMNS = {name.replace("_", ""): name for name in ("format_version", "locus", "n", "length", *_ADDED_IN, *_FLAGS)}
_TRUTH = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}
_EMPTY = ("", "NA", "N/A", "NAN")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Names that a spreadsheet would run, trim, or turn into a number, time, date or truth value.
_NOT_PLAIN_TEXT = re.compile(
    rf"[-=+@'#\s].*|.*\s|[\d.,/ -]*(e[-+]?\d+)?%?|[\d:]+|{_MONTH}[- ]?\d+|\d+[- ]?{_MONTH}|true|false",
    re.IGNORECASE | re.DOTALL,
)


def write_spectra(spectra: Spectra, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a table that ``read_spectra``, spreadsheets and pandas all read.

    Parameters
    ----------
    spectra
        ``dropped`` and ``notes`` are not stored.
    path
        Appears only once it is complete.
    overwrite
        Replace an existing file.
    """
    if not isinstance(spectra, Spectra):
        raise InputError(
            "a table holds loci, so a spectrum of unlinked sites would be misread from it; fit it directly"
        )
    failures = set(spectra.four_gamete_failures)
    names = list(map(as_text, spectra.names))
    metadata: dict[str, list] = {
        "folded": spectra.folded.astype(int).tolist(),
        "invariant_kept": [int(spectra.invariant_kept)] * len(spectra),
        "four_gamete_failure": [int(name in failures) for name in spectra.names],
    }
    added = {
        "omitted": " ".join(f"S{number}" for number in spectra.omitted),
        "ploidy": spectra.ploidy,
        "thinned": int(spectra.thinned),
        "length_source": spectra.length_source != "stated" and spectra.length_source,
    }
    added = {name: value for name, value in added.items() if value}
    version = max((_ADDED_IN[name] for name in added), default=1)
    metadata = {name: [value] * len(spectra) for name, value in added.items()} | metadata
    if (places := spectra.coordinates) is not None:
        cells = list(map(as_text, places.contigs)), places.starts.tolist(), places.ends.tolist()
        version, metadata = _PLACED_IN, metadata | dict(zip(_PLACES, cells, strict=True)) | piece_columns(spectra)
    metadata["format_version"] = [version] * len(spectra)
    if spectra.lengths is not None:
        metadata = {"length": [repr(x).removesuffix(".0") for x in spectra.lengths.tolist()], **metadata}
    classes = spectra.counts.shape[1]
    step = max(64, _CELLS_AT_ONCE // classes)
    with (
        atomic_path(path, overwrite=overwrite) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["locus", "n", *(f"S{j}" for j in range(1, classes + 1)), *metadata])
        for first in range(0, len(spectra), step):
            rows = slice(first, first + step)
            columns = [names[rows], spectra.n[rows].tolist(), *spectra.counts[rows].T.tolist()]
            writer.writerows(zip(*columns, *(values[rows] for values in metadata.values()), strict=True))


def as_text(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would not leave as it is."""
    return "'" + name if _NOT_PLAIN_TEXT.fullmatch(name) else name


def header_separator(line: str) -> str | None:
    """The separator if this line is a table's header."""
    if not re.search(r"[sS][\s_.0-]{0,9}1", line := plain(line)):
        return None
    return next((s for s in SEPARATORS if {"n", "S1"} <= set(map(_column, split_cells(line, s)))), None)


def read_table(path: Path, *, folded: bool) -> Spectra:
    """Read a table. With ``folded``, rows that stop short of class n - 1 are taken as folded already."""
    source = numbered_lines(path)
    found = ((number, line, separator) for number, line in source if (separator := header_separator(line)))
    header_line, titles, separator = next(found, (1, "n,S1", ","))
    opening = list(islice(source, 1))
    header = split_cells(plain(titles), separator)
    if opening and header[0] and has_row_labels(titles, opening[0][1]):
        header.insert(0, "")
    columns = [_column(title) for title in header]
    classes = _class_columns(columns, path, header_line)
    parts, notes = [], []
    loci = 0
    for lines, cells in _chunks(chain(opening, source), path, header_line, separator, columns):
        require_size(loci + len(lines), len(classes), place(path, lines[-1]))
        chunk = _Chunk(path, lines, separator, {c: cells[i :: len(columns)] for i, c in enumerate(columns)})
        parts.append(chunk.spectra(classes, first_locus=loci + 1, folded=folded))
        if parts[-1].invariant_kept != parts[0].invariant_kept:
            raise fault(path, lines[0], "invariant_kept must be the same on every row")
        loci += len(lines)
    if not parts:
        raise fault(path, header_line, "the table has a header but no locus")
    known = {*_COLUMNS.values(), *classes, *chunk.placing, ""}
    if unknown := [title for title, column in zip(header, columns, strict=True) if column not in known]:
        notes.append(f"Ignored columns of {path}: {some(unknown)}.")
    spectra = Spectra.concatenate(parts)
    if repeats := loci - len(set(spectra.names)):
        notes.append(f"{repeats:,} rows of {path} repeat a locus's name; each counts as its own locus.")
    return replace(spectra, notes=tuple(notes))


def _column(title: str) -> str:
    """A header cell's canonical name, whatever its case and spacing."""
    key = re.sub(r"[\s_.-]", "", title.lower())
    return f"S{int(key[1:])}" if re.fullmatch(r"s\d{1,9}", key) else _COLUMNS.get(key, key)


def _class_columns(columns: list[str], path: Path, line: int) -> list[str]:
    if len(columns) > _MOST_COLUMNS:
        raise fault(path, line, f"the columns are past the limit of {_MOST_COLUMNS:,}")
    seen = set()
    for column in filter(None, columns):
        if column in seen:
            raise fault(path, line, f"the column {column} appears twice")
        seen.add(column)
    classes = [f"S{j}" for j in range(1, 1 + sum(column[0] == "S" for column in seen - {"S0"}))]
    if lacking := [column for column in classes if column not in seen]:
        raise fault(path, line, f"the header skips the column {lacking[0]}")
    return classes


def _chunks(
    source: Iterator[Line], path: Path, header_line: int, separator: str, columns: list[str]
) -> Iterator[tuple[list[int], list[str]]]:
    """Yield line numbers and the rows' cells end to end, without blank rows and comments."""
    width, n_column = len(columns), columns.index("n")
    text = (f"{plain(line).strip() if separator == ' ' else line}\n" for _, line in source)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    step = max(256, _CELLS_AT_ONCE // width)
    lines: list[int] = []
    cells: list[str] = []
    last = header_line
    try:
        for row in reader:
            line, last = last + 1, header_line + reader.line_num
            if last > line and any(_holds_rows(cell, separator) for cell in row):
                raise fault(path, line, "a quotation mark is not closed on this line, so it takes in the rows below")
            if len(row) != width or not row[n_column].isdigit():
                sized = "".join(row[n_column : n_column + 1]).strip()  # a locus's name may start with # too
                if is_filler("".join(row)) or (row[0].startswith("#") and not (sized and is_number_like(sized))):
                    continue
                if "".join(row[width:]).strip():
                    cause = f"this row has {len(row)} cells, but the header has {width}"
                    raise fault(path, line, cause)
                row = [*row, *[""] * width][:width]
            lines.append(line)
            cells += row
            if len(lines) == step:
                yield lines, cells
                lines, cells = [], []
    except csv.Error as error:
        raise fault(path, last + 1, f"unbalanced quotes or a huge cell: {error}") from error
    if lines:
        yield lines, cells


def _holds_rows(cell: str, separator: str) -> bool:
    below = re.split(f"[\n{separator}]", cell.partition("\n")[2])
    return sum(is_number_like(word) for word in map(str.strip, below) if word) > 1


class _Chunk:
    """Some rows of a table, as columns of text."""

    def __init__(self, path: Path, lines: list[int], separator: str, cells: dict[str, list[str]]) -> None:
        self.path, self.lines, self.cells = path, lines, cells
        self.number = partial(parse_number, separator=separator)
        self.placing: list[str] = []

    def spectra(self, classes: list[str], *, first_locus: int, folded: bool) -> Spectra:
        n = self.required("n", self.number, 0)
        version = self.required("format_version", self.number, FORMAT_VERSION)
        self.refuse(
            ~np.isin(version, range(1, FORMAT_VERSION + 1)),
            f"the table has format version {version.max():g}, and this jaxsfs reads up to {FORMAT_VERSION};"
            " upgrade jaxsfs",
        )
        counts = self.parse(classes, self.number).T
        empty = np.isnan(counts)
        filled = np.where(empty.any(1), empty.argmax(1), len(classes))
        is_folded = self.required("folded", _truth, folded & (filled < n - 1)).astype(bool)
        counts[empty] = 0
        try:
            spectra = Spectra.from_counts(
                counts,
                n=n,
                folded=is_folded,
                names=self.names(first_locus),
                lengths=self.required("length", self.number, 0) if "length" in self.cells else None,
            )
        except LocusError as error:
            raise fault(self.path, self.lines[error.index], str(error)) from error
        blank = filled < np.where(is_folded, n // 2, n - 1)
        self.refuse(
            blank,
            f"S{filled[blank.argmax()] + 1} is empty; write 0, or pass --folded if the row is folded",
        )
        kept = self.required("invariant_kept", _truth, 1)
        self.refuse(kept != kept[0], "invariant_kept must be the same on every row")
        self.refuse((kept == 0) & ~counts.any(1), "this locus is invariant, but invariant_kept is 0")
        failures = list(compress(spectra.names, self.required("four_gamete_failure", _truth, 0).tolist()))
        spectra = replace(spectra, invariant_kept=bool(kept[0]), four_gamete_failures=failures)
        ploidy, thinned = self.required("ploidy", self.number, 0), self.required("thinned", _truth, 0)
        self.refuse(
            (ploidy != ploidy[0]) | ~np.isin(ploidy, range(MAX_PLOIDY + 1)),
            "ploidy must be one whole number for all rows",
        )
        source = get_args(LengthSource)[int(self.required("length_source", _source_rank, 0).max())]
        spectra = replace(spectra, ploidy=int(ploidy[0]) or None, thinned=bool(thinned.any()), length_source=source)
        if "format_version" in self.cells and version.min() >= _PLACED_IN and set(_PLACES) <= set(self.cells):
            spectra = self.placed(spectra)
        with located(place(self.path, self.lines[0])):
            return spectra.omit(self.omitted())

    def placed(self, spectra: Spectra) -> Spectra:
        """With their coordinates and pieces."""
        pieces = list(filter(_PIECE.fullmatch, self.cells))
        self.placing = [*_PLACES, *pieces]
        limits = np.array([self.required(column, self.number, 0) for column in _PLACES[1:]])
        whole = (limits >= 0) & (limits < MAX_LENGTH) & (limits == np.floor(limits))
        self.refuse(~whole.all(axis=0), "start and end must be whole and not negative")
        contigs = np.array([cell.removeprefix("'") for cell in self.cells["contig"]], object)
        spectra = replace(spectra, coordinates=Coordinates(contigs, *limits.astype(np.int64)))
        cells = [["" if cell.strip().upper() in _EMPTY else cell for cell in self.cells[column]] for column in pieces]
        with located(str(self.path)):
            return replace(spectra, pieces=read_pieces(spectra, cells))

    def omitted(self) -> set[int]:
        """What any row omits."""
        words = set(plain(" ".join(set(self.cells.get("omitted", ())))).upper().split()) - set(_EMPTY)
        if odd := [word for word in words if not re.fullmatch(r"S?-?\d{1,9}", word)]:
            raise InputError(f"omitted lists classes, such as S1 S2 or S-1, not {odd[0][:40]!r}")
        return {int(word.removeprefix("S")) for word in words}

    def names(self, first_locus: int) -> list[str]:
        # Only tables that we wrote, which have a version, guard names with an apostrophe.
        guard = "'" if "format_version" in self.cells else None
        cells = self.cells.get("locus", [""] * len(self.lines))
        return [c[1:] if c[:1] == guard else c.strip() or f"L{i}" for i, c in enumerate(cells, first_locus)]

    def parse(self, columns: list[str], convert: Callable[[str], float]) -> NDArray[np.float64]:
        """Shape (columns, rows), NaN where empty. Cells repeat a lot, so each text is converted once."""
        cells = list(chain.from_iterable(self.cells[column] for column in columns))
        values = dict.fromkeys(cells, np.nan)
        for cell in values:
            try:
                if cell.strip().upper() not in _EMPTY:
                    values[cell] = convert(cell.strip())
            except ValueError as error:
                column, row = divmod(cells.index(cell), len(self.lines))
                raise fault(self.path, self.lines[row], f"{columns[column]} {error}") from error
        return np.fromiter(map(values.__getitem__, cells), float, len(cells)).reshape(len(columns), -1)

    def required(self, column: str, convert: Callable[[str], float], default: float | NDArray) -> NDArray:
        """A column without empty cells, or ``default`` if the table lacks it."""
        if column not in self.cells:
            return np.broadcast_to(default, len(self.lines))
        values = self.parse([column], convert)[0]
        self.refuse(np.isnan(values), f"{column} is empty or NA; every row below the header must be a locus")
        return values

    def refuse(self, faulty: NDArray[np.bool_], cause: str) -> None:
        if faulty.any():
            raise fault(self.path, self.lines[faulty.argmax()], cause)


def _source_rank(text: str) -> float:
    if text.lower() not in get_args(LengthSource):
        raise ValueError(f"is {text[:40]!r}, not one of {', '.join(get_args(LengthSource))}")
    return get_args(LengthSource).index(text.lower())


def _truth(text: str) -> float:
    if (value := _TRUTH.get(text.lower().removesuffix(".0"))) is None:
        raise ValueError(f"is {text[:40]!r}, not 0 or 1")
    return value
