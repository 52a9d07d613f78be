"""Spectra from plain lists, for the exact solver's tests."""

import numpy as np

from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.exact import exact_logliks


def spectra_of(rows, n=None, folded=False):
    """``n`` and ``folded`` are one value or one a row. By default n is one more than the row's length."""
    rows = np.asarray(rows)
    sizes = np.broadcast_to(rows.shape[1] + 1 if n is None else n, len(rows))
    counts = np.pad(rows, ((0, 0), (0, max(sizes.max(initial=0) - 1 - rows.shape[1], 0)))).astype(np.int32)
    return Spectra(counts, sizes, np.broadcast_to(folded, len(rows)), [f"L{i}" for i in range(len(rows))])


def logliks(rows, model, n=None, folded=False, scales=1.0):
    return exact_logliks(spectra_of(rows, n, folded), model, np.broadcast_to(scales, len(rows)))
