"""Cuts typed or piped text into statements and commands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# Semicolons mean nothing inside these. Each may still be open at the end of the text.
_QUOTED = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|`[^`]*+`?"""
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_GAP = re.compile(rf"(?:\s|;|{_COMMENT})*+", re.DOTALL)
_ENTRY = re.compile(rf"(:[^\n]*)|((?:{_QUOTED}|{_COMMENT}|[^;])++)(;?)", re.DOTALL)
_TOKEN = re.compile(rf"{_COMMENT}|(['\"])((?:(?!\1)[^\\]|\\.)*+)(\1?)|`[^`]*+`?", re.DOTALL)


@dataclass(frozen=True)
class Entry:
    text: str
    line: int  # where it begins, from 1
    is_ended: bool  # a statement ends at a semicolon, and a command with its line

    @property
    def is_command(self) -> bool:
        return self.text.startswith(":")


def entries(text: str) -> Iterator[Entry]:
    position, line = 0, 1
    while (gap := _GAP.match(text, position)) and (found := _ENTRY.match(text, gap.end())):
        command, statement, semicolon = found.groups()
        line += gap[0].count("\n")
        if command:
            yield Entry(command.strip().removesuffix(";"), line, True)
        else:
            yield Entry(statement.rstrip(), line, bool(semicolon))
        position, line = found.end(), line + found[0].count("\n")


def open_string(text: str) -> re.Match[str] | None:
    """The string in which the text ends: its quote is group 1, and its content group 2."""
    *_, last = None, *_TOKEN.finditer(text)
    return last if last and last[1] and not last[3] else None
