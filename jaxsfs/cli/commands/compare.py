"""Fit several histories to the same data, and rank them by AIC."""

from argparse import ArgumentParser, Namespace
from typing import Any

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.inputs import add_input_options, describe, read_input
from jaxsfs.cli.options import add_sampling_options, sampling_keywords
from jaxsfs.cli.output import Outcome, table
from jaxsfs.cli.parsing import names, number, number_or_infinity
from jaxsfs.report.fit_tables import rival_rows

_NAMES = ("constant", "growth", "step", "recent-growth", "bottleneck", "steps")


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    parser.add_argument(
        "--models",
        type=names,
        default=["constant", "growth", "step", "bottleneck"],
        metavar="NAMES",
        help=f"some of {', '.join(_NAMES)} (default: all but recent-growth and steps)",
    )
    parser.add_argument("--beta", type=number, metavar="X", help="fix the tree balance (default: as in fit)")
    parser.add_argument("--theta-shape", type=number_or_infinity, metavar="X", help="fix it; inf for equal rates")
    add_sampling_options(parser)


def run(args: Namespace) -> Outcome:
    if not set(args.models) <= set(_NAMES) or len(set(args.models)) < max(len(args.models), 2):
        raise InputError(f"--models needs two or more of {', '.join(_NAMES)}")
    data = read_input(args)
    from jaxsfs.inference.histories import GROWTH, HISTORIES

    named: dict[str, Any] = {name: {"history": history} for name, history in HISTORIES.items()}
    named |= {"constant": {"growth": 0.0}, "growth": {"history": GROWTH}}
    shared = {"beta": args.beta, "theta_shape": args.theta_shape, **sampling_keywords(args)}
    fits = dict(zip(args.models, (jaxsfs.fit(data, **named[name], **shared) for name in args.models), strict=True))
    ranking = jaxsfs.compare(list(fits.values()), seed=args.seed)
    rivals = ranking.rivals(fits)
    best = fits[name := args.models[ranking.best]]
    models = {name: {**rival._asdict(), "intervals": fits[name].intervals} for name, rival in rivals.items()}
    fields = {"best": name, "models": models, "likelihood": best.likelihood, "seed": args.seed}
    lines = [*(f"Note: {note}" for note in best.notes), f"Likelihood: {best.likelihood}", *table(rival_rows(rivals))]
    return describe(data).then({**fields, "notes": [*data.notes, *best.notes]}, lines, best.warnings)
