"""Simulate, check, choose and estimate, and write a report."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jaxsfs
from jaxsfs.cli.commands.abc.analyses import (
    add_groups,
    add_targets,
    add_trees,
    describe_check,
    describe_choice,
    describe_estimates,
)
from jaxsfs.cli.commands.abc.shared import add_project, add_run, describe_simulated
from jaxsfs.cli.options import add_scheduler_option
from jaxsfs.cli.output import Outcome
from jaxsfs.cli.parsing import whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    add_run(parser)
    meaning = "the table's size (default: as planned for the stored table, or 5,000 for each scenario)"
    parser.add_argument("--records", type=whole_number, metavar="N", help=meaning)
    parser.add_argument("--classic", action="store_true", help="DIYABC-RF's SNP model and forests")
    add_groups(parser)
    parser.add_argument("--scenario", type=whole_number, metavar="K", help="estimate under this one, not the winner")
    add_targets(parser, "an expression such as t/N, to estimate besides the parameters; may be repeated")
    add_trees(parser)
    add_scheduler_option(parser)
    parser.add_argument("--seed", type=whole_number, metavar="N", help="random seed (default: 0)")


def run(args: Namespace) -> Outcome:
    from jaxsfs.abc.dependence import Disequilibrium
    from jaxsfs.workflows.abc import REPORT

    project = jaxsfs.abc.load_project(args.project)
    names = ("records", "classic", "groups", "scenario", "targets", "trees", "seed", "progress")
    analysis = jaxsfs.run_abc(project, args.out, **{name: getattr(args, name) for name in names})
    choice, estimates = describe_choice(analysis.choice), describe_estimates(analysis.estimates)
    checks = {"check": describe_check(analysis.check, "the prior")}
    if analysis.predictive is not None:
        checks["predictive"] = describe_check(analysis.predictive, "the posterior")
    report = str(Path(args.out) / REPORT)
    fields = {
        **choice.fields,
        "targets": estimates.fields["targets"],
        "estimated_scenario": analysis.estimates.scenario,
    }
    fields |= {name: check.fields for name, check in checks.items()} | {"settings": analysis.settings, "report": report}
    data = describe_simulated(project, Disequilibrium.of_table(analysis.settings))
    fields["notes"] = data.fields["notes"]
    lines = [*data.lines, ""] if data.lines else []
    lines += [*choice.lines, "", *estimates.lines, "", *(check.lines[0] for check in checks.values())]
    return Outcome(fields, [*lines, f"The report is {report}"], analysis.warnings)
