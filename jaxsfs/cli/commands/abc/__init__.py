"""Choose among histories of several populations and estimate their parameters, by simulation."""

from jaxsfs.cli.commands.abc import check, choose, dataset, estimate, export, import_, observe, run, simulate

COMMANDS = {
    "run": run,
    "observe": observe,
    "simulate": simulate,
    "check": check,
    "choose": choose,
    "estimate": estimate,
    "dataset": dataset,
    "import": import_,
    "export": export,
}
