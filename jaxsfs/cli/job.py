"""One command for the browser interface, in a process of its own: ``python -m jaxsfs.cli.job RESULT WORD...``."""

import json
import sys
from pathlib import Path
from typing import Any

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import working_folder, write_text
from jaxsfs._runtime.strict import strict
from jaxsfs.cli.main import execute, parse
from jaxsfs.cli.output import printable

_KEPT = ("samples", "out", "scenario")  # the fields that later steps start from


def run_job(result: Path, words: list[str]) -> None:
    working_folder.set(Path.cwd().resolve())
    found: dict[str, Any]
    try:
        outcome = execute(parse(words))
        found = {name: outcome.fields.get(name) for name in _KEPT}
        found |= {"lines": list(map(printable, outcome.lines)), "warnings": list(outcome.warnings)}
    except (InputError, OSError) as error:
        found = {"error": printable(str(error))}
    write_text(result, json.dumps(strict(found)), overwrite=True)


if __name__ == "__main__":
    run_job(Path(sys.argv[1]), sys.argv[2:])
