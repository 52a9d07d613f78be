"""The parameters of the one-population model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from statistics import NormalDist
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.models import kinds
from jaxsfs.models.arrays import Array
from jaxsfs.models.families import Exponential, Family, Values
from jaxsfs.models.histories import History, relative_sizes
from jaxsfs.models.kinds import Parameter

EXTRAS = {"theta_shape": kinds.SHAPE, "misorientation": kinds.MISORIENTATION, "beta_spread": kinds.SPREAD}
MAX_POINTS = 10_000_000
MAX_EPOCH_BETAS = 32
BETA_CATEGORIES = 8

_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / BETA_CATEGORIES) for i in range(BETA_CATEGORIES)])
_STANDARD = (_QUANTILES / _QUANTILES.std()).astype(np.float32)


@dataclass(frozen=True)
class Form:
    """Which parameters a model has. Compiled code depends on this, and not on their values."""

    family: Family = field(default_factory=Exponential)
    extras: tuple[str, ...] = ()
    epoch_betas: int = 0

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        listed = (
            Parameter("theta", kinds.THETA),
            *self.family.parameters,
            Parameter("beta", kinds.BETA),
            *(Parameter(f"beta_{k}", kinds.BETA) for k in range(2, 2 + self.epoch_betas)),
            *(Parameter(name, EXTRAS[name]) for name in self.extras),
        )
        return {parameter.name: parameter for parameter in listed}

    @property
    def is_plain(self) -> bool:
        """Whether it has θ, growth and β alone."""
        return self == Form()

    def model(self, values: Values) -> "Model":
        plain = self.family == Exponential()
        return Model(
            values["theta"],
            values["growth"] if plain else 0.0,
            values["beta"],
            None if plain else History(self.family, values),
            epoch_betas=[values[f"beta_{k}"] for k in range(2, 2 + self.epoch_betas)],
            **{name: values[name] for name in self.extras},
        )

    def betas(self, values: Values, xp: ModuleType = np) -> Array:
        """[category, regime]: β in each of the equally likely kinds of locus, for epochs 2, 3, ... and the rest."""
        betas = xp.stack([*(values[f"beta_{k}"] for k in range(2, 2 + self.epoch_betas)), values["beta"]])[None]
        if "beta_spread" not in self.extras:
            return betas
        return (betas + 2) * xp.exp(values["beta_spread"] * _STANDARD[:, None]) - 2


@dataclass(frozen=True)
class Model:
    """A validated point.

    Attributes
    ----------
    theta
        2 × ploidy × N₀ × mutations per locus per generation.
    growth
        g in N(t) = N₀ exp(-g t), with t in units of ploidy × N₀ generations.
    beta
        Aldous's tree balance; 0 is Kingman's.
    history
        A ``Bottleneck``, ``Piecewise``, ``Skyline``, ``EpochRates`` or ``Intensity``, in place of growth.
    theta_shape
        If given, each locus's θ is also multiplied by a gamma variable of this shape and mean 1.
    misorientation
        If given, the chance that a site's ancestral and derived alleles are swapped.
    beta_spread
        If given, log(β + 2) varies between loci with this standard deviation, over eight equally likely values.
    epoch_betas
        β for the splits that leave 2, 3, ... lineages, named ``beta_2``, ``beta_3``, ... Later ones take ``beta``.
    """

    theta: float
    growth: float = 0.0
    beta: float = 0.0
    history: History | None = None
    theta_shape: float | None = None
    misorientation: float | None = None
    beta_spread: float | None = None
    epoch_betas: Sequence[float] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "epoch_betas", tuple(self.epoch_betas))
        if self.theta_shape == math.inf:
            object.__setattr__(self, "theta_shape", None)
        for name, value in self.values.items():
            if value is None:
                raise InputError(f"{name} needs a value; only a fit can leave it open")
            self.form.parameters[name].kind.require(name, value)

    @property
    def form(self) -> Form:
        return self._outline[0]

    @property
    def values(self) -> dict[str, float]:
        """Every parameter by name, the history's included."""
        return dict(self._outline[1])

    @property
    def keywords(self) -> dict[str, Any]:
        """As ``loglik``, ``simulate`` and others take a model: ``loglik(spectra, **fit.model.keywords)``."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @cached_property
    def _outline(self) -> tuple[Form, dict[str, Any]]:
        extras = {name: getattr(self, name) for name in EXTRAS}
        return outline(self.theta, self.growth, self.beta, self.history, self.epoch_betas, extras)

    def replace(self, **values: float) -> "Model":
        """The same model with some parameters changed."""
        require_known(self.form, values)
        return self.form.model({**self.values, **values})

    def sizes(self, times: ArrayLike) -> NDArray:
        """N(t)/N₀ at these times."""
        return relative_sizes(self.form.family, self.values, times)


def outline(
    theta: float | None,
    growth: float | None,
    beta: float | None,
    history: History | None,
    epoch_betas: Sequence[float | None],
    extras: Values,
    wanted: Sequence[str] = (),
) -> tuple[Form, dict[str, Any]]:
    """A model's form, and its values, None where open. It has the ``extras`` with a value, and those ``wanted``."""
    if history is not None and not isinstance(history, History):
        raise InputError(f"a history is such as Bottleneck(0.1, 0.05, 0.15), not {str(history)[:40]!r}")
    if history is not None and growth:
        raise InputError("growth is a history of its own; to combine it with other changes, give piecewise growths")
    if len(epoch_betas) > MAX_EPOCH_BETAS:
        raise InputError(f"at most {MAX_EPOCH_BETAS} epochs can have their own beta, not {len(epoch_betas)}")
    if extras.get("theta_shape") == math.inf:  # equal rates, which need no parameter
        extras = {**extras, "theta_shape": None}
    present = tuple(name for name in EXTRAS if extras.get(name) is not None or name in wanted)
    form = Form(Exponential() if history is None else history.family, present, len(epoch_betas))
    given = {"theta": theta, "growth": growth, "beta": beta, **extras, **({} if history is None else history.values)}
    given |= {f"beta_{k}": value for k, value in enumerate(epoch_betas, 2)}
    return form, {name: None if (v := given.get(name)) is None else _plain(v) for name in form.parameters}


def require_known(form: Form, names: Any) -> None:
    for name in names:
        if name not in form.parameters:
            raise InputError(f"{name} is not a parameter; they are {', '.join(form.parameters)}")


def require_grid(axes: dict[str, tuple[float, float, int]]) -> None:
    """Refuse a grid, given as each parameter's least value, largest value and count, before it is built."""
    for name, (least, most, _) in axes.items():
        for end in (least, most):
            Form().parameters[name].kind.require(name, end)
    points = math.prod(axis[2] for axis in axes.values())
    if points > MAX_POINTS:
        raise InputError(f"a grid of {points:,} points is past the limit of {MAX_POINTS:,}")


def _plain(value: Any) -> Any:
    """A Python float for any number, so that values of mixed types compile nothing new."""
    return float(value) if isinstance(value, int) or getattr(value, "shape", None) == () else value
