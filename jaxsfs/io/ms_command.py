"""What an ms command line says about the output under it."""

import re
from pathlib import Path
from typing import NamedTuple

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.text import fault, some

_COMMAND = re.compile(r"((?:[^\s\d#]\S*\s+)+)(\d{1,9})\s+(\d{1,9})(?:\s+\d+)?(\s+--?[A-Za-z].*)")
_OPTION = re.compile(r"\s(?=--?[A-Za-z])")
_REFUSED = {
    "-eA": "adds samples from the past, but the model takes all at one time",
    "-eI": "adds samples from the past, but the model takes all at one time",
    "-f": "hides options that may change what the output means; put them in its place on this line",
    "--transpose-segsites": "writes a row for each site; simulate without it",
}
# The other spellings of mspms and scrm, and of discoal.
_SYNONYMS = {"--structure": "-I", "--filename": "-f", "-transpose-segsites": "--transpose-segsites"}
_DISCOAL = {"-p": "-I", "-A": "-eA", "-f": "", "-F": ""}


class Sampling(NamedTuple):
    """The sequences from each population, the fewest copies of a minor allele, and whether sites were fixed."""

    sizes: tuple[int, ...] = ()
    least_copies: int = 1
    fixed_sites: bool = False

    @property
    def omitted(self) -> list[int]:
        return [sign * copies for copies in range(1, self.least_copies) for sign in (1, -1)]

    def rows(self, pop: str | None, path: Path) -> slice:
        """The haplotypes of population number ``pop``. They are printed population by population."""
        sampled = [str(number) for number, size in enumerate(self.sizes, 1) if size]
        if pop is not None and not sampled:
            raise InputError(f"--pop picks a population of ms's -I, but {path} has no command line with -I")
        if pop is None and len(sampled) < 2:
            return slice(None)
        if pop is None or pop not in sampled:
            raise InputError(
                f"the likelihood is for one population; choose one of those that -I samples in {path} with --pop:"
                f" {some(sampled, 20)}"
            )
        if self.least_copies > 1 and len(sampled) > 1:
            raise InputError(f"in {path}, -F filtered all populations together, so none has a complete class")
        if self.sizes[index := int(pop) - 1] < 2:
            raise InputError(f"population {pop} of {path} has one sequence, and a spectrum needs 2")
        return slice(sum(self.sizes[:index]), sum(self.sizes[: index + 1]))

    def notes(self, pop: str | None, path: Path) -> list[str]:
        notes = [f"Kept population {pop} of the {len(self.sizes)} in {path}."] if pop else []
        if (least := self.least_copies) > 1:
            notes.append(
                f"{path} was simulated with -F {least}, so the classes with fewer than {least} copies of either"
                " allele are omitted."
            )
        if self.fixed_sites:
            notes.append(f"{path} was simulated with -s, so its number of sites says nothing of θ.")
        return notes


class Command(NamedTuple):
    n: int
    replicates: int
    sampling: Sampling


def parse_command(path: Path, number: int, line: str) -> Command | None:
    """None if the line is no command. Options that only set the history do not matter here."""
    if not (words := _COMMAND.fullmatch(line)):
        return None
    n, synonyms = int(words[2]), _DISCOAL if "discoal" in words[1] else _SYNONYMS
    options = {synonyms.get(name, name): values for name, *values in map(str.split, _OPTION.split(words[4].strip()))}
    for name in _REFUSED.keys() & options:
        raise fault(path, number, f"{name} {_REFUSED[name]}")

    def whole_numbers(name: str, first: int, count: int) -> list[int]:
        values = options[name][first : first + count]
        if len(values) < count or not all(re.fullmatch(r"\d{1,9}", value) for value in values):
            raise fault(path, number, f"{name} must be followed by whole numbers, the same for every replicate")
        return list(map(int, values))

    sizes = whole_numbers("-I", 1, *whole_numbers("-I", 0, 1)) if "-I" in options else []
    if sizes and sum(sizes) != n:
        raise fault(path, number, f"the samples of -I add up to {sum(sizes):,}, not {n:,}")
    [least] = whole_numbers("-F", 0, 1) if "-F" in options else [1]
    if least > max(n // 2, 1):
        raise fault(path, number, f"-F must be at most {n // 2}, which is half the sample")
    return Command(n, int(words[3]), Sampling(tuple(sizes), max(least, 1), "-s" in options))
