"""Check whether the scenarios can produce the data."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.analyses import describe_check
from jaxsfs.cli.commands.abc.shared import add_project, add_run
from jaxsfs.cli.options import add_seed_option
from jaxsfs.cli.output import Outcome
from jaxsfs.cli.parsing import whole_number

_PAGE = "check.html"


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    add_run(parser)
    meaning = "also estimate this scenario's parameters, and check new simulations from their posterior"
    parser.add_argument("--scenario", type=whole_number, metavar="K", help=meaning)
    add_seed_option(parser)


def run(args: Namespace) -> Outcome:
    from jaxsfs.workflows.outputs import claim, save_text

    claim(args.out, _PAGE)
    study = jaxsfs.abc.Study(args.project, args.out, seed=args.seed, progress=args.progress)
    predictive = None
    if args.scenario is not None:
        study.project.sources  # noqa: B018  (refuses a project that cannot be simulated, before any training)
        predictive = study.check_posterior(study.estimator(args.scenario))
    outcome = describe_check(check := study.check(), "the prior")
    if predictive is not None:
        second = describe_check(predictive, "the posterior")
        outcome = outcome.then({"predictive": second.fields}, second.lines, second.warnings)
    from jaxsfs.report.abc_report import check_report

    page = str(save_text(args.out, _PAGE, check_report(check, predictive)))
    return outcome.then({"report": page}, [f"Plots are in {page}"])
