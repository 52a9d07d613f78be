"""How each group of microsatellites or sequences mutates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.models.scenarios.priors import Prior

SUBSTITUTION_MODELS = {"JC": 0, "K2P": 1, "HKY": 1, "TN": 2}  # with their numbers of transition weights

_OTHER_NAMES = {"JK": "JC", "JC69": "JC", "K80": "K2P", "HKY85": "HKY", "TN93": "TN"}
_LEAST_SHAPE = 1e-3  # DIYABC's threshold for loci that differ


@dataclass(frozen=True)
class Quantity:
    """The prior of a group's ``mean``, and each locus's gamma law around it, truncated to [``low``, ``high``].

    With ``shape`` 0 every locus takes the mean.
    """

    mean: Prior
    low: float = 0.0
    high: float = 0.0
    shape: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "mean", Prior.parse(self.mean))
        if not (0 <= self.low <= self.high < 1e15 and 0 <= self.shape < 1e15):
            raise InputError("the law among loci needs two bounds in order and a shape, none below 0")

    def __str__(self) -> str:
        return f"{self.mean} GA[{self.low:.12g},{self.high:.12g},mean,{self.shape:.12g}]"

    @property
    def varies(self) -> bool:
        return self.shape > _LEAST_SHAPE

    def among_loci(self, means: NDArray[np.float64], shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each of the ``means``, the values below which its row of ``shares`` of the loci lie."""
        from scipy import special

        scale = np.maximum(means, 1e-200)[:, None] / self.shape
        first, last = (special.gammainc(self.shape, bound / scale) for bound in (self.low, self.high))
        values = special.gammaincinv(self.shape, first + (last - first) * shares) * scale
        # Where the mean is far outside the bounds, the law's mass lies at the nearer one.
        values = np.where(last - first > 1e-12, values, means[:, None])
        return np.where(means[:, None] > 0, np.clip(values, self.low, self.high), 0)


type Given = Quantity | Prior | str | float


class Mutation:
    """``quantities`` are in DIYABC's order, each under the stem of its mean's name: ``µmic`` for ``µmic_1``."""

    letter: ClassVar[str]
    title: str
    quantities: dict[str, Quantity]

    def __str__(self) -> str:
        return "; ".join(f"{stem} {quantity}" for stem, quantity in self.quantities.items())

    def in_words(self) -> str:
        laws = [
            f"{stem} gamma of shape {q.shape:g} from {q.low:g} to {q.high:g}"
            for stem, q in self.quantities.items()
            if q.varies
        ]
        return f"{self.title}. " + (f"Among loci: {'; '.join(laws)}." if laws else "All loci take the means.")

    def locus_values(
        self, group: int, means: Mapping[str, NDArray[np.float64]], shares: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Of shape (3, records, loci), from uniform ``shares`` of that shape. A quantity that the model lacks is 1."""
        values = np.ones_like(shares)
        for row, own, (stem, quantity) in zip(values, shares, self.quantities.items(), strict=False):
            mean = means[f"{stem}_{group}"]
            drawn = quantity.varies and (own.shape[1] > 1 or stem == "k2seq")  # as in DIYABC
            row[:] = quantity.among_loci(mean, own) if drawn else mean[:, None]
        return values


class Stepwise(Mutation):
    """Microsatellites. Each argument is a ``Quantity``, or a prior or a number that all loci share.

    Parameters
    ----------
    rate
        Of changes by whole motifs, per locus and generation.
    geometric
        P: a change is of d motifs with probability (1 - P) P^(d - 1).
    indels
        The rate of changes by one base.
    """

    letter, title = "M", "Generalised stepwise"

    def __init__(self, rate: Given, geometric: Given = 0, indels: Given = 0) -> None:
        self.quantities = {
            "µmic": _quantity("the mutation rate", rate, 1),
            "pmic": _quantity("the geometric parameter", geometric, 1),
            "snimic": _quantity("the rate of indels", indels, 1),
        }


class Substitution(Mutation):
    """Sequences. The first three arguments are each a ``Quantity``, or a prior or a number that all loci share.

    Parameters
    ----------
    rate
        Of changes, per site and generation.
    kappa, kappa2
        The weight of a transition against a transversion. Under TN, ``kappa`` is for A↔G and ``kappa2`` for C↔T.
    model
        JC, K2P, HKY or TN.
    invariant
        The percentage of sites that never change.
    gamma_shape
        Of the other sites' rates, which are equal if it is 0.
    """

    letter = "S"

    def __init__(
        self,
        rate: Given,
        kappa: Given | None = None,
        kappa2: Given | None = None,
        *,
        model: str = "JC",
        invariant: float = 0.0,
        gamma_shape: float = 0.0,
    ) -> None:
        self.model = self.model_name(model)
        if not (0 <= invariant < 100 and (gamma_shape == 0 or 0.01 <= gamma_shape <= 1e6)):
            raise InputError(
                "invariant sites are from 0 to under 100 percent, and the gamma shape is 0 or from 0.01 up"
            )
        self.invariant, self.gamma_shape = invariant, gamma_shape
        self.title = f"{self.model}, {invariant:g}% invariant sites" + f", gamma shape {gamma_shape:g}" * bool(
            gamma_shape
        )
        self.quantities = {"µseq": _quantity("the mutation rate", rate, 1)}
        for number, (name, given) in enumerate({"kappa": kappa, "kappa2": kappa2}.items(), 1):
            if (given is None) == (number <= SUBSTITUTION_MODELS[self.model]):
                raise InputError(f"the model {self.model} {'needs' if given is None else 'has no'} {name}")
            if given is not None:
                self.quantities[f"k{number}seq"] = _quantity(name, given, 1e6)

    def __str__(self) -> str:
        return f"{super().__str__()}; {self.model} {self.invariant:g} {self.gamma_shape:g}"

    @staticmethod
    def model_name(text: str) -> str:
        name = _OTHER_NAMES.get(text.upper(), text.upper())
        if name not in SUBSTITUTION_MODELS:
            raise InputError(f"unknown model {text[:20]!r}; choose from {', '.join(SUBSTITUTION_MODELS)}")
        return name

    def jump_weights(self, values: NDArray[np.float64], frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
        """Symmetric matrices over A, C, G and T. A row, over its sum, is the law of what that base mutates to.

        ``values`` are from ``locus_values``, and ``frequencies`` have shape (loci, 4).
        """
        weights = np.ones((*values.shape[1:], 4, 4)) - np.eye(4)
        weights[..., 0, 2] = weights[..., 2, 0] = values[1]
        weights[..., 1, 3] = weights[..., 3, 1] = values[2 if self.model == "TN" else 1]
        if self.model in ("HKY", "TN"):
            frequencies = np.maximum(frequencies, 1e-9)  # so that a locus that lacks some bases can still mutate
            weights *= frequencies[:, :, None] * frequencies[:, None]
        return weights


def group_priors(groups: Sequence[Any]) -> dict[str, Prior]:
    """The priors of the groups' means, under DIYABC's names."""
    if not all(isinstance(group, Mutation) for group in groups):
        raise InputError("each group's mutation model is a Stepwise or a Substitution")
    pairs = ((number, item) for number, group in enumerate(groups, 1) for item in group.quantities.items())
    return {f"{stem}_{number}": quantity.mean for number, (stem, quantity) in pairs}


def standard_name(name: str) -> str:
    """DIYABC's micro sign, for the Greek letter and for the spellings that need no special key."""
    return re.sub(r"^(?:mu|u|μ)(?=(?:mic|seq)_\d+$)", "µ", name)


def _quantity(what: str, given: Given, most: float) -> Quantity:
    with located(what):
        quantity = given if isinstance(given, Quantity) else Quantity(Prior.parse(given))
        if quantity.mean.low < 0 or quantity.mean.high > most or (quantity.varies and quantity.high > most):
            raise InputError(f"its bounds must lie from 0 to {most:g}")
    return quantity
