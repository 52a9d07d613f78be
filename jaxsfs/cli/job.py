"""One command for the browser interface, in a process of its own: ``python -m jaxsfs.cli.job RESULT WORD...``."""

import json
import sys
from pathlib import Path
from typing import Any

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import atomic_path, working_folder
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
    with atomic_path(result, overwrite=True) as temporary:
        temporary.write_text(json.dumps(strict(found)), encoding="utf-8")


if __name__ == "__main__":
    run_job(Path(sys.argv[1]), sys.argv[2:])
