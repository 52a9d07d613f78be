"""Scenario choice, estimation and checks on one project and its table."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc.analysis import diagnostics
from jaxsfs.abc.analysis.checks import predictive_check, prior_check
from jaxsfs.abc.analysis.evidence import Evidence, table_for
from jaxsfs.abc.analysis.requests import (
    CHOICE_METHODS,
    ESTIMATE_METHODS,
    Groups,
    checked_groups,
    checked_targets,
    checked_trees,
)
from jaxsfs.abc.analysis.results import Check, Choice, Estimates
from jaxsfs.abc.analysis.trained import Chooser, Estimator, Fallback, Target
from jaxsfs.abc.project import ProjectLike, load_project
from jaxsfs.abc.simulation import simulate_flawed, simulate_migrating
from jaxsfs.abc.tables.manifest import IMPORTED
from jaxsfs.abc.tables.table import Table
from jaxsfs.forests import PARTS
from jaxsfs.forests.assessment import Assessment
from jaxsfs.forests.classic import train_classic_choice, train_classic_estimate
from jaxsfs.forests.learned import train_learned_choice, train_learned_estimate
from jaxsfs.forests.nearest import train_nearest
from jaxsfs.forests.scores import normal_scores

if TYPE_CHECKING:
    from jaxsfs.forests.training import CrossFit

_NETWORK, _CHOICE, _ESTIMATE, _PREDICTIVE, _FLAWS = range(10, 15)  # random streams
_FLAWED_SHARE, _VERSIONS = 0.1, 3  # so many new records for each of the table's, and each flawed in so many ways
_MIGRATING_SHARE = 0.2  # the same without SNPs. Other markers hardly feel genotype error or dropout.

type _Learned = tuple[CrossFit, list[list[str]], NDArray[np.float32]]


class Study:
    """A project with its reference table. The default method's networks are trained once, for all questions.

    Parameters
    ----------
    table
        A table, or a run's folder. If that holds none, the project's ``reftableRF.bin`` is imported into it.
    compounds
        Expressions, such as ``"t/N"``, that will be estimated. Naming them here saves training again for them.
    """

    def __init__(
        self,
        project: ProjectLike,
        table: Table | PathLike,
        *,
        compounds: Sequence[str] = (),
        seed: int = 0,
        progress: bool = True,
    ) -> None:
        self.project, self.seed = load_project(project), require_count("seed", seed, 0, 2**32 - 1)
        self._evidence = Evidence(self.project, table_for(self.project, table))
        self.table, self._progress, self._compounds = self._evidence.table, progress, list(compounds)
        self.columns = self._evidence.columns
        self._learned: dict[bool, _Learned] = {}  # by whether it is robust

    def check(self) -> Check:
        """Can any scenario produce the data?"""
        return prior_check(self._evidence)

    def choose(self, groups: Groups | None = None, *, method: str = "learned", trees: int | None = None) -> Choice:
        """Apply a ``chooser`` to the project's data."""
        data = self._evidence.data
        return self.chooser(groups, method=method, trees=trees)(data)

    def estimate(
        self,
        scenario: int | None = None,
        targets: Sequence[str] = (),
        *,
        method: str = "learned",
        trees: int | None = None,
    ) -> Estimates:
        """Apply an ``estimator`` to the project's data."""
        data = self._evidence.data
        return self.estimator(scenario, targets, method=method, trees=trees)(data)

    def check_posterior(self, estimator: Estimator) -> Check:
        """Do new simulations from the posterior look like the data? This needs estimates of all parameters."""
        if missing := set(checked_targets(self.project.prior, estimator.scenario, ())[1]) - set(estimator.targets):
            raise InputError(f"a posterior predictive check needs estimates of {', '.join(sorted(missing))} too")
        return predictive_check(self._evidence, estimator, self._random(_PREDICTIVE), self._progress)

    @property
    def observed(self) -> dict[str, float]:
        """The statistics of the project's data."""
        return self._evidence.data

    @property
    def robust_share(self) -> float:
        """1 if the default method's robust networks answer for the project's data, and otherwise 0."""
        return float(self._lessons.misfit().is_far(self.columns.point(self.observed)))

    @property
    def flawed_records(self) -> int:
        """How many records with the flaws of real data the default method learns from, besides the table's."""
        return int(self._lessons.flawed.sum())

    def chooser(self, groups: Groups | None = None, *, method: str = "learned", trees: int | None = None) -> Chooser:
        """Train a choice among the scenarios.

        Parameters
        ----------
        groups
            Lists of scenarios to choose among instead, or ``"1,2,3;4,5,6"``. Scenarios not listed are left out.
        method
            "learned", "classic" (DIYABC-RF's), or the baselines "rejection" and "logistic".
        """
        trees, groups = checked_trees(method, CHOICE_METHODS, trees), checked_groups(self.project.prior, groups)
        chooser = self._chooser(groups, method, trees)
        if method != "learned" or len(groups) == 1:
            return chooser
        return replace(chooser, fallback=self._fallback(partial(self._chooser, groups, method, trees, robust=True)))

    def _chooser(self, groups: list[list[int]], method: str, trees: int, *, robust: bool = False) -> Chooser:
        evidence, random = self._evidence, self._random(_CHOICE)
        fewest = min(len(evidence.rows(group)) for group in groups)
        members = np.array([np.isin(np.arange(1, evidence.scenarios.max() + 1), group) for group in groups])
        rows = np.flatnonzero(members.sum(0)[evidence.scenarios - 1])
        statistics, labels = evidence.statistics_of(rows), members.argmax(0)[evidence.scenarios[rows] - 1]
        trained: Any
        if len(groups) == 1:
            trained, tested = None, Assessment(rows, labels, labels)
        elif method == "learned":
            lessons, fit = self._lessons, self._learn(robust=robust)[0]
            scenarios = lessons.scenarios.astype(np.intp) - 1
            trained, tested = train_learned_choice(fit, lessons.statistics, scenarios, members, trees, random)
        elif method == "classic":
            trained, tested = train_classic_choice(statistics, labels, trees, random, self._progress)
        else:
            trained, tested = train_nearest(statistics, labels, method == "logistic", self._progress)
        warnings = [
            *diagnostics.near_chance(tested),
            *diagnostics.small_table({"the choice": tested}, fewest),
            *evidence.notes,
        ]
        warnings += ["There is only one scenario, so it is chosen whatever the data."] * (len(groups) == 1)
        misfit = evidence.misfit(number for group in groups for number in group)
        return Chooser(method, groups, evidence.columns, trained, tested, misfit, len(rows), warnings, robust=robust)

    def estimator(
        self,
        scenario: int | None = None,
        targets: Sequence[str] = (),
        *,
        method: str = "learned",
        trees: int | None = None,
    ) -> Estimator:
        """Train estimates under one scenario, which may be left out if it is the only one.

        Parameters
        ----------
        targets
            Parameters or expressions; by default all of the scenario's parameters.
        method
            "learned", "classic" (DIYABC-RF's), or the baselines "rejection" and "ridge".
        """
        trees = checked_trees(method, ESTIMATE_METHODS, trees)
        train = partial(self._estimator, *checked_targets(self.project.prior, scenario, targets), method, trees)
        estimator = train()
        if method != "learned" or not estimator.targets:
            return estimator
        return replace(estimator, fallback=self._fallback(partial(train, robust=True)))

    def _estimator(
        self, scenario: int, targets: list[str], method: str, trees: int, *, robust: bool = False
    ) -> Estimator:
        evidence = self._evidence
        rows = evidence.rows([scenario])
        statistics, truths = evidence.statistics_of(rows), {name: evidence.target(scenario, name) for name in targets}
        found = {}
        trained: Any
        for name, truth in truths.items():
            random = self._random(_ESTIMATE, scenario, *name.encode())
            if method == "learned":
                lessons, (fit, heads, scores) = self._lessons, self._learn(scenario, targets, robust=robust)
                own, head = lessons.rows([scenario]), (scenario - 1, heads[scenario - 1].index(name))
                target = lessons.target(scenario, name), scores[own, head[1]]
                trained, tested = train_learned_estimate(fit, lessons.statistics, own, head, target, trees, random)
            elif method == "classic":
                trained, tested = train_classic_estimate(statistics, truth, trees, random, self._progress)
            else:
                trained, tested = train_nearest(statistics, truth, method == "ridge", self._progress)
            found[name] = Target(trained, tested)
        warnings = diagnostics.small_table({name: target.assessment for name, target in found.items()}, len(rows))
        warnings += evidence.notes
        misfit = evidence.misfit([scenario])
        return Estimator(method, scenario, evidence.columns, found, misfit, len(rows), warnings, robust=robust)

    def _fallback(self, train: Callable[[], Chooser | Estimator]) -> Fallback:
        return Fallback(self._lessons.misfit(), cache(train))

    @cached_property
    def _lessons(self) -> Evidence:
        """What the default method learns from: the table, and new records with the flaws of real data."""
        project, table = self.project, self.table
        if not project.has_design or table.manifest["simulation"] == IMPORTED:
            return self._evidence
        share = _FLAWED_SHARE if project.sources.design else _MIGRATING_SHARE
        records = PARTS * math.ceil(share * len(table) / PARTS)  # so a record's versions share a fold
        seed = int(self._random(_FLAWS).integers(2**32))
        if project.sources.design:
            return self._evidence.with_flawed(simulate_flawed(project, table, records, _VERSIONS, seed, self._progress))
        migrating = simulate_migrating(project, table, records, seed, self._progress)
        return self._evidence.with_flawed(migrating) if migrating else self._evidence

    def _learn(self, scenario: int = 1, targets: Sequence[str] = (), *, robust: bool) -> _Learned:
        """The networks, each scenario's targets, and their normal scores. Scenarios share what they have to teach."""
        if robust in self._learned and set(targets) <= set(self._learned[robust][1][scenario - 1]):
            return self._learned[robust]
        from jaxsfs.forests.training import Lessons, cross_fit

        evidence, random = self._lessons, self._random(_NETWORK)
        self._compounds += targets
        names = list(dict.fromkeys([*self.project.prior.parameters, *self._compounds]))
        columns: list[dict[str, NDArray[np.float32]]] = [{} for _ in range(evidence.scenarios.max())]
        for number, own in enumerate(columns, 1):
            for name in names:
                with suppress(InputError):  # not a target of this scenario
                    own[name] = normal_scores(evidence.target(number, name), random)
        scores = np.full((len(evidence.scenarios), max(1, *map(len, columns))), np.nan, np.float32)
        for number, own in enumerate(columns, 1):
            for place, values in enumerate(own.values()):
                scores[evidence.scenarios == number, place] = values
        lessons = Lessons(evidence.statistics, evidence.scenarios - 1, scores)
        fit = cross_fit(lessons, evidence.flawed, self.columns.used, random, self._progress, robust=robust)
        self._learned[robust] = fit, list(map(list, columns)), scores
        return self._learned[robust]

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])
