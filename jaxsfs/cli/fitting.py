"""The options of a fit, which several subcommands share."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.models import add_model_options, model_keywords
from jaxsfs.cli.options import add_sampling_options, sampling_keywords
from jaxsfs.cli.output import Outcome, table
from jaxsfs.cli.parsing import bound, names
from jaxsfs.report.fit_tables import estimate_rows, loglik_line, rival_rows

_FIELDS = ("estimates", "estimate_se", "intervals", "loglik", "se", "at_bound", "unidentified", "likelihood", "history")


def add_fit_options(parser: ArgumentParser) -> None:
    """Add the options that ``fit_keywords`` reads."""
    description = "a value fixes its parameter, or starts the search if --free lists the parameter"
    add_model_options(parser, fitted=True, description=description)
    group = parser.add_argument_group("search")
    group.add_argument(
        "--free",
        type=names,
        metavar="NAMES",
        help="the parameters to estimate, such as theta,growth,misorientation; 'history' stands for all of its own "
        "(default: those without a value); growth and beta are otherwise fixed, at 0 unless given",
    )
    group.add_argument(
        "--bounds",
        type=bound,
        action="append",
        default=[],
        metavar="NAME=LO:HI",
        help="limit the search for one parameter; repeat it for others",
    )
    group.add_argument(
        "--method",
        choices=["gradient", "de"],
        default="gradient",
        help="gradient search (the default) or differential evolution",
    )
    add_sampling_options(parser)


def fit_keywords(args: Namespace) -> dict[str, Any]:
    bounds = {name.replace("-", "_"): ends for name, ends in args.bounds}
    if len(bounds) < len(args.bounds):
        raise InputError("--bounds names the same parameter twice")
    free = args.free and [name.replace("-", "_") for name in args.free]
    search = {"free": free, "bounds": bounds or None, "method": args.method}
    return model_keywords(args) | search | sampling_keywords(args)


def check_fields(check: "jaxsfs.Goodness") -> dict[str, Any]:
    return {**vars(check), "aspects": {name: aspect._asdict() for name, aspect in check.aspects.items()}}


def after_fit(outcome: Outcome, result: "jaxsfs.Fit", args: Namespace) -> Outcome:
    """The outcome of reading the data, followed by the fit."""
    fields = {name: getattr(result, name) for name in _FIELDS}
    model = result.model.values | ({"theta": None} if outcome.fields["thinned"] else {})
    fields |= {"model": model, "aic": result.aic, "method": args.method, "seed": args.seed}
    fields |= {"compared": {name: rival._asdict() for name, rival in result.compared.items()}}
    fields |= {"check": result.check and check_fields(result.check)}
    lines = [
        *(line for note in result.notes for line in (f"Note: {note}", "")),
        *([*table(rival_rows(result.compared)), ""] if result.compared else []),
        f"History: {result.history}",
        *table(estimate_rows(result, thinned=outcome.fields["thinned"])),
        "",
        loglik_line(result.loglik, result.se, result.likelihood),
    ]
    if any(result.estimate_se.values()):
        lines.append("An estimate's ± is how far another seed would move it; its interval is what the data allow.")
    if result.check and result.check.verdict in result.warnings:  # before anything that it casts doubt on
        outcome = replace(outcome, lines=[f"Warning: {result.check.verdict}", "", *outcome.lines])
    return outcome.then({**fields, "notes": [*outcome.fields["notes"], *result.notes]}, lines, result.warnings)
