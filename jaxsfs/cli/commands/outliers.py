"""Fit the model, then find the loci that it does not explain, and estimate at each locus."""

import math
from argparse import ArgumentParser, Namespace
from dataclasses import replace

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.destinations import require_destinations
from jaxsfs.cli.fitting import add_fit_options, after_fit, fit_keywords
from jaxsfs.cli.inputs import add_input_options, describe, input_paths, read_loci
from jaxsfs.cli.models import for_data
from jaxsfs.cli.options import add_output_options
from jaxsfs.cli.output import Outcome, table
from jaxsfs.cli.parsing import names, number
from jaxsfs.report.numbers import counted

_SHOWN = 20


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_fit_options(parser)
    group = parser.add_argument_group("each locus")
    group.add_argument("--fdr", type=number, default=0.05, metavar="X", help="false discovery rate (default: 0.05)")
    group.add_argument("--estimate", type=names, default=[], metavar="NAMES", help="such as theta,beta, one at a time")
    group.add_argument("--tmrca", action="store_true", help="the posterior time to the common ancestor")
    add_output_options(parser, "write a CSV file with a row for each locus", required=False)


def run(args: Namespace) -> Outcome:
    from jaxsfs.report.loci_table import write_loci

    keywords, options = fit_keywords(args), {"seed": args.seed, "progress": args.progress}
    if not 0 < args.fdr < 1:
        raise InputError(f"--fdr must lie between 0 and 1, not {args.fdr:g}")
    require_destinations([args.out] * (args.out is not None), force=args.force, inputs=input_paths(args))
    spectra = read_loci(args)
    if spectra.length_source == "total":  # shares of a total would make the fit's θ another than a locus's own
        spectra = replace(spectra, lengths=None, length_source="unknown")
    keywords = for_data(keywords, args, spectra)
    if _is_fixed(keywords):
        model = jaxsfs.Model(**{name: keywords[name] for name in jaxsfs.Model(1).keywords if name in keywords})
        outcome = describe(spectra).then(
            {"model": model.values, "seed": args.seed}, ["The model is given, not fitted."]
        )
    else:
        result = jaxsfs.fit(spectra, **keywords)
        model, outcome = result.model, after_fit(describe(spectra), result, args)

    scan = jaxsfs.outliers(spectra, model, equal_rates=args.theta_shape == math.inf, **options)
    if scan.theta_shape != model.theta_shape:
        note = f"The simulated loci differ in rate as these do, with a gamma shape of {scan.theta_shape:.2g}."
        outcome = outcome.then({"notes": [*outcome.fields["notes"], note]}, [f"Note: {note}"])
    columns = {"sites": spectra.counts.sum(axis=1)} | {
        k: getattr(scan, k) for k in ("score", "p", "p_se", "q", "tajimas_d")
    }
    for name in args.estimate:
        own = jaxsfs.estimate_loci(spectra, model, name.replace("-", "_"), particles=args.particles, **options)
        columns |= {own.name: own.estimate} | {f"{own.name}_{k}": getattr(own, k) for k in ("se", "low", "high")}
    if args.tmrca:
        ages = jaxsfs.ancestor_times(spectra, model, particles=args.particles or 1_024, **options)
        columns |= {"tmrca": ages.mean} | {f"tmrca_{k}": getattr(ages, k) for k in ("se", "low", "high")}
    if args.out is not None:
        write_loci(spectra.names, columns, args.out, overwrite=args.force)

    found = scan.found(args.fdr)
    shown = [name for name in columns if not name.endswith(("_se", "_low", "_high"))]
    rows = [(spectra.names[i], *(f"{columns[name][i]:.3g}" for name in shown)) for i in found[:_SHOWN]]
    lines = [
        f"Found {counted(len(found), 'outlier')} at a false discovery rate of {args.fdr:g}, "
        f"against {scan.simulated:,} simulated loci.",
        *(table([("locus", *shown), *rows]) if rows else []),
        *([f"Wrote {args.out}"] if args.out is not None else []),
    ]
    fields = {
        "outliers": [spectra.names[i] for i in found],
        "each": {"locus": spectra.names, **columns},
        "out": args.out,
    }
    return outcome.then(fields, lines, [warning for warning in scan.warnings if warning not in outcome.warnings])


def _is_fixed(keywords: dict) -> bool:
    history = keywords.get("history")
    values = [keywords.get("theta"), keywords.get("beta"), *keywords.get("epoch_betas", ())]
    values += history.values.values() if history else [keywords.get("growth")]
    return keywords["free"] is None and None not in values
