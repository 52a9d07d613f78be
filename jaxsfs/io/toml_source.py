"""A TOML file whose tables are checked against schemas, with the line of each fault."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.text import fault, open_text, place, typography_hint

NUMBER, TERM = (int, float), (int, float, str)
# For each key: its types, and those of its items if it is a list or a table.
Schema = Mapping[str, tuple[tuple[type, ...], tuple[type, ...]]]

_MAX_CHARACTERS = 5_000_000
_MAX_NUMBER = 1e18
_MAX_SEARCHED = 20_000_000  # characters, over all searches
# The library takes quadratic time over the parts of a dotted key.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){30}""")
_TYPE_NAMES = {int: "a whole number", float: "a number", str: "quoted text", list: "a list", dict: "a table"}


class Source:
    """Finds the line of a value by its text, as the TOML library does not say."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        if text is None:
            with open_text(path) as file:
                text = file.read(_MAX_CHARACTERS + 1)
        if len(text) > _MAX_CHARACTERS:
            raise InputError(f"{path} is past the limit of {_MAX_CHARACTERS:,} characters for a project file")
        if deep := _DEEP_KEY.search(text):
            raise fault(path, text.count("\n", 0, deep.start()) + 1, "a key is past the limit of 30 parts")
        try:
            self.top = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not a project file in TOML: {error}{typography_hint(text)}") from error
        self.path, self.lines = path, [line.partition("#")[0] for line in text.split("\n")]
        self._searched = 0

    def tables(self, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each of an array of tables, after its first line."""
        start = 0
        for table in self.top.get(name, ()):
            start = self.find(rf"\[\[\s*{name}\s*\]\]", start + 1)
            yield start, table

    def find(self, pattern: str, start: int = 1) -> int:
        """The first line with a match. In a huge file, later faults are put at the ``start`` of their table."""
        for number in range(start, len(self.lines) + 1):
            if self._searched > _MAX_SEARCHED:
                break
            self._searched += len(line := self.lines[number - 1]) + (2_000 if number == start else 20)
            if re.search(pattern, line):
                return number
        return start

    def key(self, name: str, start: int = 1) -> int:
        return self.find(rf"""(?<![\w.])["']?{re.escape(name)}["']?\s*[=\].]""", start)

    def place(self, number: int) -> str:
        return place(self.path, number)

    def check(self, table: Mapping[str, Any], schema: Schema, required: list[str], start: int = 1) -> None:
        for name, value in table.items():
            if name not in schema:
                raise fault(self.path, self.key(name, start), f"unknown key {name!r}; expected {', '.join(schema)}")
            types, item_types = schema[name]
            if type(value) not in types:
                wanted = " or ".join(_TYPE_NAMES.get(kind, "true or false") for kind in types)
                raise fault(self.path, self.key(name, start), f"{name} must be {wanted}")
            items = value if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, list) else {}
            if any(isinstance(x, NUMBER) and not abs(x) < _MAX_NUMBER for x in (value, *items.values())):
                raise fault(self.path, self.key(name, start), f"{name} needs finite numbers below {_MAX_NUMBER:g}")
            for label, item in items.items():
                if type(item) not in item_types and object not in item_types:
                    wanted = " or ".join(_TYPE_NAMES[kind] for kind in item_types)
                    hint = "; a name with a dot needs quotes, and top-level keys go above the first [table]"
                    line = self.key(label if isinstance(label, str) else name, start)
                    raise fault(self.path, line, f"each entry of {name} must be {wanted}" + hint * (name == "priors"))
        if missing := [name for name in required if not table.get(name)]:
            raise fault(self.path, start, f"{missing[0]} is missing")
