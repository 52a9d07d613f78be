"""Estimates in individuals, generations and years."""

from dataclasses import dataclass
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs.data.unlinked import Data, rows_of
from jaxsfs.inference.fitting.fitted import Fit
from jaxsfs.inference.fitting.objective import Quantity
from jaxsfs.io.lengths import SAME_LENGTH
from jaxsfs.models import kinds
from jaxsfs.models.families import Written
from jaxsfs.models.histories import MAX_PLOIDY

if TYPE_CHECKING:
    from jaxsfs.inference.checks.bootstrap import Bootstrap


class Measure(NamedTuple):
    """An estimate with its 95% interval, which takes the mutation rate as known."""

    estimate: float
    low: float
    high: float
    unit: str


@dataclass(frozen=True)
class Units:
    """What turns coalescent units into real ones.

    Attributes
    ----------
    mutation_rate
        Per base and generation.
    ploidy
        Copies of a locus in an individual: 1 for mitochondria, where sizes then count females. The default is what
        the data show, or 2.
    generation_time
        In years, if times are wanted in years too.
    length
        The bases in a locus, or behind an unlinked spectrum. The default is the loci's mean length, and one
        that the data state cannot be overridden.
    """

    mutation_rate: float
    ploidy: int | None = None
    generation_time: float | None = None
    length: float | None = None

    def __post_init__(self) -> None:
        if self.ploidy is not None:
            require_count("ploidy", self.ploidy, 1, MAX_PLOIDY)
        for name in ("mutation_rate", "generation_time", "length"):
            if (value := getattr(self, name)) is not None and not 1e-20 < value < 1e20:
                raise InputError(f"{name} must be positive, not {value:g}")

    def ploidy_of(self, data: Data) -> int:
        return self.ploidy or data.ploidy or 2

    def withheld(self, data: Data) -> str | None:
        """Why a fit of these data has no real units, and what would give them. None if it has."""
        rows = rows_of(data)
        if rows.thinned:
            cause = (
                "thinned SNPs do not show how many there were. Pass --total-length with --unthinned, or read all SNPs"
            )
        elif self.length is not None or (rows.lengths is not None and rows.length_source != "total"):
            return None
        elif rows.lengths is None:
            mask = "--mask with the stretches that were sequenced, " * (rows.length_source == "unknown")
            options = f"{mask}--total-length with all the bases, or --length with those of a locus"
            cause = f"the callable length is unknown. Pass {options if rows is data else 'it with --total-length'}"
        elif rows.invariant_kept:
            return None
        else:
            cause = "the full likelihood cannot use a total length. Pass --likelihood composite, or --mask"
        return f"Real units are withheld, as {cause}."

    def require_agreement(self, data: Data) -> None:
        """Refuse a length that contradicts one which the data state."""
        rows = rows_of(data)
        if self.length is None or rows.lengths is None or rows.length_source == "inferred":
            return
        if abs(self.length / (stated := rows.lengths.mean()) - 1) > SAME_LENGTH or rows.length_source == "total":
            raise InputError(
                f"--length is {self.length:,.0f}, but the data state {rows.lengths.sum():,.0f} callable bases in all"
                f" ({stated:,.0f} a locus); leave it out"
            )

    def notes(self, data: Data) -> list[str]:
        """What the conversion takes for granted."""
        notes, rows, ploidy = [], rows_of(data), self.ploidy_of(data)
        if self.ploidy is None and data.ploidy != 2:
            cause = "as the data show" if data.ploidy else "as the data do not show it"
            cause = "as each sample is one copy" if ploidy == 1 else cause
            notes.append(f"Sizes are for a ploidy of {ploidy}, {cause}; --ploidy sets another.")
        if self.length is not None and rows.lengths is not None and rows.length_source == "inferred":
            notes.append(f"--length replaces the {rows.lengths.mean():,.0f} bases a locus that the positions suggest.")
        return notes

    def locus_rate(self, data: Data) -> float:
        """Mutations in a locus of mean length in one generation."""
        self.require_agreement(data)
        if cause := self.withheld(data):
            raise InputError(f"{cause} The readers take the same options in Python.")
        return self.mutation_rate * (self.length or float(rows_of(data).lengths.mean()))  # type: ignore[union-attr]

    def generations(self, data: Data, theta: float) -> float:
        """In one unit of coalescent time: ploidy × N₀."""
        return theta / (2 * self.locus_rate(data))


def in_units(fit: Fit, units: Units) -> dict[str, Measure]:
    """N₀ and the history's sizes, times and growth rates. Each interval is a profile of its own."""
    found: dict[str, Measure] = {}
    for name, (quantity, unit) in _quantities(fit, units).items():
        if name == "N0":  # it is θ in other units
            ends = [quantity({"theta": end}) for end in fit.intervals.get("theta", [fit.model.theta] * 2)]
        elif unit == "years":
            ends = [end * (units.generation_time or 1) for end in found[name.removesuffix("_years")][1:3]]
        else:
            ends = list(fit.interval(quantity))
        found[name] = Measure(quantity(fit.model.values), ends[0], ends[1], unit)
    return found


def bootstrap_in_units(fit: Fit, bootstrap: "Bootstrap", units: Units) -> "Bootstrap":
    """The same replicates, as the quantities of ``in_units``."""
    from jaxsfs.inference.checks.bootstrap import percentiles

    rows = [
        fit.model.values | dict(zip(bootstrap.replicates, row, strict=True))
        for row in zip(*bootstrap.replicates.values(), strict=True)
    ]
    return percentiles(
        bootstrap.kind, {name: np.array(list(map(of, rows))) for name, (of, _) in _quantities(fit, units).items()}
    )


def _quantities(fit: Fit, units: Units) -> dict[str, tuple[Quantity, str]]:
    """By name: each as a function of the parameters, and its unit."""
    family, rate, ploidy = fit.model.form.family, units.locus_rate(fit.origin.data), units.ploidy_of(fit.origin.data)

    def scaled(of: Quantity, power: int, factor: float, unit: str) -> tuple[Quantity, str]:
        return lambda values: of(values) * (values["theta"] / (2 * rate)) ** power * factor, unit

    meanings = {
        kinds.SIZE: (1, 1 / ploidy, "individuals"),
        kinds.TIME: (1, 1, "generations"),
        kinds.GROWTH: (-1, 1, "per generation"),
        kinds.SIGNED: (-1, 1, "per generation"),
    }
    found = {"N0": scaled(lambda _: 1.0, *meanings[kinds.SIZE])}
    for name, kind, _ in () if isinstance(family, Written) else family.parameters:
        if kind in meanings and (name in fit.estimates or fit.model.values[name]):
            found[name] = scaled(itemgetter(name), *meanings[kind])
    for name in family.derived(fit.model.values):
        found[name] = scaled(lambda values, name=name: family.derived(values)[name], *meanings[kinds.TIME])  # type: ignore[misc]
    if years := units.generation_time:
        found |= {
            f"{k}_years": scaled(of, 0, years, "years") for k, (of, unit) in found.items() if unit == "generations"
        }
    return found
