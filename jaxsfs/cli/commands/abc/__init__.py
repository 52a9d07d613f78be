"""Choose among histories of several populations and estimate their parameters, by simulation."""

from jaxsfs.cli.commands.abc import (
    check,
    choose,
    data,
    dataset,
    estimate,
    export,
    import_,
    merge,
    observe,
    run,
    simulate,
)

COMMANDS = {
    "run": run,
    "data": data,
    "observe": observe,
    "simulate": simulate,
    "merge": merge,
    "check": check,
    "choose": choose,
    "estimate": estimate,
    "dataset": dataset,
    "import": import_,
    "export": export,
}
