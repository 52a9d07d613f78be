"""Results of scenario choice and estimation as rows of text, for the terminal and the report alike."""

import math
from collections import Counter

from jaxsfs.abc.analysis.results import DISTURBED, FLAWED, Check, Choice, Estimates
from jaxsfs.data.markers import Markers, Microsatellite
from jaxsfs.report.numbers import counted

Rows = list[list[str]]
TESTED_ON = {
    FLAWED: "As the data fit poorly, errors are those on records with flaws.",
    DISTURBED: "The data are unlike any record, so robust networks answered. Errors are theirs on disturbed records.",
}


def figure(value: float, digits: int = 3) -> str:
    """Some significant digits, with no exponent for ordinary sizes."""
    if not math.isfinite(value):
        return "n/a"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def group_lines(markers: Markers) -> list[str]:
    lines = []
    for group in sorted({locus.group for locus in markers.loci}):
        loci = [locus for locus in markers.loci if locus.group == group]
        sort = "microsatellite" if isinstance(loci[0], Microsatellite) else "sequence alignment"
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in Counter(locus.kind for locus in loci).items())
        missing = 1 - sum(locus.called.sum() for locus in loci) / max(sum(locus.ploidy.sum() for locus in loci), 1)
        lines.append(f"Group {group}: {counted(len(loci), sort)} ({kinds}), with {missing:.1%} of gene copies missing")
    return lines


def verdict(choice: Choice) -> str:
    members = choice.groups[choice.scenario - 1]
    best = f"scenario {members[0]}" if len(members) == 1 else f"the group of scenarios {', '.join(map(str, members))}"
    return (
        f"The best is {best}, with posterior probability {choice.posterior_probability:.3f}"
        f" ± {choice.probabilities_se[choice.scenario - 1]:.3f}."
        f" The prior error rate is {choice.prior_error:.3f} ± {choice.prior_error_se:.3f}.{tested_line(choice)}"
    )


def tested_line(answer: Choice | Estimates) -> str:
    """A sentence to append, unless the errors are those on the table's own records."""
    return f" {TESTED_ON[answer.tested_on]}" if answer.tested_on in TESTED_ON else ""


def choice_rows(choice: Choice) -> Rows:
    cells = zip(group_names(choice), choice.votes, choice.probabilities, choice.probabilities_se, strict=True)
    return [["Scenario", "Votes", "Probability"], *([n, f"{v:,}", f"{p:.3f} ± {se:.3f}"] for n, v, p, se in cells)]


def confusion_rows(choice: Choice) -> Rows:
    rows = [
        [name, *(f"{count:,}" for count in row), f"{1 - row[i] / sum(row):.3f}" if sum(row) else "n/a"]
        for i, (name, row) in enumerate(zip(group_names(choice), choice.confusion, strict=True))
    ]
    return [["True scenario", *(f"chose {name}" for name in group_names(choice)), "Error"], *rows]


def estimate_rows(estimates: Estimates) -> Rows:
    return [["Target", "Median", "Mean", "90% interval", "NMAE", "Local NMAE", "Coverage"]] + [
        [
            name,
            f"{figure(e.median)} ± {figure(e.se['median'], 2)}",
            f"{figure(e.mean)} ± {figure(e.se['mean'], 2)}",
            f"{figure(e.q05)} to {figure(e.q95)}",
            f"{e.nmae_median:.3f} ± {e.se['nmae_median']:.3f}",
            figure(e.local_nmae_median),
            f"{e.coverage90:.3f} ± {e.se['coverage90']:.3f}",
        ]
        for name, e in estimates.targets.items()
    ]


def fit_line(check: Check, source: str) -> str:
    looks = "do not look" if check.misfit else "look"
    return f"The data {looks} like simulations from {source}: p = {check.p_value:.3g} ± {check.p_value_se:.2g}."


def scenario_fit_rows(check: Check) -> Rows:
    outer = {k: sum(not 0.01 <= share <= 0.99 for share in tails.values()) for k, tails in check.scenario_tails.items()}
    rows = ([str(k), f"{p:.3g}", f"{outer[k]} of {len(check.tails):,}"] for k, p in check.scenario_p_values.items())
    return [["Scenario", "p", "Statistics in a 1% tail"], *rows]


def extreme_rows(check: Check) -> Rows:
    return [["Statistic", "Share of simulations below"], *([name, f"{x:.4f}"] for name, x in check.extreme().items())]


def group_names(choice: Choice) -> list[str]:
    return ["+".join(map(str, group)) for group in choice.groups]
