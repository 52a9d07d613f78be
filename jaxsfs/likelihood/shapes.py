"""Which array shapes the samplers compile for a data set, and what a particle set of each locus costs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.groups import groups_of
from jaxsfs.smc.particles import PATH_SITES, RUNS

COMPILE_SECONDS = 6.0
MAX_GUIDE_ENTRIES = 2**27  # (n + 1)² × observed classes, each rounded up: 1 GB of tables
_PATHS_FROM = 32  # sequences; the exact solver takes smaller loci with so few sites, unless they are many
_MANY_PATHS, _MANY_PATHS_FROM = 50, 16
_PATH_RUN = 32
_LARGEST_RUN = 512
_USUAL_RUN = 128
_LEAST_RUN = 16


class Shape(NamedTuple):
    """``width`` exceeds n, ``columns`` exceeds the observed classes, and a run has ``particles``.

    ``paths`` says that the path sampler draws them.
    """

    width: int
    columns: int
    particles: int = _USUAL_RUN
    paths: bool = False

    @classmethod
    def holding(cls, n: NDArray, classes: NDArray) -> "Shape":
        """The least for loci of these sizes, with sites in so many ``classes``."""
        return cls(max(_round_up(n.max() + 1, 8 if n.max() < 64 else 16), 16), _round_up(classes.max() + 1, 8))

    def bytes(self, timed: bool) -> int:
        """The working memory of one particle set, roughly. Whole genealogies are ``timed``, which doubles it."""
        tables = self.width * (8 * self.width * self.columns + 16 * RUNS * self.particles * (self.columns + 8))
        return tables * (1 + timed)

    def holds(self, other: "Shape") -> bool:
        """Whether this shape can serve the other's loci as well."""
        return self.paths == other.paths and all(mine >= theirs for mine, theirs in zip(self, other, strict=True))

    def seconds(self, n: NDArray, sites: NDArray) -> NDArray:
        """The CPU time of one particle set, roughly."""
        if self.paths:
            return 1e-3 + n * (3e-10 * self.width**2 + 3.5e-7 * RUNS * self.particles)
        guide = n * self.width**2 * (1e-9 + 5e-11 * self.columns)
        step = 5e-7 + 6e-10 * self.width * self.columns
        return 1e-3 + guide + RUNS * self.particles * step * (n + sites * np.log(sites + 2) / 30)


class Layout(NamedTuple):
    """Locus i has ``shapes[labels[i]]``, and each of its sets costs ``seconds[i]``; -1 and 0 if it has none."""

    shapes: list[Shape]
    labels: NDArray
    seconds: NDArray

    def weighing(self, pairs: float) -> NDArray:
        """The further CPU time to weigh each locus's particle set at so many (θ, g)."""
        cells = np.array([RUNS * shape.particles * shape.width for shape in self.shapes] + [0])
        return cells[self.labels] * (1.5e-7 + 2.5e-9 * pairs)


def split_particles(particles: int) -> tuple[int, int]:
    """The particle sets, and the particles in a run, that make at least ``particles``."""
    sets = -(-particles // (RUNS * _LARGEST_RUN))
    return sets, run_size(-(-particles // sets))


def run_size(particles: int) -> int:
    """The particles in each run of a particle set that has at least so many."""
    return _round_up(-(-particles // RUNS), _LEAST_RUN)


def lay_out(spectra: Spectra, wanted: NDArray, particles: int | None, sets: int, *, paths: bool = False) -> Layout:
    """Give one shape to each doubling of n among the ``wanted`` loci, and fewer where padding beats compiling.

    ``sets`` is about how many a locus will get. With ``paths``, loci that suit that sampler get shapes for it.
    """
    sites, classes = spectra.counts.sum(axis=1), np.count_nonzero(spectra.counts, axis=1)
    few = paths & wanted & (sites <= PATH_SITES) & (spectra.n >= _MANY_PATHS_FROM)
    by_paths = few & ((spectra.n >= _PATHS_FROM) | (few.sum() >= _MANY_PATHS))
    bands = np.log2(np.maximum(spectra.n, 15)).astype(int) - 16 * by_paths
    shapes: list[Shape] = []
    labels, seconds = np.full(len(spectra), -1), np.zeros(len(spectra))
    for band in reversed(groups_of(bands[wanted])):
        loci = np.flatnonzero(wanted)[band]
        n, own_sites = spectra.n[loci], sites[loci]
        shape = Shape.holding(n, classes[loci])._replace(paths=bool(by_paths[loci[0]]))
        shape = shape._replace(
            particles=split_particles(particles)[1] if particles else _enough_particles(shape, n, own_sites, sets)
        )
        affordable = shape.seconds(n, own_sites).sum() + COMPILE_SECONDS / sets
        if not (shapes and shapes[-1].holds(shape) and shapes[-1].seconds(n, own_sites).sum() <= affordable):
            shapes.append(shape)
        labels[loci], seconds[loci] = len(shapes) - 1, shapes[-1].seconds(n, own_sites)
    return Layout(shapes, labels, seconds)


def _enough_particles(shape: Shape, n: NDArray, sites: NDArray, sets: int) -> int:
    """Loci with few sites have even weights, so many of them are served sooner by smaller runs."""
    if shape.paths:
        return _PATH_RUN
    while shape.particles / 2 >= max(2 * sites.mean(), _LEAST_RUN) and sets * shape.seconds(n, sites).sum() > 1:
        shape = shape._replace(particles=shape.particles // 2)
    return shape.particles


def require_filterable(spectra: Spectra, layout: Layout) -> None:
    """Refuse loci whose look-ahead tables would not fit in memory."""
    for label, shape in enumerate(layout.shapes):
        if shape.width**2 * shape.columns > MAX_GUIDE_ENTRIES:
            classes = np.count_nonzero(spectra.counts, axis=1) * (layout.labels == label)
            raise InputError(
                f"locus {spectra.names[classes.argmax()]} has sites in {classes.max()} frequency classes, past "
                f"the filter's limit of {MAX_GUIDE_ENTRIES // shape.width**2 // 8 * 8 - 1} at n = "
                f"{spectra.n[layout.labels == label].max()}; use fewer samples or shorter loci"
            )


def _round_up(value: int, step: int) -> int:
    return int(-(-value // step) * step)
