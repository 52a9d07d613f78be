"""Arithmetic on parameter names, such as ``t1-db`` or ``N1*f``, and comparisons between such terms."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from jaxsfs._runtime.errors import InputError

NAME = re.compile(r"[^\W\d][\w.]*")
NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
MAX_LENGTH = 250

_TOKEN = re.compile(rf"(?:log|exp)\(|{NAME.pattern}|{NUMBER.pattern}|\S")
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_OPENINGS = {"(": np.positive, "log(": np.log, "exp(": np.exp}
_PRECEDENCE = {**dict.fromkeys(_OPENINGS, 0), "+": 1, "-": 1, "*": 2, "/": 2, "negate": 3}
_COMPARISONS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}


class Expression:
    """Numbers and names joined by ``+ - * /``, parentheses, ``log()`` and ``exp()``."""

    def __init__(self, source: "str | float | Expression") -> None:
        self._source = str(source)
        if len(self._source) > MAX_LENGTH:
            raise InputError(f"an expression is past the limit of {MAX_LENGTH} characters")
        tokens = _TOKEN.findall(self._source.replace("−", "-"))
        self._postfix = self._parse(tokens)
        self.text = "".join(tokens)
        self.names = tuple(dict.fromkeys(filter(NAME.fullmatch, tokens)))

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return repr(self.text)

    @property
    def is_sum(self) -> bool:
        """Whether every name has the unit of the whole."""
        return not re.search(r"[*/]|\w\(", self.text)

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """The value, for numbers or arrays of them. Dividing by zero gives one that is not finite."""
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for item in self._postfix:
                if isinstance(item, float):
                    stack.append(item)
                elif item in _ARITHMETIC:
                    right = stack.pop()
                    stack.append(_ARITHMETIC[item](stack.pop(), right))
                elif item in _OPENINGS:
                    stack.append(_OPENINGS[item](stack.pop()))
                else:
                    stack.append(values[item])
        return stack.pop()

    def _parse(self, tokens: list[str]) -> list[str | float]:
        """Dijkstra's shunting yard."""
        postfix: list[str | float] = []
        waiting: list[str] = []

        def release(precedence: int) -> None:
            while waiting and _PRECEDENCE[waiting[-1]] >= precedence:
                postfix.append(waiting.pop().replace("negate", "-"))

        wants_operand = True
        for token in tokens:
            if wants_operand and (token == "-" or token in _OPENINGS):
                postfix += [0.0] * (token == "-")
                waiting.append(token.replace("-", "negate"))
            elif wants_operand and (NAME.fullmatch(token) or NUMBER.fullmatch(token)):
                postfix.append(token if NAME.fullmatch(token) else float(token))
                wants_operand = False
            elif not wants_operand and token in _ARITHMETIC:
                release(_PRECEDENCE[token])
                waiting.append(token)
                wants_operand = True
            elif not wants_operand and token == ")" and _OPENINGS.keys() & waiting:
                release(1)
                postfix.append(waiting.pop())
            else:
                self._refuse()
        if wants_operand or _OPENINGS.keys() & waiting:
            self._refuse()
        release(1)
        return postfix

    def _refuse(self) -> NoReturn:
        raise InputError(f"{self._source!r} is not a number, a parameter's name, or arithmetic such as t1-db")


@dataclass(frozen=True)
class Condition:
    """An order between two expressions. It binds only the scenarios that use all of its names."""

    left: Expression
    comparison: str
    right: Expression
    origin: str = field(default="", repr=False)

    @classmethod
    def parse(cls, text: str, origin: str = "") -> "Condition":
        """Read a condition such as ``t1 >= t2``. ``origin`` says where it stands, for messages."""
        parts = re.split(r"([<>]=?)", text.replace("≥", ">=").replace("≤", "<="))
        if len(parts) != 3:
            raise InputError(f"{text!r} is not a condition: compare two terms by <, >, <= or >=")
        return cls(Expression(parts[0]), parts[1], Expression(parts[2]), origin)

    def __str__(self) -> str:
        return f"{self.left}{self.comparison}{self.right}"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.left.names + self.right.names))

    def holds(self, values: Mapping[str, Any]) -> Any:
        return _COMPARISONS[self.comparison](self.left.evaluate(values), self.right.evaluate(values))
