"""A scanned surface to a file: its numbers or its plot."""

import csv
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from jaxsfs._runtime.files import PathLike, atomic_path
from jaxsfs.models import PARAMETERS

if TYPE_CHECKING:
    from jaxsfs.inference.results import Scan

FORMAT_VERSION = 1
PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def is_plot_path(path: PathLike) -> bool:
    """Whether ``write_scan`` would write a plot there."""
    return Path(path).suffix.lower() in PLOT_SUFFIXES


def write_scan(scan: "Scan", path: PathLike, *, overwrite: bool = False) -> None:
    """Write a scan as a plot if ``path`` ends in .png, .pdf or .svg, and otherwise as CSV.

    The CSV has a row for each point, β varying fastest, and the columns theta, growth, beta, loglik, se and
    format_version. The version is a column so that any CSV reader takes the file as it is.

    Parameters
    ----------
    scan
        The result of ``scan``.
    path
        The file, which appears whole or not at all.
    overwrite
        Replace an existing file.

    Raises
    ------
    InputError
        If the file exists and ``overwrite`` is false, or if it cannot be written.
    """
    with atomic_path(path, overwrite=overwrite) as temporary:
        if is_plot_path(path):
            from jaxsfs.report.plot import plot_scan  # matplotlib is slow to import

            plot_scan(scan).savefig(temporary, dpi=150)
        else:
            _write_csv(scan, temporary)


def _write_csv(scan: "Scan", path: Path) -> None:
    points = product(*(getattr(scan, name).tolist() for name in PARAMETERS))
    with path.open("w", encoding="ascii", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*PARAMETERS, "loglik", "se", "format_version"])
        writer.writerows(
            (*point, float(loglik), float(se), FORMAT_VERSION)
            for point, loglik, se in zip(points, scan.loglik.flat, scan.se.flat, strict=True)
        )
