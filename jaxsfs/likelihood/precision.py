"""The options that every likelihood calculation shares."""

import math
from dataclasses import dataclass

import numpy as np

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.seeds import Seed, seed_words

SAMPLERS = ("filter", "paper", "exact")
MAX_PARTICLES = 100_000_000


@dataclass(frozen=True)
class Precision:
    """Validated options; ``jaxsfs.loglik`` explains them."""

    sampler: str | None
    particles: int | None
    error: float | None
    seed: Seed
    progress: bool

    def __post_init__(self) -> None:
        if self.sampler not in (None, *SAMPLERS):
            raise InputError(f"sampler must be one of {', '.join(SAMPLERS)}, not {self.sampler}")
        if self.particles is not None:
            require_count("particles", self.particles, 1, MAX_PARTICLES)
        if self.error is not None and not 1e-6 <= self.error < math.inf:
            raise InputError(f"error must be positive (at least 1e-06), not {self.error:g}")
        if self.particles is not None and self.error is not None:
            raise InputError("give either particles or error: each one decides the other")

    def generator(self) -> np.random.Generator:
        """The source of every particle set's key."""
        return np.random.default_rng(seed_words(self.seed))

    def label(self, text: str | None) -> str | None:
        """A progress bar's text, if bars are wanted."""
        return text if self.progress else None
