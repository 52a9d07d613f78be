"""DIYABC's SNP statistics, one locus and one column at a time, in exact fractions."""

import math
import statistics
from fractions import Fraction
from itertools import combinations


def _locus_value(family, y, c, n):
    p = [Fraction(a, b) for a, b in zip(y, c, strict=True)]
    h = None
    if c[0] > 1 and (n is None or n[0] > 1):
        h = 2 * p[0] * (1 - p[0]) * Fraction(c[0], c[0] - 1) * (1 if n is None else Fraction(n[0], n[0] - 1))
    if family.startswith("ML"):
        return int(set(p) in ({0}, {1}))
    if family == "HW":
        return h
    if family == "HB":
        return p[0] * (1 - p[1]) + p[1] * (1 - p[0])
    if family == "NEI":
        return 1 - (p[0] * p[1] + (1 - p[0]) * (1 - p[1])) / math.sqrt(math.prod(x * x + (1 - x) ** 2 for x in p))
    if family == "AML":
        return None if p[1] == p[2] else min(1, max(0, (p[0] - p[2]) / (p[1] - p[2])))
    if family == "F3":
        return None if h is None else (p[0] - p[1]) * (p[0] - p[2]) - (h / 2 - p[0] * (1 - p[0]))
    return (p[0] - p[1]) * (p[2] - p[3])


def _anova(y, c, n):
    seen = [i for i in range(len(c)) if c[i]]
    total = sum(c)
    e = {i: 1 if n is None else Fraction(c[i] + n[i] - 1, n[i]) for i in seen}
    if len(seen) < 2 or total == sum(e.values()):
        return 0, 0
    freedom = sum(e.values()) - Fraction(sum(c[i] * e[i] for i in seen)) / total
    within = 2 * sum(Fraction(y[i] * (c[i] - y[i]), c[i]) for i in seen) / (total - sum(e.values()))
    between = 2 * sum(c[i] * (Fraction(y[i], c[i]) - Fraction(sum(y), total)) ** 2 for i in seen) / freedom
    size = (total - Fraction(sum(x * x for x in c), total)) / freedom
    return between - within, between + (size - 1) * within


def _moment(values, which):
    if len(values) < (2 if which == "v" else 1):
        return 0
    return (statistics.variance if which == "v" else statistics.mean)(list(map(float, values)))


def statistic(name, counts, sizes, pools=None):
    head, label = name.split("_")
    family, which = head[:-1], head[-1]
    members = list(range(len(counts))) if label == "0" else [int(i) - 1 for i in label.split(".")]
    if family == "FST1":
        pairs = [f"HBm_{i + 1}.{j + 1}" for i, j in combinations(range(len(counts)), 2)]
        between = _moment([statistic(pair, counts, sizes, pools) for pair in pairs], "m")
        within = statistic(f"HW{which}_{label}", counts, sizes, pools)
        return between and (1 - within / between if which == "m" else within / between**2)
    n = None if pools is None else [pools[i] for i in members]
    loci = [(y, c, n) for y, c in zip(counts[members].T.tolist(), sizes[members].T.tolist(), strict=True)]
    if family.startswith("FST"):
        parts = [(top, bottom) for top, bottom in (_anova(*locus) for locus in loci) if bottom]
        if which == "v":
            return _moment([top / bottom for top, bottom in parts], "v")
        return float(sum(top for top, _ in parts) / sum(bottom for _, bottom in parts)) if parts else 0
    values = [_locus_value(family, *locus) for locus in loci if all(locus[1])]
    return _moment([value for value in values if value is not None], which)
