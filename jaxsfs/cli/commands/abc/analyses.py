"""What the subcommands that analyse a table have in common."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import jaxsfs
from jaxsfs._runtime.errors import InputError, located
from jaxsfs.cli.commands.abc.shared import add_project, add_run
from jaxsfs.cli.destinations import require_destinations
from jaxsfs.cli.options import add_seed_option
from jaxsfs.cli.output import Outcome, table
from jaxsfs.cli.parsing import whole_number

if TYPE_CHECKING:
    from jaxsfs.abc import Check, Choice, Estimates, Project, Study


def add_trees(parser: ArgumentParser) -> None:
    parser.add_argument("--trees", type=whole_number, metavar="N", help="in each forest (default: 200; classic: 500)")


def add_groups(parser: ArgumentParser) -> None:
    parser.add_argument("--groups", metavar="1,2;3,4", help="choose among groups of scenarios, leaving out the rest")


def add_targets(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument("--target", dest="targets", action="append", default=[], metavar="NAME", help=meaning)


def add_training_options(parser: ArgumentParser, regression: str) -> None:
    """Add the options that ``apply_trained`` reads."""
    add_project(parser)
    add_run(parser)
    methods = parser.add_mutually_exclusive_group()
    methods.add_argument("--method", choices=["learned", "classic", "rejection", regression], default="learned")
    methods.add_argument("--classic", dest="method", action="store_const", const="classic", help="DIYABC-RF's forests")
    add_trees(parser)
    add_seed_option(parser)
    reuse = parser.add_argument_group("reuse")
    meaning = "also apply to this project's data, or to each row of this file like statobsRF.txt"
    reuse.add_argument("--data", action="append", default=[], metavar="PATH", help=meaning)
    files = reuse.add_mutually_exclusive_group()
    files.add_argument("--save", metavar="FILE", help="store the trained method")
    files.add_argument("--load", metavar="FILE", help="apply a stored method, in place of training one")
    reuse.add_argument("--force", action="store_true", help="replace files that are written")


def apply_trained(
    args: Namespace,
    project: "Project",
    kind: type,
    train: Callable[["Study"], Any],
    describe: Callable[[Any], Outcome],
    name: str,
) -> tuple[Any, Outcome]:
    """Train a method or load one, apply it to every data set, and save the project's result under ``name``.

    Returns that result too.
    """
    from jaxsfs.workflows.outputs import claim, save_result

    abc = jaxsfs.abc
    require_destinations([args.save] if args.save else [], force=args.force)
    if not args.load:
        claim(args.out, name)
    others = [(path, data) for path in args.data for data in abc.read_observations(path)]
    own: Any
    if args.load:
        trained, own = _stored(args.load, kind, project), project
    else:
        study = abc.Study(project, args.out, seed=args.seed, progress=args.progress)
        own = study.observed
    for path, data in others:  # before any training
        with located(path):
            (trained if args.load else study).columns.point(data)
    if not args.load:
        trained = train(study)
    if args.save:
        abc.save_trained(trained, args.save, overwrite=args.force)
    outcome = describe(result := trained(own))
    if not args.load:
        save_result(args.out, name, result)
    rest = [(path, describe(trained(data))) for path, data in others]
    for number, (path, other) in enumerate(rest, 1):
        news = [f"Warning: {warning}" for warning in other.warnings if warning not in outcome.warnings]
        outcome = outcome.then({}, [f"Data set {number}, from {path}:", *other.lines, *news])
    fields = [{"path": path, **other.fields, "warnings": other.warnings} for path, other in rest]
    return result, Outcome({**outcome.fields, "data": fields}, outcome.lines, outcome.warnings)


def _stored(path: str, kind: type, project: "Project") -> Any:
    """The method in a file, if it was trained on the project's model."""
    trained = jaxsfs.abc.load_trained(path)
    if type(trained) is not kind:
        raise InputError(f"{path} was saved by the other of 'abc choose' and 'abc estimate'")
    columns = trained.columns
    with located(path):
        ordered = project.for_samples(columns.samples) if columns.samples else project
    if columns.model != ordered.model.describe():
        raise InputError(f"{path} was trained on other scenarios or priors than the project's")
    return replace(trained, columns=replace(columns, samples=columns.samples or project.sample_names))


def describe_choice(choice: "Choice") -> Outcome:
    from jaxsfs.abc.analysis.results import plain
    from jaxsfs.report import abc_tables

    return Outcome(
        plain(choice), [*table(abc_tables.choice_rows(choice)), "", abc_tables.verdict(choice)], choice.warnings
    )


def describe_estimates(estimates: "Estimates") -> Outcome:
    from jaxsfs.abc.analysis.results import plain
    from jaxsfs.report import abc_tables

    title = f"Under scenario {estimates.scenario}, from {estimates.records:,} records:"
    lines = [
        title,
        *table(abc_tables.estimate_rows(estimates)),
        *abc_tables.tested_line(estimates).strip().splitlines(),
    ]
    return Outcome(plain(estimates), lines, estimates.warnings)


def describe_check(check: "Check", source: str) -> Outcome:
    from jaxsfs.abc.analysis.results import plain
    from jaxsfs.report import abc_tables

    lines = [abc_tables.fit_line(check, source)]
    for rows in (abc_tables.scenario_fit_rows(check), abc_tables.extreme_rows(check)):
        lines += ["", *table(rows)] * (len(rows) > 1)
    return Outcome(plain(check), lines, check.warnings)
