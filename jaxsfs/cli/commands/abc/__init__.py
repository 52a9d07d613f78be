"""Simulate scenarios of several populations, as DIYABC-RF does."""

from jaxsfs.cli.commands.abc import dataset, export, import_, observe, simulate

COMMANDS = {"observe": observe, "simulate": simulate, "dataset": dataset, "import": import_, "export": export}
