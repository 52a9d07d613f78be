"""Results for each locus as a CSV file."""

import csv
from collections.abc import Mapping, Sequence

from numpy.typing import NDArray

from jaxsfs._runtime.files import PathLike, atomic_path
from jaxsfs.io.spectra.table import as_text

FORMAT_VERSION = 1


def write_loci(names: Sequence[str], columns: Mapping[str, NDArray], path: PathLike, *, overwrite: bool) -> None:
    with (
        atomic_path(path, overwrite=overwrite) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["locus", *columns, "format_version"])
        rows = zip(map(as_text, names), *(column.tolist() for column in columns.values()), strict=True)
        writer.writerows((*row, FORMAT_VERSION) for row in rows)
