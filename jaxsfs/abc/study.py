"""Scenario choice, estimation and checks on one project and its table."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.files import PathLike
from jaxsfs.abc import doubts
from jaxsfs.abc.checks import predictive_check, prior_check
from jaxsfs.abc.evidence import Evidence, table_for
from jaxsfs.abc.project import ProjectLike, load_project
from jaxsfs.abc.requests import CHOICE_METHODS, ESTIMATE_METHODS, Groups, checked_groups, checked_targets, checked_trees
from jaxsfs.abc.results import Check, Choice, Estimates
from jaxsfs.abc.table import Table
from jaxsfs.abc.trained import Chooser, Estimator, Target
from jaxsfs.forests.assessment import Assessment
from jaxsfs.forests.classic import train_classic_choice, train_classic_estimate
from jaxsfs.forests.learned import train_learned_choice, train_learned_estimate
from jaxsfs.forests.nearest import train_nearest
from jaxsfs.forests.scores import normal_scores

if TYPE_CHECKING:
    from jaxsfs.forests.training import CrossFit

_NETWORK, _CHOICE, _ESTIMATE, _PREDICTIVE = range(10, 14)  # random streams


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
        self._learned: tuple[CrossFit, list[list[str]], NDArray[np.float32]] | None = None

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
        if missing := set(checked_targets(self.project.model, estimator.scenario, ())[1]) - set(estimator.targets):
            raise InputError(f"a posterior predictive check needs estimates of {', '.join(sorted(missing))} too")
        return predictive_check(self._evidence, estimator, self._random(_PREDICTIVE), self._progress)

    @property
    def observed(self) -> dict[str, float]:
        """The statistics of the project's data."""
        return self._evidence.data

    @property
    def robust_share(self) -> float:
        """The weight that the default method gives its fallback networks on the project's data: 0 if these fit."""
        return self._evidence.misfit().severity(self.columns.point(self.observed))

    def chooser(self, groups: Groups | None = None, *, method: str = "learned", trees: int | None = None) -> Chooser:
        """Train a choice among the scenarios.

        Parameters
        ----------
        groups
            Lists of scenarios to choose among instead, or ``"1,2,3;4,5,6"``. Scenarios not listed are left out.
        method
            "learned", "classic" (DIYABC-RF's), or the baselines "rejection" and "logistic".
        """
        evidence, random = self._evidence, self._random(_CHOICE)
        trees, groups = checked_trees(method, CHOICE_METHODS, trees), checked_groups(self.project.model, groups)
        fewest = min(len(evidence.rows(group)) for group in groups)
        members = np.array([np.isin(np.arange(1, evidence.scenarios.max() + 1), group) for group in groups])
        rows = np.flatnonzero(members.sum(0)[evidence.scenarios - 1])
        statistics, labels = evidence.statistics_of(rows), members.argmax(0)[evidence.scenarios[rows] - 1]
        trained: Any
        if len(groups) == 1:
            trained, tested = None, Assessment(rows, labels, labels)
        elif method == "learned":
            scenarios = evidence.scenarios.astype(np.intp) - 1
            trained, tested = train_learned_choice(
                self._learn()[0], evidence.statistics, scenarios, members, trees, random
            )
        elif method == "classic":
            trained, tested = train_classic_choice(statistics, labels, trees, random, self._progress)
        else:
            trained, tested = train_nearest(statistics, labels, method == "logistic", self._progress)
        warnings = [*doubts.near_chance(tested), *doubts.small_table({"the choice": tested}, fewest), *evidence.notes]
        warnings += ["There is only one scenario, so it is chosen whatever the data."] * (len(groups) == 1)
        misfit = evidence.misfit(number for group in groups for number in group)
        return Chooser(method, groups, evidence.columns, trained, tested, misfit, len(rows), warnings)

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
        evidence, trees = self._evidence, checked_trees(method, ESTIMATE_METHODS, trees)
        scenario, targets = checked_targets(self.project.model, scenario, targets)
        rows = evidence.rows([scenario])
        statistics, truths = evidence.statistics_of(rows), {name: evidence.target(scenario, name) for name in targets}
        found = {}
        trained: Any
        for name, truth in truths.items():
            random = self._random(_ESTIMATE, scenario, *name.encode())
            if method == "learned":
                fit, heads, scores = self._learn(scenario, targets)
                head = scenario - 1, heads[scenario - 1].index(name)
                target = truth, scores[rows, head[1]]
                trained, tested = train_learned_estimate(fit, evidence.statistics, rows, head, target, trees, random)
            elif method == "classic":
                trained, tested = train_classic_estimate(statistics, truth, trees, random, self._progress)
            else:
                trained, tested = train_nearest(statistics, truth, method == "ridge", self._progress)
            found[name] = Target(trained, tested)
        warnings = doubts.small_table({name: target.assessment for name, target in found.items()}, len(rows))
        warnings += evidence.notes
        return Estimator(method, scenario, evidence.columns, found, evidence.misfit([scenario]), len(rows), warnings)

    def _learn(
        self, scenario: int = 1, targets: Sequence[str] = ()
    ) -> tuple["CrossFit", list[list[str]], NDArray[np.float32]]:
        """The networks, each scenario's targets, and their normal scores. Scenarios share what they have to teach."""
        if self._learned is not None and set(targets) <= set(self._learned[1][scenario - 1]):
            return self._learned
        from jaxsfs.forests.training import Lessons, cross_fit

        evidence, random = self._evidence, self._random(_NETWORK)
        self._compounds += targets
        names = list(dict.fromkeys([*self.project.model.parameters, *self._compounds]))
        columns: list[dict[str, NDArray[np.float32]]] = [{} for _ in range(evidence.scenarios.max())]
        for number, own in enumerate(columns, 1):
            for name in names:
                with suppress(InputError):  # not a target of this scenario
                    own[name] = normal_scores(evidence.target(number, name), random)
        scores = np.full((len(evidence.scenarios), max(1, *map(len, columns))), np.nan, np.float32)
        for number, own in enumerate(columns, 1):
            for place, values in enumerate(own.values()):
                scores[evidence.scenarios == number, place] = values
        fit = cross_fit(
            Lessons(evidence.statistics, evidence.scenarios - 1, scores),
            self.columns.used,
            evidence.misfit(),
            random,
            self._progress,
        )
        self._learned = fit, list(map(list, columns)), scores
        return self._learned

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])
