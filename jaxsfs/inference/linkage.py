"""Signs that loci are not single, independent genealogies, and the choice of likelihood that follows."""

from dataclasses import replace

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import LEAST_BLOCKS, Spectra
from jaxsfs.data.unlinked import Data, Unlinked
from jaxsfs.inference.diagnostics import fills_every_class
from jaxsfs.likelihood.precision import Precision

LIKELIHOODS = ("auto", "full", "composite")
_FAILURES_PER_ROOT = 0.15  # the bias grows with the share that fail, and the standard error falls with the root
_SHUFFLES, _STANDARD_ERRORS = 100, 3.5
_NO_COMB_FROM = 50  # sequences; fewer can fill every class by chance
_MANY_SHORT_LOCI, _MANY_LOCI = 300, 20_000


def choose_likelihood(
    data: Data, asked: str, precision: Precision, *, rates_given: bool = False
) -> tuple[bool, list[str]]:
    """Whether to use the composite likelihood, and notes that say why.

    ``rates_given`` says that the user named ``theta_shape``, of which only the full likelihood takes notice.
    """
    if asked not in LIKELIHOODS:
        raise InputError(f"likelihood must be one of {', '.join(LIKELIHOODS)}, not {asked}")
    if isinstance(data, Unlinked):
        if asked == "full":
            raise InputError("a spectrum of unlinked sites has no full likelihood; read it as one locus if it is one")
        return True, []
    if asked != "auto" or data.thinned:
        return asked != "full", []
    if precision.sampler is not None or precision.particles is not None:  # only the full likelihood has a use for them
        return False, []
    cause = _objection(data)
    if not (cause or rates_given) and _are_many(data):
        cause = "The loci are so many that sampling them would be slow and gain little"
    if not cause:
        return False, []
    return True, [
        f"{cause}. So the likelihood is the composite one, with errors from how stretches of the data disagree."
        " --likelihood full overrides that."
    ]


def for_composite(data: Data) -> Data:
    """A total length includes the absent invariant loci, and their bases are all that it needs of them."""
    return replace(data, invariant_kept=True) if isinstance(data, Spectra) and data.length_source == "total" else data


def neighbour_correlation(spectra: Spectra) -> float:
    """The rank correlation of diversity between consecutive windows of a contig, if it is clear; otherwise 0."""
    pairs = np.flatnonzero(np.diff(spectra.contig_numbers) == 0)
    if len(pairs) < 2 * LEAST_BLOCKS:
        return 0.0
    from scipy.stats import rankdata

    ranks = rankdata(spectra.counts.sum(axis=1) / spectra.theta_scales)
    ranks -= ranks.mean()
    correlation = float(ranks[pairs] @ ranks[pairs + 1] / len(pairs) / (ranks.var() + 1e-12))
    return correlation if correlation > max(4 / len(pairs) ** 0.5, 0.1) else 0.0


def _objection(data: Spectra) -> str:
    """Why the full likelihood does not suit these loci, if it does not."""
    failures, able = len(data.four_gamete_failures), np.count_nonzero(data.counts[:, 1:].sum(axis=1) > 1)
    if data.length_source == "total":
        return "Only the total length is known, and not each locus's"
    if fills_every_class(data) and data.n[0] >= _NO_COMB_FROM:
        return "Every frequency class has sites, which one genealogy of so many sequences does not give"
    if failures and len(data) == 1 and data.ploidy == 1:
        # Mitochondria and clonal species fail the test too, by mutating twice at a site.
        changes = data.pieces is not None and _genealogy_changes(data.pieces)
        return "The locus fails the four-gamete test, and its genealogy changes along it" * changes
    if failures >= max(_FAILURES_PER_ROOT * able**0.5, 1):
        return f"{failures:,} of {len(data):,} loci fail the four-gamete test, which biases the full likelihood"
    if (correlation := neighbour_correlation(data)) > 0:
        return f"Neighbouring windows are linked (their diversity has a correlation of {correlation:.2f})"
    if data.length_source == "unknown" and len(data) >= 2 * LEAST_BLOCKS:
        return "The loci may differ in length by unknown amounts"
    return ""


def _are_many(loci: Spectra) -> bool:
    """Short loci repeat, and the Monte Carlo error of each counts as often. Their sites are all but unlinked anyway."""
    return len(loci) > _MANY_LOCI or np.count_nonzero(loci.counts.sum(axis=1) <= 1) > _MANY_SHORT_LOCI


def _genealogy_changes(pieces: Spectra) -> bool:
    """Whether sites of one class lie together. On one genealogy, a site's class does not depend on its place."""
    counts = pieces.counts[pieces.n == np.bincount(pieces.n).argmax(), 1:]  # every tree has singletons
    places, classes = (np.repeat(own, counts[counts > 0]) for own in np.nonzero(counts))
    rng, totals = np.random.default_rng(0), np.maximum(counts.sum(axis=0), 1)

    def together(classes: np.ndarray) -> float:
        table = np.bincount(places * counts.shape[1] + classes, minlength=counts.size).reshape(counts.shape)
        return float(np.sum(table * (table - 1) / totals / np.maximum(table.sum(axis=1, keepdims=True), 1)))

    shuffled = np.array([together(rng.permutation(classes)) for _ in range(_SHUFFLES)])
    return bool(together(classes) > max(shuffled.mean() + _STANDARD_ERRORS * shuffled.std(), shuffled.max()))
