"""A BCF as the text of its VCF."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TextIO, cast

from jaxsfs._runtime.errors import InputError

MAGIC = b"BCF\x02"

# A damaged record can crash htslib, so it runs in a process of its own.
_CONVERT = """
import sys, cyvcf2
reader = cyvcf2.VCF("-")
sys.stdout.reconfigure(encoding="utf-8")
sys.stdout.write(reader.raw_header)
sys.stdout.writelines(map(str, reader))
"""


@contextmanager
def open_bcf(path: Path) -> Iterator[TextIO]:
    """If the text is read to its end and that is not the file's, leaving the block raises an ``InputError``."""
    if find_spec("cyvcf2") is None:
        raise InputError(f"{path} is a BCF; install cyvcf2 to read it, or convert it with bcftools view -Oz")
    with (
        path.open("rb") as source,
        subprocess.Popen(
            [sys.executable, "-P", "-c", _CONVERT],
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            yield (text := cast(TextIO, process.stdout))
            if not text.read(1) and process.wait():
                raise InputError(f"{path} is a truncated or damaged BCF")
        finally:
            process.kill()
