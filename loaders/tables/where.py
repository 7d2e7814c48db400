"""`--where`: tests of columns against values, joined by and, or and not. Nothing is evaluated."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

import numpy as np

from delurk.model.arrays import Bools
from delurk.model.errors import InputError

_MAX_DEPTH = 50
_TOKEN = re.compile(
    r"""\s*(?:(?P<quote>["'`])(?P<quoted>.*?)(?P=quote)"""
    r"""|(?P<sign>[<>=!]=|<>|&&?|\|\|?|[<>=()\[\],])|(?P<word>[^\s<>=!&|()\[\],"'`]+))"""
)
_SPELLINGS = {
    "==": "=",
    "<>": "!=",
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
    "[": "(",
    "]": ")",
}
_KEYWORDS = ("and", "or", "not", "in")
_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")


@dataclass(frozen=True)
class Test:
    column: str
    sign: str  # one of _COMPARISONS, but for "!="
    value: str
    quoted: bool


@dataclass(frozen=True)
class Joined:
    word: str  # and, or, not
    parts: list["Condition"]


Condition: TypeAlias = Test | Joined


def tests_in(condition: Condition) -> Iterator[Test]:
    if isinstance(condition, Test):
        yield condition
    else:
        for part in condition.parts:
            yield from tests_in(part)


def passing(condition: Condition, run: Callable[[Test], Bools]) -> Bools:
    if isinstance(condition, Test):
        return run(condition)
    results = [passing(part, run) for part in condition.parts]
    joined: Bools = (np.logical_and if condition.word == "and" else np.logical_or).reduce(results)
    return ~joined if condition.word == "not" else joined


def parse_where(text: str) -> Condition:
    parser = _Parser(text)
    condition = parser.joined("or", 0)
    parser.expect("end")
    return condition


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens: list[tuple[str, str]] = []  # each one's type and text
        at = 0
        while token := _TOKEN.match(text, at):
            word, at = token["word"], token.end()
            if token["quote"]:
                self._tokens.append(("quoted", token["quoted"]))
            elif word and word.lower() not in _KEYWORDS:
                self._tokens.append(("word", word))
            else:
                sign = token[0].strip()
                self._tokens.append((_SPELLINGS.get(sign, sign.lower()), sign))
        self._tokens.append(("unknown" if text[at:].strip() else "end", text[at:].strip()))
        self._tokens.reverse()

    def joined(self, word: str, depth: int) -> Condition:
        parts: list[Condition] = []
        while not parts or self._accept(word):
            parts.append(self.joined("and", depth) if word == "or" else self._single(depth))
        return parts[0] if len(parts) == 1 else Joined(word, parts)

    def expect(self, *types: str) -> tuple[str, str]:
        if self._tokens[-1][0] not in types:
            self._refuse()
        return self._tokens.pop()

    def _single(self, depth: int) -> Condition:
        if depth > _MAX_DEPTH:
            raise InputError(f"--where is nested over {_MAX_DEPTH} deep. Simplify it.")
        if self._accept("not"):
            return Joined("not", [self._single(depth + 1)])
        if self._accept("("):
            inner = self.joined("or", depth + 1)
            self.expect(")")
            return inner
        column = self.expect("word", "quoted")[1]
        negated = self._accept("not")
        sign = self.expect("in", *(() if negated else _COMPARISONS))[0]
        if sign != "in":
            tests = [self._test(column, "=" if sign == "!=" else sign)]
        else:
            self.expect("(")
            tests = [self._test(column, "=")]
            while self._accept(","):
                tests.append(self._test(column, "="))
            self.expect(")")
        return Joined("not" if negated or sign == "!=" else "or", tests)

    def _test(self, column: str, sign: str) -> Condition:
        kind, value = self.expect("word", "quoted")
        return Test(column, sign, value, kind == "quoted")

    def _accept(self, kind: str) -> bool:
        return self._tokens[-1][0] == kind and bool(self._tokens.pop())

    def _refuse(self) -> NoReturn:
        found = self._tokens[-1][1]
        raise InputError(
            f"Can't read --where {self._text!r} at {repr(found) if found else 'its end'}. Write "
            'it as "rating>0" or "kind in (like, reply) and not actor=\'help bot\'".'
        )
