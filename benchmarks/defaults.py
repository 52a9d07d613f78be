"""How often a fit with no options holds the true N₀, on VCFs from msprime with real data's complications."""

import time
from collections import Counter
from typing import NamedTuple

import msprime
import numpy as np

import jaxsfs
from benchmarks.measure import show
from tests.reference.genomes import RATE, SIZE, contigs, vcf_text

SETS, DECLINED, FIRST_SEED = 50, 3_000, 50_001
HISTORIES = {
    "constant": msprime.Demography.isolated_model([SIZE]),
    "growth": msprime.Demography.isolated_model([SIZE], growth_rate=[3 / (2 * SIZE)]),
    "decline": msprime.Demography.isolated_model([DECLINED]),
}
HISTORIES["decline"].add_population_parameters_change(1_500, initial_size=2 * SIZE)


class Cell(NamedTuple):
    history: str
    loci: int
    bases: int
    recombination: float
    shape: float | None
    people: int


CELLS = (
    Cell("constant", 5, 5_000, 0, None, 4),
    Cell("constant", 50, 5_000, 0, 4, 4),
    Cell("growth", 50, 10_000, 0, None, 4),
    Cell("growth", 50, 10_000, 0, 4, 4),
    Cell("constant", 5, 20_000, 1e-8, 4, 10),
    Cell("growth", 15, 20_000, 1e-8, None, 10),
    Cell("constant", 100, 5_000, 1e-8, None, 10),
    Cell("growth", 500, 5_000, 1e-8, 4, 10),
    Cell("decline", 500, 5_000, 1e-8, 4, 10),
    Cell("constant", 1, 900_000, 1e-8, None, 10),
    Cell("growth", 2, 2_000_000, 1e-8, None, 10),
    Cell("decline", 3, 2_000_000, 1e-8, None, 10),
    Cell("decline", 20, 5_000, 1e-8, None, 10),
)


def default_fits(args, cells=CELLS, sets=SETS):
    header = ["History", "Loci", "Bases", "Recombine", "Rates", "Held", "Finite", "Bias over half-width", "Width"]
    rows = [_row(cell, sets, args.work / "defaults.vcf") for cell in cells]
    show(f"Default fits of {sets} data sets a cell", [*header, "Right history", "Full", "CPU s"], rows)


def _row(cell, sets, path):
    truth, found, counts, start = DECLINED if cell.history == "decline" else SIZE, [], Counter(), time.process_time()
    first, options = FIRST_SEED + 1_000 * CELLS.index(cell), {"recombination": cell.recombination, "shape": cell.shape}
    for seed in range(first, first + sets):
        genome = contigs(seed, cell.loci, cell.bases, cell.people, HISTORIES[cell.history], **options)
        path.write_text(vcf_text(genome))
        fit = jaxsfs.fit(data := jaxsfs.read_spectra(path))
        scale = 4 * jaxsfs.Units(RATE).locus_rate(data)
        found.append(np.array([fit.estimates["theta"], *fit.intervals["theta"]]) / scale)
        counts.update(right=fit.history == cell.history.replace("constant", "growth"), full=fit.likelihood == "full")
    estimate, low, high = np.transpose(found)
    finite = np.isfinite(high)
    return [
        cell.history,
        cell.loci,
        cell.bases,
        "yes" if cell.recombination else "no",
        "uneven" if cell.shape else "even",
        np.sum((low <= truth) & (truth <= high)),
        finite.sum(),
        round(np.median((estimate - truth)[finite] / ((high - low)[finite] / 2)), 2),
        round(np.median(high - low) / truth, 2),
        counts["right"],
        counts["full"],
        (time.process_time() - start) / sets,
    ]
