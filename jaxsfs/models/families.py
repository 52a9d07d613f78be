"""Families of histories. Each turns a standard coalescent's clock, the intensity Λ, into time.

That map is all that the samplers, the exact solver and the simulator know of a history. A family is hashable and
holds no parameter's value, so compiled code serves all its members.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models import kinds
from jaxsfs.models.arrays import Array
from jaxsfs.models.growth import Growth
from jaxsfs.models.kinds import Parameter

Values = Mapping[str, Any]
_MOST_SHRINKING = 60.0  # nats within one piece, which keeps float32 finite
_LOG_TIMES = (-30.0, 25.0)  # the range in which an intensity is inverted


@dataclass(frozen=True)
class Family:
    """Constant size, and what the other families share."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return ()

    def time_at(self, values: Values, clock: Array, xp: ModuleType = np) -> Array:
        """The inverse of Λ(t) = ∫ N₀/N."""
        return clock

    def breaks(self, values: Values, xp: ModuleType = np) -> Array:
        """The clock's readings at which the size may jump."""
        return np.zeros(0)

    def slowing(self, values: Values, width: int, xp: ModuleType = np) -> Array | None:
        """[epoch]: the factor on each epoch's length, if that goes by the number of lineages and not by time."""
        return None

    def penalty(self, values: Values) -> float:
        """What a fit takes off the log-likelihood."""
        return 0.0

    def derived(self, values: Values) -> dict[str, float]:
        """Times that follow from the parameters, and that a fit reports with them."""
        return {}

    def heights(self, values: Values, clock: Array, xp: ModuleType = np) -> Array:
        """[..., epoch]: when each epoch ends, from the clock's reading then, which is 0 past epoch n."""
        slowing = self.slowing(values, clock.shape[-1], xp)
        if slowing is None:
            return self.time_at(values, clock, xp)
        durations = -xp.diff(clock, axis=-1, append=0) * slowing
        return xp.cumsum(durations[..., ::-1], axis=-1)[..., ::-1]

    def size_at(self, values: Values, clock: NDArray) -> NDArray:
        """N/N₀ at positive readings of the clock."""
        before, after = (np.asarray(self.time_at(values, clock * step)) for step in (1 - 1e-6, 1 + 1e-6))
        return np.maximum((after - before) / (2e-6 * clock), 1e-300)


@dataclass(frozen=True)
class Exponential(Family):
    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (Parameter("growth", kinds.GROWTH),)

    def time_at(self, values: Values, clock: Array, xp: ModuleType = np) -> Array:
        return Growth(values["growth"]).time_at(clock, xp)


@dataclass(frozen=True)
class Pieced(Family):
    """A family that lists its ``pieces``."""

    def pieces(self, values: Values, xp: ModuleType) -> list[tuple[Any, Any, Any]]:
        """From the present: the clock's advance in each (None in the last), its first size, and any growth."""
        raise NotImplementedError

    def time_at(self, values: Values, clock: Array, xp: ModuleType = np) -> Array:
        time, start = 0, 0
        for advance, size, growth in self.pieces(values, xp):
            inside = size * _advanced(clock, start, advance, xp)
            if growth is not None:
                # Under decline the clock slows without bound, and rounding could take it past its limit.
                ceiling = (1 - 1e-6) / xp.maximum(-growth, 1e-12)
                inside = Growth(growth).time_at(xp.minimum(inside, ceiling), xp)
            time, start = time + inside, start if advance is None else start + advance
        return time

    def size_at(self, values: Values, clock: NDArray) -> NDArray:
        sizes, starts = np.ones_like(clock), [0, *self.breaks(values)]
        for start, (_, size, growth) in zip(starts, self.pieces(values, np), strict=True):
            own = size / np.maximum(1 + (growth or 0) * size * (clock - start), 1e-6)
            sizes = np.where(clock >= start, own, sizes)
        return sizes

    def breaks(self, values: Values, xp: ModuleType = np) -> Array:
        return xp.cumsum(xp.asarray([advance for advance, _, _ in self.pieces(values, xp)[:-1]], float))


@dataclass(frozen=True)
class Dip(Pieced):
    """A bottleneck, whose third parameter is its end or its duration."""

    by_duration: bool

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        size, start = Parameter("bottleneck_size", kinds.SIZE), Parameter("bottleneck_start", kinds.TIME)
        if self.by_duration:
            return size, start, Parameter("bottleneck_duration", kinds.TIME)
        return size, start, Parameter("bottleneck_end", kinds.TIME, start.name)

    def pieces(self, values: Values, xp: ModuleType) -> list[tuple[Any, Any, Any]]:
        size, start, third = (values[parameter.name] for parameter in self.parameters)
        duration = third if self.by_duration else xp.maximum(third - start, 0)
        return [(start, 1, None), (duration / size, size, None), (None, 1, None)]


@dataclass(frozen=True)
class Steps(Pieced):
    """Size changes at so many times. It ``jumps`` there or is continuous, and is constant unless ``curved``."""

    changes: int
    jumps: bool
    curved: bool

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        later = range(1, self.changes + 1)
        return (
            *(Parameter(f"time_{i}", kinds.TIME, f"time_{i - 1}" if i > 1 else None) for i in later),
            *(Parameter(f"size_{i}", kinds.SIZE) for i in later if self.jumps),
            *(Parameter(f"growth_{i - 1}", kinds.SIGNED) for i in later if self.curved),
            # A population that had always been shrinking might never coalesce.
            *[Parameter(f"growth_{self.changes}", kinds.GROWTH)] * self.curved,
        )

    def pieces(self, values: Values, xp: ModuleType) -> list[tuple[Any, Any, Any]]:
        pieces, start, size = [], 0, 1
        for i in range(self.changes):
            duration = xp.maximum(values[f"time_{i + 1}"] - start, 0)
            start, growth = start + duration, values.get(f"growth_{i}")
            if growth is None:
                pieces.append((duration / size, size, None))
            else:
                most = _MOST_SHRINKING / self.changes / xp.maximum(duration, 1e-12)
                growth = xp.clip(growth, -most, most)
                pieces.append((Growth(growth).intensity(duration, xp) / size, size, growth))
                size = size * xp.exp(-growth * duration)
            size = values[f"size_{i + 1}"] if self.jumps else size
        return [*pieces, (None, size, values.get(f"growth_{self.changes}"))]


@dataclass(frozen=True)
class Staircase(Pieced):
    """Constant sizes between fixed readings of the clock, so that every step has its share of coalescences."""

    knots: tuple[float, ...]
    smoothing: float

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(Parameter(f"size_{i}", kinds.SIZE) for i in range(1, len(self.knots) + 1))

    def pieces(self, values: Values, xp: ModuleType) -> list[tuple[Any, Any, Any]]:
        advances = [*(after - before for before, after in pairwise((0, *self.knots))), None]
        return [(advance, size, None) for advance, size in zip(advances, self._sizes(values), strict=True)]

    def penalty(self, values: Values) -> float:
        return float(self.smoothing * np.sum(np.diff(np.log(self._sizes(values))) ** 2))

    def derived(self, values: Values) -> dict[str, float]:
        return {f"time_{i}": float(time) for i, time in enumerate(self.time_at(values, np.array(self.knots)), 1)}

    def _sizes(self, values: Values) -> list:
        return [1, *(values[parameter.name] for parameter in self.parameters)]


@dataclass(frozen=True)
class Rates(Family):
    """Independent exponential epochs. Those past the ``last`` keep its ratio to the standard coalescent's rate."""

    last: int

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(
            Parameter(f"rate_{k}", kinds.RATE._replace(usual=(k * (k - 1) / 4, k * (k - 1))))
            for k in range(2, self.last + 1)
        )

    def slowing(self, values: Values, width: int, xp: ModuleType = np) -> Array:
        factors = xp.stack([k * (k - 1) / 2 / values[f"rate_{k}"] for k in range(2, self.last + 1)])
        return factors[np.clip(np.arange(width), 2, self.last) - 2]


@dataclass(frozen=True)
class Written(Family):
    """A user's Λ(t, **parameters), inverted by bisection."""

    function: Callable[..., Any]
    own: tuple[Parameter, ...]

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.own

    def time_at(self, values: Values, clock: Array, xp: ModuleType = np) -> Array:
        import jax

        if xp is not np:
            return _invert(self, values, clock)
        with jax.enable_x64(True):
            return np.asarray(jax.jit(_invert, static_argnums=0)(self, dict(values), np.asarray(clock, float)))

    def intensity(self, values: Values, time: Array) -> Array:
        return self.function(time, **{parameter.name: values[parameter.name] for parameter in self.own})


def _advanced(clock: Array, start: Any, advance: Any, xp: ModuleType) -> Array:
    """How far the clock has run within a piece."""
    if xp is np:
        return np.clip(clock - start, 0, advance)
    from jaxsfs.models.kinks import since, within

    ends = [xp.asarray(end, clock.dtype) for end in (start, advance) if end is not None]
    return (since if advance is None else within)(clock, *ends)


def _invert(family: Written, values: Values, clock: Array) -> Array:
    import jax
    import jax.numpy as jnp

    def halve(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        low, step = state
        below = family.intensity(jax.lax.stop_gradient(values), jnp.exp(low + step)) < clock
        return jnp.where(below, low + step, low), step / 2

    start = jnp.full_like(clock, _LOG_TIMES[0]), jnp.asarray(np.ptp(_LOG_TIMES) / 2, clock.dtype)
    low, step = jax.lax.fori_loop(0, 56 if clock.dtype == np.float64 else 26, halve, start)
    time = jax.lax.stop_gradient(jnp.exp(low + step))
    # The implicit function's derivatives, through terms that are worth 0. Each makes one more order right.
    rate = jax.jvp(lambda time: family.intensity(values, time), (time,), (jnp.ones_like(time),))[1]
    rate = jnp.maximum(jax.lax.stop_gradient(rate), 1e-20)
    for _ in range(2):
        miss = clock - family.intensity(values, time)
        time += (miss - jax.lax.stop_gradient(miss)) / rate
    return jnp.where(clock > 0, time, 0)
