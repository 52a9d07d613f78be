"""A form's fields, and the steps that turn them into commands."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.web.folder import Folder
from jaxsfs.web.numbers import COUNT, REAL, WHOLE, plain_axis, plain_number, plain_numbers, plain_prior

_NUMERIC: dict[str, Callable[[str], str]] = {
    **{sort: partial(plain_number, sort=sort) for sort in (REAL, COUNT, WHOLE)},
    "wholes": lambda typed: ",".join(plain_numbers(typed, WHOLE)),
    "axis": plain_axis,
    "prior": plain_prior,
}


@dataclass(frozen=True)
class Field:
    """``kind`` is text, words (a repeated option), file, files (one on a line), check or choice; or one of the
    kinds that hold numbers: real, count, whole, wholes (a list), axis or prior.

    A value becomes the option ``--name``. ``choices`` are labels by value. A field that is ``rare`` is folded away.
    """

    name: str
    label: str
    hint: str = ""
    default: str = ""
    kind: str = "text"
    choices: Mapping[str, str] = field(default_factory=dict, hash=False)
    rare: bool = False
    required: bool = False

    def value(self, values: Mapping[str, str], folder: Folder) -> str:
        value = values.get(self.name, "").strip()
        if (self.kind == "choice" and value not in self.choices) or "\0" in value:
            raise InputError(f"{self.label}: that is not one of the choices")
        if self.required and not value:
            raise InputError(f"{self.label}: this is needed")
        if value and self.kind in _NUMERIC:
            with located(self.label):
                return _NUMERIC[self.kind](value)
        is_path = self.kind in ("file", "files")
        return "\n".join(folder.name(folder.path(line)) for line in value.splitlines()) if is_path else value

    def words(self, value: str) -> list[str]:
        option = f"--{self.name}"
        if not value:
            return []
        if self.kind == "files":
            return list(map(as_argument, value.splitlines()))
        if self.kind in ("check", "choice") and value.startswith("--"):
            return value.split()
        parts = value.split() if self.kind == "words" else [value]
        return [word for part in parts for word in ([f"{option}={part}"] if part.startswith("-") else [option, part])]


@dataclass(frozen=True)
class Step:
    """One command. Its ``words`` come before the fields' and ``closing`` ones after. It makes these ``files``.

    Its latest job is kept for each ``scope``.
    """

    name: str
    title: str
    about: str
    button: str
    scope: str
    words: Sequence[str]
    fields: Sequence[Field] = ()
    closing: Sequence[str] = ()
    files: Sequence[str] = ()
    resumes: bool = False

    def command(self, values: Mapping[str, str], folder: Folder) -> list[str]:
        given = {each: each.value(values, folder) for each in self.fields if not each.name.startswith("set:")}
        words = [word for each, value in given.items() for word in each.words(value)]
        # A parameter's field is named set:SCENARIO:NAME, and counts only under that scenario.
        own = f"set:{values.get('scenario')}:"
        pairs = [f"{f.name.removeprefix(own)}={f.value(values, folder)}" for f in self.fields if f.name.startswith(own)]
        return [*self.words, *words, *(["--set", ",".join(pairs)] if pairs else []), *self.closing]


def as_argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def shown(words: Sequence[str]) -> str:
    return shlex.join(["jaxsfs", *words])
