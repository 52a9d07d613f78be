"""Prior distributions of single parameters."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError

LAWS = {"UN": "uniform", "LU": "loguniform", "NO": "normal", "LN": "lognormal", "GA": "gamma"}

_WRITTEN = re.compile(r"([A-Za-z-]+)\s*[\[(]([^\])]*)[\])]")
_GROUPED_DIGITS = re.compile(r"\d,0\d")
_LEAST_MASS = 1e-12


@dataclass(frozen=True)
class Prior:
    """A law truncated to [``low``, ``high``], with DIYABC's codes and arguments.

    ======  ===========  ======  ============================
    ``law``              ``a``   ``b``
    ======  ===========  ======  ============================
    UN      uniform
    LU      loguniform
    NO      normal       mean    standard deviation
    LN      lognormal    median  geometric standard deviation
    GA      gamma        mean    shape
    ======  ===========  ======  ============================
    """

    law: str
    low: float
    high: float
    a: float = 0
    b: float = 0

    def __post_init__(self) -> None:
        codes = {spelling.lower(): code for code, name in LAWS.items() for spelling in (code, name)}
        if (law := codes.get(self.law.lower().replace("-", ""))) is None:
            raise InputError(f"unknown prior {self.law!r}; choose from {', '.join(map(' or '.join, LAWS.items()))}")
        object.__setattr__(self, "law", law)
        if law in ("UN", "LU"):
            object.__setattr__(self, "a", 0)
            object.__setattr__(self, "b", 0)
        if cause := self._flaw():
            raise InputError(f"the prior {self} {cause}")

    @classmethod
    def parse(cls, source: "str | float | Prior") -> "Prior":
        """Read ``UN[10,100,0,0]``, ``uniform(10, 100)``, or a number, which is a constant."""
        if isinstance(source, Prior):
            return source
        text = str(source).strip()
        written = _WRITTEN.fullmatch(text)
        try:
            numbers = list(map(float, written[2].split(","))) if written else [float(text)] * 2
        except ValueError:
            numbers = []
        if len(numbers) not in (2, 4):
            raise InputError(f"{text[:60]!r} is not a prior such as UN[10,100,0,0], with 2 or 4 numbers")
        # uniform(1,500, 20,000) has four numbers too, but only DIYABC's codes take two idle ones.
        spelled = written is not None and written[1].lower().endswith("uniform") and len(numbers) == 4
        if written and (spelled or _GROUPED_DIGITS.search(written[2])):
            raise InputError(f"{text[:60]!r} has commas within its numbers; write them like 1500 or 0.5")
        return cls(written[1] if written else "UN", *numbers)

    def __str__(self) -> str:
        numbers = (np.format_float_positional(float(x), trim="-") for x in (self.low, self.high, self.a, self.b))
        return f"{self.law}[{','.join(numbers)}]"

    def in_words(self) -> str:
        if self.constant:
            return f"{self.low:g}"
        shape = {"NO": "mean {:g}, sd {:g}", "LN": "median {:g}, geometric sd {:g}", "GA": "mean {:g}, shape {:g}"}
        detail = f" ({shape[self.law].format(self.a, self.b)})" if self.law in shape else ""
        return f"{LAWS[self.law]}{detail} from {self.low:g} to {self.high:g}"

    @property
    def constant(self) -> bool:
        """DIYABC's rule: the bounds agree to six digits."""
        return self.high - self.low <= 1e-6 * abs(self.high)

    def quantile(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """The values below which these shares of the prior lie."""
        if self.constant:
            return np.full_like(shares, self.low)
        if self.law == "UN":
            return self.low + (self.high - self.low) * shares
        if self.law == "LU":
            return self.low * np.exp(math.log(self.high / self.low) * shares)
        upper = self.low > self.a  # far tails keep their digits only when measured from their own side
        first, last = self._tail(np.array([self.low, self.high]), upper)
        return np.clip(self._inverse_tail(first + (last - first) * shares, upper), self.low, self.high)

    def _tail(self, x: NDArray[np.float64], upper: bool) -> NDArray[np.float64]:
        from scipy import special

        if self.law == "GA":
            return (special.gammaincc if upper else special.gammainc)(self.b, x * self.b / self.a)
        with np.errstate(divide="ignore"):
            score = (x - self.a) / self.b if self.law == "NO" else np.log(x / self.a) / abs(math.log(self.b))
        return special.ndtr(-score if upper else score)

    def _inverse_tail(self, mass: NDArray[np.float64], upper: bool) -> NDArray[np.float64]:
        from scipy import special

        if self.law == "GA":
            return (special.gammainccinv if upper else special.gammaincinv)(self.b, mass) * self.a / self.b
        score = special.ndtri(mass) * (-1 if upper else 1)
        return self.a + self.b * score if self.law == "NO" else self.a * np.exp(abs(math.log(self.b)) * score)

    def _flaw(self) -> str | None:
        if not all(abs(x) < 1e15 for x in (self.low, self.high, self.a, self.b)):
            return "needs finite numbers below 1e15"
        if self.low > self.high:
            return "has its lower bound above its upper bound"
        if self.constant or self.law == "UN":
            return None
        if self.law == "LU":
            return None if self.low > 0 else "needs a lower bound above 0"
        if self.law == "NO" and self.b <= 0:
            return "needs a mean, then a standard deviation above 0, after its bounds"
        if self.law == "LN" and (self.low < 0 or self.a <= 0 or self.b <= 0 or self.b == 1):
            return "needs bounds from 0 up, then a median above 0 and a geometric standard deviation above 1"
        if self.law == "GA" and (self.low < 0 or self.a <= 0 or self.b <= 0):
            return "needs bounds from 0 up, then a mean and a shape above 0"
        if np.ptp(self._tail(np.array([self.low, self.high]), self.low > self.a)) < _LEAST_MASS:
            return "has almost no probability between its bounds"
        return None
