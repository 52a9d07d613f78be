"""One locus as a table of haplotypes, as in Griffiths and Tavaré's genetree: 0s and 1s, then how often each occurs."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxsfs._runtime.errors import located
from jaxsfs.data.gametes import failing_loci
from jaxsfs.data.sites import Fate
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE, MAX_SITES_PER_LOCUS, Spectra
from jaxsfs.io.spectra.number_rows import read_numbers
from jaxsfs.io.text import fault, stem


def read_haplotypes(path: Path) -> Spectra:
    """1 is the derived allele. Without counts, which a 0 in the last column shows, each row is one sequence."""
    lines, rows, notes = read_numbers(path, MAX_SAMPLE_SIZE, 32 * MAX_SITES_PER_LOCUS)
    for line, row in zip(lines, rows, strict=True):
        if len(row) > MAX_SITES_PER_LOCUS:
            raise fault(path, line, f"the sites are past the limit of {MAX_SITES_PER_LOCUS:,}")
        if len(row) != len(rows[0]):
            raise fault(path, line, f"this haplotype has {len(row):,} cells, but line {lines[0]} has {len(rows[0]):,}")
        if not row or not set(row[:-1]) <= {0, 1} or row[-1] not in range(MAX_SAMPLE_SIZE + 1):
            raise fault(path, line, f"a haplotype is 0s and 1s, and then its count, at most {MAX_SAMPLE_SIZE:,}")
    table = np.array(rows, np.int16)
    counted = table[:, -1].max() > 1 or table[:, -1].all()
    alleles, copies = (table[:, :-1], table[:, -1].astype(int)) if counted else (table, np.ones(len(table), int))
    derived, copies = alleles[copies > 0] > 0, copies[copies > 0]
    with located(str(path)):
        counts = np.bincount(copies @ derived, minlength=copies.sum() + 1)[1:-1]
        spectra = Spectra.from_counts(counts, names=[stem(path)])
    monomorphic = derived.shape[1] - spectra.sites
    failed = len(failing_loci(derived ^ derived[0], np.zeros(derived.shape[1], np.int64)))
    note = f"Read {path} as {len(derived)} haplotypes{' with their counts' * bool(counted)}, in which 1 is derived."
    return replace(
        spectra,
        dropped={Fate.MONOMORPHIC.reason: monomorphic} if monomorphic else {},
        four_gamete_failures=tuple(spectra.names) * failed,
        notes=(note, *notes),
    )
