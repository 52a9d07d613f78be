"""Spectra of loci as data for the forests, which can compare models that have no likelihood."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from jaxsfs._runtime.errors import InputError, located, require_count
from jaxsfs.abc.analysis.results import Check
from jaxsfs.abc.analysis.study import Study
from jaxsfs.abc.analysis.trained import Estimator
from jaxsfs.abc.project import Project
from jaxsfs.abc.tables.manifest import IMPORTED, new_manifest
from jaxsfs.abc.tables.store import Chunk
from jaxsfs.abc.tables.table import Table
from jaxsfs.data.spectra import Spectra
from jaxsfs.models.histories import History
from jaxsfs.models.scenarios.joint_prior import JointPrior, parse_priors
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.stats.spectra import SUMMARIES, summarise

MAX_RECORDS, MAX_CANDIDATES = 2_000_000, 500


@dataclass(frozen=True)
class Candidate:
    """One model to compare.

    Attributes
    ----------
    priors
        By parameter: a ``Prior``, its text such as ``"LU[1,100]"``, or a number. Growth and β default to 0.
    history
        As in ``Model``. Its open parameters need priors.
    simulator
        In place of our model, ``simulator(key, **parameters)``, which JAX must be able to trace. It returns unfolded
        counts of shape (loci, largest n - 1) for the data's loci; folding and omitted classes are then applied.
    conditions
        Such as ``"t1 < t2"``. A history's times are kept in order without one.
    """

    priors: Mapping[str, Prior | str | float]
    history: History | None = None
    simulator: Callable[..., Any] | None = None
    conditions: Sequence[str] = ()


class SpectraStudy(Study):
    """A ``Study`` of loci. Its scenarios are the ``candidates``, numbered from 1, and equally likely.

    Candidates that share a parameter's name share its prior. The ``records`` are simulated at once, in memory.
    """

    def __init__(
        self,
        spectra: Spectra,
        candidates: Sequence[Candidate],
        *,
        records: int = 20_000,
        compounds: Sequence[str] = (),
        seed: int = 0,
        progress: bool = True,
    ) -> None:
        from jaxsfs.abc.spectra.records import built_in, simulate_summaries

        self.spectra, priors, conditions = spectra, dict[str, Prior](), list[str]()
        simulators = []
        require_count("the number of candidates", len(candidates), 1, MAX_CANDIDATES)
        for number, candidate in enumerate(candidates, 1):
            with located(f"candidate {number}"):
                own = parse_priors(candidate.priors)
                simulator, order = (
                    (candidate.simulator, []) if candidate.simulator else built_in(spectra, candidate.history, own)
                )
                varying = [name for name, prior in own.items() if not prior.constant]
                if clash := [name for name in varying if priors.setdefault(name, own[name]) != own[name]]:
                    raise InputError(f"its prior of {clash[0]} differs from an earlier candidate's")
            conditions += [*candidate.conditions, *order]
            simulators.append((partial(simulator, **{k: p.low for k, p in own.items() if p.constant}), varying))
        roles = [dict.fromkeys(names, "factor") for _, names in simulators]
        model = JointPrior(roles, priors, list(dict.fromkeys(conditions)))
        draws = model.draw(
            0, require_count("records", records, 100, MAX_RECORDS), require_count("seed", seed, 0, 2**32 - 1)
        )
        statistics = np.empty((records, len(SUMMARIES)), np.float32)
        for number, (simulator, names) in enumerate(simulators, 1):
            rows = np.flatnonzero(draws.scenarios == number)
            columns = {name: draws.parameters[rows, model.parameters.index(name)] for name in names}
            with located(f"candidate {number}"):
                statistics[rows] = simulate_summaries(spectra, simulator, columns, rows, seed, progress)
        observed = self.summarise(spectra)
        project = Project(model, InputError("a study of spectra has no SNPs"), statistics=observed)
        table = Table(new_manifest(project, IMPORTED, seed, observed), records, [Chunk(*draws, statistics)])
        super().__init__(project, table, compounds=compounds, seed=seed, progress=progress)

    def summarise(self, spectra: Spectra) -> dict[str, float]:
        """The statistics of other data for the same loci, to hand to a ``chooser`` or an ``estimator``."""
        if not all(np.array_equal(getattr(spectra, k), getattr(self.spectra, k)) for k in ("n", "folded", "omitted")):
            raise InputError("these loci differ from the study's in number, size, folding or omitted classes")
        return dict(zip(SUMMARIES, summarise(spectra.counts[None], spectra)[0].tolist(), strict=True))

    def check_posterior(self, estimator: Estimator) -> Check:
        raise InputError("a study of spectra has no posterior predictive check; use check(), or check_fit on a fit")
