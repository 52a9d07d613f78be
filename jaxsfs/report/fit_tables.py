"""A fit's results as rows of text, for the terminal and the report alike."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from jaxsfs.io.text import some
from jaxsfs.report.numbers import counted, with_error

if TYPE_CHECKING:
    from jaxsfs.data.unlinked import Data
    from jaxsfs.inference.checks.bootstrap import Bootstrap
    from jaxsfs.inference.checks.comparison import RatioTest
    from jaxsfs.inference.fitting.fitted import Fit, Rival
    from jaxsfs.inference.units import Measure

Rows = list[tuple[str, ...]]
_NAMES_SHOWN = 5


def loglik_line(value: float, error: float, likelihood: str = "full") -> str:
    """State a total log-likelihood and what its error is."""
    kind = "exact" if error == 0 else "Monte Carlo standard error"
    name = "Log-likelihood" if likelihood == "full" else "Composite log-likelihood"
    return f"{name}: {with_error(value, error)} ({kind})"


def data_lines(data: "Data", verb: str = "Read") -> list[str]:
    """What the data hold, and what the reader left out or found at odds with the model."""
    from jaxsfs.data.unlinked import rows_of

    spectra = rows_of(data)
    least, most = int(spectra.n.min()), int(spectra.n.max())
    sizes = f"{least}" if least == most else f"{least} to {most}"
    folding = "folded" if spectra.folded.all() else "partly folded" if spectra.folded.any() else "unfolded"
    held = counted(len(spectra), "locus", "loci") if spectra is data else "one spectrum of unlinked sites"
    lines = [
        f"{verb} {held} of n = {sizes} with {counted(data.sites, 'variable site')}, {folding}.",
        *(f"Dropped {counted(count, 'site')}: {reason}" for reason, count in spectra.dropped.items()),
        *(f"Note: {note}" for note in spectra.notes),
    ]
    if (bases := spectra.callable_bases) is not None:
        source = "inferred from the header and the positions" if spectra.length_source == "inferred" else "as stated"
        lines.insert(1, f"Callable: {counted(round(bases), 'base')}, {source}.")
    if spectra.omitted:
        classes = some([f"{number}" if number > 0 else f"n - {-number}" for number in spectra.omitted], 12)
        lines.append(f"Left out of the data and the likelihood: class {classes}.")
    if not (spectra.invariant_kept or spectra.thinned):
        lines.append("Invariant loci are absent, so likelihoods are conditional on each locus being variable.")
    if failures := spectra.four_gamete_failures:
        shown = ", ".join(failures[:_NAMES_SHOWN]) + (", ..." if len(failures) > _NAMES_SHOWN else "")
        lines.append(
            f"Kept {counted(len(failures), 'locus', 'loci')} that failed the four-gamete test "
            f"(recombination or repeated mutation, which the model lacks): {shown}"
        )
    return lines


def estimate_rows(fit: "Fit", *, thinned: bool) -> Rows:
    rows: Rows = [("parameter", "estimate", "95% interval", "")]
    remarks = {"at a bound": fit.at_bound, "not identified": fit.unidentified}
    for name, value in fit.model.values.items():
        if name == "theta" and thinned:
            rows.append((name, "", "", "withheld"))
            continue
        if name not in fit.estimates:
            rows.append((name, f"{value:g}", "", "fixed"))
            continue
        estimate = with_error(value, error) if (error := fit.estimate_se[name]) else f"{value:.5g}"
        remark = ", ".join(remark for remark, concerned in remarks.items() if name in concerned)
        rows.append((name, estimate, _span(fit.intervals[name]), remark))
    derived = fit.model.form.family.derived(fit.model.values)
    return rows + [(name, f"{value:.4g}", "", "follows from the sizes") for name, value in derived.items()]


def rival_rows(rivals: Mapping[str, "Rival"]) -> Rows:
    rows = [
        (
            name,
            with_error(round(r.delta_aic, 2), r.se),
            f"{r.weight:.3f}",
            ", ".join(f"{k} = {v:.3g}" for k, v in r.estimates.items()),
        )
        for name, r in sorted(rivals.items(), key=lambda item: item[1].delta_aic)
    ]
    return [("history", "AIC - least", "weight", "estimates"), *rows]


def measure_rows(measures: Mapping[str, "Measure"]) -> Rows:
    rows = [(name, _rounded(m.estimate), _span((m.low, m.high)), m.unit) for name, m in measures.items()]
    return [("quantity", "estimate", "95% interval", "unit"), *rows]


def bootstrap_rows(result: "Bootstrap") -> Rows:
    rows = [(name, *map(with_error, ends, result.interval_se[name])) for name, ends in result.intervals.items()]
    return [(f"{result.kind} bootstrap", "2.5%", "97.5%"), *rows]


def ratio_rows(tests: Mapping[str, "RatioTest"]) -> Rows:
    rows = [(null, with_error(round(t.statistic, 3), t.se), f"{t.df}", f"{t.p_value:.2g}") for null, t in tests.items()]
    return [("test of", "statistic", "df", "p"), *rows]


def _span(ends: Iterable[float]) -> str:
    return " to ".join(_rounded(end) if math.isfinite(end) else "unbounded" for end in ends)


def _rounded(value: float) -> str:
    return f"{float(f'{value:.4g}'):,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
