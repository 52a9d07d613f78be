"""Estimates in individuals, generations and years."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs.data.unlinked import Data, rows_of
from jaxsfs.inference.fitted import Fit
from jaxsfs.models import kinds
from jaxsfs.models.families import Values, Written
from jaxsfs.models.histories import MAX_PLOIDY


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
        Copies of a locus in an individual: 1 for mitochondria, where sizes then count females.
    generation_time
        In years, if times are wanted in years too.
    length
        The bases in a locus, or behind an unlinked spectrum. The default is the loci's mean length.
    """

    mutation_rate: float
    ploidy: int = 2
    generation_time: float | None = None
    length: float | None = None

    def __post_init__(self) -> None:
        require_count("ploidy", self.ploidy, 1, MAX_PLOIDY)
        for name in ("mutation_rate", "generation_time", "length"):
            if (value := getattr(self, name)) is not None and not 1e-20 < value < 1e20:
                raise InputError(f"{name} must be positive, not {value:g}")

    def locus_rate(self, data: Data) -> float:
        """Mutations in a locus of mean length in one generation."""
        lengths = rows_of(data).lengths
        if self.length is None and lengths is None:
            raise InputError("the data do not say how many bases a locus has; give --length (length= in Python)")
        return self.mutation_rate * (self.length or float(lengths.mean()))  # type: ignore[union-attr]

    def generations(self, data: Data, theta: float) -> float:
        """In one unit of coalescent time: ploidy × N₀."""
        return theta / (2 * self.locus_rate(data))


def in_units(fit: Fit, units: Units) -> dict[str, Measure]:
    """N₀ and the history's sizes, times and growth rates. Each interval is a profile of its own."""
    family, rate = fit.model.form.family, units.locus_rate(fit.origin.data)

    def measure(of: Callable[[Values], float], power: int, factor: float, unit: str) -> Measure:
        def quantity(values: Values) -> float:
            return of(values) * (values["theta"] / (2 * rate)) ** power * factor

        return Measure(quantity(fit.model.values), *fit.interval(quantity), unit)

    found = {"N0": measure(lambda _: 1.0, 1, 1 / units.ploidy, "individuals")}
    meanings = {
        kinds.SIZE: (1, 1 / units.ploidy, "individuals"),
        kinds.TIME: (1, 1, "generations"),
        kinds.GROWTH: (-1, 1, "per generation"),
        kinds.SIGNED: (-1, 1, "per generation"),
    }
    for name, kind, _ in () if isinstance(family, Written) else family.parameters:
        if kind in meanings and (name in fit.estimates or fit.model.values[name]):
            found[name] = measure(lambda values, name=name: values[name], *meanings[kind])  # type: ignore[misc]
    for name in family.derived(fit.model.values):
        found[name] = measure(lambda values, name=name: family.derived(values)[name], *meanings[kinds.TIME])  # type: ignore[misc]
    if years := units.generation_time:
        for name, (estimate, low, high, unit) in list(found.items()):
            if unit == "generations":
                found[f"{name}_years"] = Measure(estimate * years, low * years, high * years, "years")
    return found
