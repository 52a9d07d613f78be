"""Which of a file's SNPs an analysis uses."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs.data.snps import MAX_LOCI, Snps, require_kind

NOT_CHOSEN = "not asked for"


@dataclass(frozen=True)
class LocusChoice:
    """So many loci of each kind, or all if ``counts`` is None, among those that pass the filter.

    They are the first from number ``start`` among those, as in DIYABC, or with no ``start`` spread evenly.
    """

    counts: Mapping[str, int] | None = None
    start: int | None = None
    origin: str = "loci"

    def __post_init__(self) -> None:
        if self.counts is not None:
            named = {require_kind(kind): count for kind, count in self.counts.items()}
            counts = {kind: require_count(f"the loci of type {kind}", n, 0, MAX_LOCI) for kind, n in named.items()}
            require_count("the number of loci", sum(counts.values()), 1, MAX_LOCI)
            object.__setattr__(self, "counts", counts)
        if self.start is not None:
            require_count("the first locus", self.start, 0, MAX_LOCI)

    def apply(self, snps: Snps, source: str) -> Snps:
        """Filter and choose, and count what is left out. ``source`` names the data in messages."""
        failures = snps.failures()
        dropped = Counter(snps.dropped) + Counter({reason: int(mask.sum()) for reason, mask in failures.items()})
        passed = np.flatnonzero(~np.any(list(failures.values()), axis=0))
        losses = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        after = f" after filtering ({losses or 'none was dropped'})"
        chosen = offered = passed[max(self.start or 1, 1) - 1 :]
        if self.counts is not None:
            parts = []
            for kind, count in self.counts.items():
                alike = offered[snps.design.kinds[offered] == kind]
                if len(alike) < count:
                    since = f" from number {self.start:,} on" if (self.start or 1) > 1 else ""
                    raise InputError(
                        f"{self.origin}: too few loci: {count:,} of type {kind} are asked for, but {source} has"
                        f" {len(alike):,}{since}{after}"
                    )
                parts.append(alike[np.arange(count) * len(alike) // count] if self.start is None else alike[:count])
            chosen = np.concatenate(parts)
        if not len(chosen):
            raise InputError(f"{source} has no loci left{after}")
        return replace(snps.take(chosen), dropped=dict(dropped + Counter({NOT_CHOSEN: len(passed) - len(chosen)})))
