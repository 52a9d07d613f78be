"""Estimate the parameters by maximum likelihood, with 95 percent intervals."""

import math
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.inputs import add_input_options, describe, read_input
from jaxsfs.cli.options import add_model_options, add_sampling_options, sampling_keywords
from jaxsfs.cli.output import Outcome, loglik_line, table, with_error
from jaxsfs.cli.parsing import bound, names
from jaxsfs.models.parameters import PARAMETERS


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_model_options(
        parser,
        optional=True,
        description="a value fixes its parameter, or starts the search if --free lists the parameter",
    )
    group = parser.add_argument_group("search")
    group.add_argument(
        "--free",
        type=names,
        metavar="NAMES",
        help="the parameters to estimate, such as theta,growth (default: those without a value); "
        "growth and beta are otherwise fixed, at 0 unless given",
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


def run(args: Namespace) -> Outcome:
    values = {name: getattr(args, name) for name in PARAMETERS if getattr(args, name) is not None}
    jaxsfs.Model(**{"theta": 1.0, **values})  # refuse bad values before a long read
    bounds = dict(args.bounds)
    if len(bounds) < len(args.bounds):
        raise InputError("--bounds names the same parameter twice")
    spectra = read_input(args)
    result = jaxsfs.fit(
        spectra,
        free=args.free,
        **values,
        bounds=bounds or None,
        method=args.method,
        **sampling_keywords(args),
    )
    fields = {**asdict(result), "method": args.method, "seed": args.seed}
    lines = [
        *table([("parameter", "estimate", "95% interval", ""), *(_row(result, name) for name in PARAMETERS)]),
        "",
        loglik_line(result.loglik, result.se),
    ]
    if any(result.estimate_se.values()):
        lines.append("An estimate's ± is how far another seed would move it; its interval is what the data allow.")
    return describe(spectra).then(fields, lines, result.warnings)


def _row(result: "jaxsfs.Fit", name: str) -> tuple[str, str, str, str]:
    if name not in result.estimates:
        return name, f"{getattr(result.model, name):g}", "", "fixed"
    value, error = result.estimates[name], result.estimate_se[name]
    ends = (f"{end:.4g}" if math.isfinite(end) else "unbounded" for end in result.intervals[name])
    remarks = {"at a bound": result.at_bound, "not identified": result.unidentified}
    return (
        name,
        with_error(value, error) if error else f"{value:.5g}",
        " to ".join(ends),
        ", ".join(remark for remark, concerned in remarks.items() if name in concerned),
    )
