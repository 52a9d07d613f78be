"""The DNA matrix of a NEXUS file. Its trees, sets and other programs' blocks are skipped."""

import re
from io import StringIO
from pathlib import Path
from string import printable

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.bases import Record
from jaxsfs.io.text import fault, open_text, plain

# The parser goes through a matrix letter by letter.
MAX_NEXUS_CHARACTERS = 100_000_000

_COMMENT = re.compile(r"\[[^\[\]]*\]")
_BLOCK = re.compile(r"\bbegin\s+(?:taxa|data|characters)\s*;(.*?)(?:\bend(?:block)?\s*;|\Z)", re.IGNORECASE | re.DOTALL)
_COMMAND = re.compile(r"\s*(\w*)((?:[^;']+|'[^'\n]*'|')*+)(;|\Z)")


def opens_nexus(line: str) -> bool:
    return bool(re.match(r"#nexus\b|begin\s+(taxa|data|characters)\s*;", line, re.IGNORECASE))


def nexus_records(path: Path) -> list[Record]:
    from Bio.Nexus.Nexus import Nexus, NexusError

    settings, line, matrix = _matrix(path)
    if kind := re.search(
        r"datatype\s*=\s*(?!\s|dna|rna|nucleotide)\w+|\btranspose(?!\s*=\s*no)", settings, re.IGNORECASE
    ):
        raise fault(path, line, f"the matrix must be DNA with a row for each sequence, but its format has {kind[0]}")
    # {AG}, (A G) and (A,G) all mean R.
    rows = re.sub(r"[{(]([ACGTUacgtu ,/]+)[})]", lambda bases: f"({re.sub('[ ,/]', '', bases[1]).upper()})", matrix)
    try:
        nexus = Nexus(StringIO(f"begin data; format datatype=dna; {settings} end;"))
        # Letters are checked later, with their line. The parser takes quadratic time to fill in matches.
        match, nexus.matchchar, nexus.valid_characters = nexus.matchchar, None, printable
        nexus.read(StringIO(f"begin data; matrix\n{rows}\n; end;"))
    except (NexusError, ValueError, LookupError, TypeError, RuntimeError, StopIteration) as error:
        cause = str(error)[:120] if isinstance(error, NexusError) else "check its dimensions and format"
        raise fault(path, line, f"cannot read the matrix: {cause}") from error
    missing = str.maketrans(dict.fromkeys({nexus.missing, nexus.gap} - {match}, "?"))
    sequences = [str(nexus.matrix[label]).translate(missing) for label in nexus.taxlabels]
    records, lines = [], enumerate(matrix.split("\n"), line)
    for name, letters in zip(nexus.unaltered_taxlabels, sequences, strict=True):
        if match and match in letters:
            letters = "".join(first if own == match else own for own, first in zip(letters, sequences[0], strict=True))
        number = next((number for number, row in lines if row.lstrip(" \t'\"").startswith(name)), line)
        records.append(Record(name, number, [letters]))
    return records


def _matrix(path: Path) -> tuple[str, int, str]:
    """The commands that describe the matrix, its line, and its rows. The parser refuses commands new to it."""
    with open_text(path, errors="replace") as file:
        text = plain(file.read(MAX_NEXUS_CHARACTERS + 1))
    if len(text) > MAX_NEXUS_CHARACTERS:
        raise InputError(f"{path} is past NEXUS's limit of {MAX_NEXUS_CHARACTERS:,} characters; save it as FASTA")
    for _ in range(10):  # comments nest
        text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    settings, found = "", None
    for block in _BLOCK.finditer(text):
        for command in _COMMAND.finditer(text, *block.span(1)):
            if (word := command[1].lower()) in ("dimensions", "format"):
                settings += f"{word} {' '.join(command[2].split())}; "
            elif word == "matrix":
                line = text.count("\n", 0, command.start(1)) + 1
                if found:
                    raise fault(path, line, "a second matrix starts here; save each in a file of its own")
                if not command[3]:
                    raise fault(path, line, "the matrix does not end with a semicolon; is the file truncated?")
                found = settings, line, command[2]
    if not found:
        raise InputError(f"{path} is a NEXUS file with no matrix in a DATA or CHARACTERS block")
    return found
