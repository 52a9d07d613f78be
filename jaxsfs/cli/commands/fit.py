"""Estimate the parameters by maximum likelihood, with 95 percent intervals, checks and a report."""

from argparse import ArgumentParser, Namespace
from typing import Any

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.destinations import require_destinations
from jaxsfs.cli.fitting import add_fit_options, after_fit, check_fields, fit_keywords
from jaxsfs.cli.inputs import add_input_options, describe, input_paths, read_input
from jaxsfs.cli.models import for_data
from jaxsfs.cli.output import Outcome, point, table
from jaxsfs.cli.parsing import assignments, number, whole_number
from jaxsfs.report import fit_tables


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_fit_options(parser)
    group = parser.add_argument_group("real units")
    group.add_argument("--mutation-rate", type=number, metavar="U", help="per base and generation")
    group.add_argument("--generation-time", type=number, metavar="YEARS", help="to give times in years too")
    group.add_argument("--length", type=number, metavar="BP", help="of a locus, if the input does not say")
    group = parser.add_argument_group("afterwards")
    group.add_argument(
        "--test",
        type=assignments,
        action="append",
        default=[],
        metavar="NAME=X",
        help="a likelihood-ratio test, such as beta=0; repeat it for others",
    )
    group.add_argument("--check", action="store_true", help="test the goodness of fit")
    group.add_argument("--bootstrap", type=whole_number, metavar="N", help="resample blocks of loci so many times")
    group.add_argument("--block", type=whole_number, metavar="LOCI", help="the size of those blocks")
    group.add_argument("--parametric", action="store_true", help="bootstrap by simulating from the fit instead")
    group.add_argument("--report", "--out", metavar="FILE", help="write an HTML page with plots, checks and outliers")
    group.add_argument("--force", action="store_true", help="replace an existing report")


def run(args: Namespace) -> Outcome:
    keywords, units = fit_keywords(args), _units(args)
    require_destinations([args.report] * (args.report is not None), force=args.force, inputs=input_paths(args))
    data, kind = read_input(args), "parametric" if args.parametric else "block"
    if units is not None:
        units.require_agreement(data)
    if args.bootstrap is not None:
        from jaxsfs.inference.checks.bootstrap import require_bootstrap

        require_bootstrap(data, args.bootstrap, kind, args.block)
    elif args.parametric or args.block is not None:
        raise InputError("--parametric and --block need --bootstrap")
    if "history" not in keywords and any(name == "growth" for pairs in args.test for name, _ in pairs):
        from jaxsfs.inference.histories import GROWTH

        keywords["history"] = None if "growth" in keywords else GROWTH  # to test it is to name it
    result = jaxsfs.fit(data, **for_data(keywords, args, data))
    outcome, shown = after_fit(describe(data), result, args), dict[str, Any](units=units)

    if units is not None:
        outcome = _with_units(outcome, result, units)
    if args.test:
        nulls = [{name.replace("-", "_"): value for name, value in pairs} for pairs in args.test]
        results = [jaxsfs.ratio_test(result, seed=args.seed, **null) for null in nulls]
        shown["tests"] = tests = dict(zip(map(point, nulls), results, strict=True))
        rows = [{**vars(test), "null": null} for null, test in zip(nulls, results, strict=True)]
        outcome = outcome.then({"tests": rows}, table(fit_tables.ratio_rows(tests)))
    if args.bootstrap is not None:
        options = {"kind": kind, "block": args.block, "seed": args.seed, "progress": args.progress}
        shown["bootstrap"] = spread = jaxsfs.bootstrap(result, args.bootstrap, **options)
        fields, lines = dict(vars(spread)), table(fit_tables.bootstrap_rows(spread))
        if units is not None and not units.withheld(result.origin.data):
            real = jaxsfs.bootstrap_in_units(result, spread, units)
            fields["units"], lines = vars(real), [*lines, "", *table(fit_tables.bootstrap_rows(real))]
        outcome = outcome.then({"bootstrap": fields}, lines)
    if args.check or args.report is not None:
        shown["check"] = check = jaxsfs.check_fit(result, seed=args.seed)
        outcome = outcome.then({"check": check_fields(check)}, [check.verdict])
    if args.report is not None:
        jaxsfs.write_report(result, args.report, **shown, seed=args.seed, overwrite=args.force)
        outcome = outcome.then({"report": args.report}, [f"Wrote {args.report}"])
    return outcome


def _with_units(outcome: Outcome, result: "jaxsfs.Fit", units: "jaxsfs.Units") -> Outcome:
    data, earlier = result.origin.data, outcome.fields["notes"]
    if cause := units.withheld(data):
        return outcome.then({"units": None, "notes": [*earlier, cause]}, [cause])
    measures, notes = jaxsfs.in_units(result, units), units.notes(data)
    fields = {"units": {name: measure._asdict() for name, measure in measures.items()}, "ploidy": units.ploidy_of(data)}
    return outcome.then({**fields, "notes": [*earlier, *notes]}, [*table(fit_tables.measure_rows(measures)), *notes])


def _units(args: Namespace) -> "jaxsfs.Units | None":
    if args.mutation_rate is not None:
        return jaxsfs.Units(args.mutation_rate, args.ploidy, args.generation_time, args.length)
    if args.generation_time is not None or args.length is not None:
        raise InputError("--generation-time and --length need --mutation-rate")
    return None
