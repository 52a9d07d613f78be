"""Compute the log-likelihood at one point."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

import jaxsfs
from jaxsfs.cli.inputs import add_input_options, describe, read_input
from jaxsfs.cli.models import add_model_options, for_data, model_keywords
from jaxsfs.cli.options import add_sampling_options, sampling_keywords
from jaxsfs.cli.output import Outcome, point, table
from jaxsfs.report.fit_tables import loglik_line
from jaxsfs.report.numbers import counted, with_error

_LOCI_SHOWN = 20
_EXACT_ESS = 1e9  # JSON has no infinity, and a script that screens for a low ESS must pass an exact locus


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_model_options(parser)
    add_sampling_options(parser, likelihood="full")


def run(args: Namespace) -> Outcome:
    keywords = model_keywords(args)
    spectra = read_input(args)
    model = jaxsfs.Model(**(keywords := for_data(keywords, args, spectra))).values
    result = jaxsfs.loglik(spectra, **keywords, **sampling_keywords(args))
    loci = _loci(getattr(spectra, "names", ["all"]), result, exact_ess=float(args.particles or _EXACT_ESS))
    fields = {"loglik": result.loglik, "se": result.se, "model": model, "seed": args.seed, "loci": loci}
    fields["likelihood"] = result.likelihood
    lines = [
        f"Model: {point(model)}",
        loglik_line(result.loglik, result.se, result.likelihood),
        *([_effort(loci)] if result.likelihood == "full" else []),
        "",
        *_table(loci),
    ]
    return describe(spectra).then(fields, lines, result.warnings)


def _loci(names: Sequence[str], result: "jaxsfs.Loglik", *, exact_ess: float) -> list[dict[str, Any]]:
    columns = (result.locus_loglik, result.locus_se, result.locus_ess, result.locus_particles)
    return [
        {
            "name": name,
            "loglik": value,
            "se": error,
            "ess": ess if particles else exact_ess,
            "particles": particles,
            "exact": not particles,
        }
        for name, value, error, ess, particles in zip(names, *(c.tolist() for c in columns), strict=True)
    ]


def _effort(loci: list[dict[str, Any]]) -> str:
    sizes = [locus["ess"] for locus in loci if not locus["exact"]]
    solved = f"Solved {counted(len(loci) - len(sizes), 'locus', 'loci')} exactly"
    if not sizes:
        return f"{solved}."
    return f"{solved} and sampled {len(sizes):,}; the smallest effective sample size is {min(sizes):,.0f}."


def _table(loci: list[dict[str, Any]]) -> list[str]:
    rows = [
        (
            locus["name"],
            with_error(locus["loglik"], locus["se"]),
            *(("exact", "") if locus["exact"] else (f"{locus['ess']:,.0f}", f"{locus['particles']:,}")),
        )
        for locus in loci[:_LOCI_SHOWN]
    ]
    rest = [f"... and {len(loci) - len(rows):,} more, which --json lists"] if len(loci) > len(rows) else []
    return [*table([("locus", "log-likelihood", "ESS", "particles"), *rows]), *rest]
