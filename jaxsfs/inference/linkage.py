"""Signs that loci are not single, independent genealogies, and the choice of likelihood that follows."""

import re

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import Spectra
from jaxsfs.data.unlinked import Data, Unlinked
from jaxsfs.inference.composite import LEAST_BLOCKS

LIKELIHOODS = ("auto", "full", "composite")
_FAILURES_PER_ROOT = 0.3  # the bias grows with the share that fail, and the standard error falls with the root
_LEAST_FAILURES = 3
_WINDOW = re.compile(r"(.*):(\d+)-\d+")


def choose_likelihood(data: Data, asked: str) -> tuple[bool, list[str]]:
    """Whether to use the composite likelihood, and notes that say why."""
    if asked not in LIKELIHOODS:
        raise InputError(f"likelihood must be one of {', '.join(LIKELIHOODS)}, not {asked}")
    if isinstance(data, Unlinked):
        if asked == "full":
            raise InputError("a spectrum of unlinked sites has no full likelihood; read it as one locus if it is one")
        return True, []
    if data.thinned and asked != "full":
        return True, []
    if asked == "auto" and data.length_source == "total":
        return True, ["Only the total length is known, not each locus's, so this fit uses the composite likelihood."]
    if asked != "auto" or len(data) < 2 * LEAST_BLOCKS:
        return asked == "composite", []
    failures, able = len(data.four_gamete_failures), np.count_nonzero(data.counts[:, 1:].sum(axis=1) > 1)
    if failures >= max(_FAILURES_PER_ROOT * able**0.5, _LEAST_FAILURES):
        cause = f"{failures:,} of {len(data):,} loci fail the four-gamete test, which biases the full likelihood"
    elif (correlation := neighbour_correlation(data)) > 0:
        cause = f"Neighbouring windows are linked (their diversity has a correlation of {correlation:.2f})"
    elif data.length_source == "unknown":
        cause = "The loci may differ in length, which the full likelihood would take for a sign of their history"
    else:
        return False, []
    return True, [
        f"{cause}. So this fit uses the composite likelihood of all loci, with intervals from how blocks of them"
        " disagree. --likelihood full overrides that."
    ]


def neighbour_correlation(spectra: Spectra) -> float:
    """The rank correlation of diversity between consecutive windows of a contig, if it is clear; otherwise 0."""
    contigs = np.array([match[1] if (match := _WINDOW.fullmatch(name)) else "" for name in spectra.names])
    pairs = np.flatnonzero((contigs[1:] == contigs[:-1]) & (contigs[1:] != ""))
    if len(pairs) < 2 * LEAST_BLOCKS:
        return 0.0
    from scipy.stats import rankdata

    ranks = rankdata(spectra.counts.sum(axis=1) / spectra.theta_scales)
    ranks -= ranks.mean()
    correlation = float(ranks[pairs] @ ranks[pairs + 1] / len(pairs) / (ranks.var() + 1e-12))
    return correlation if correlation > max(4 / len(pairs) ** 0.5, 0.1) else 0.0
