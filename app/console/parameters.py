"""Parameters as people type them: NAME=VALUE."""

import json
import re
from collections.abc import Iterable
from typing import Any

from delurk.model.errors import InputError

_TEXT_PROPERTY = r"\b(?:id|name|post|kind|text)"


def read_parameters(pairs: Iterable[str], cypher: str) -> dict[str, Any]:
    parameters = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        name = name.strip().removeprefix("$")
        if not equals or not name:
            raise InputError(f"Can't read the parameter {pair!r}. Write it as NAME=VALUE.")
        parameters[name] = read_value(name, value, cypher)
    return parameters


def read_value(name: str, text: str, cypher: str) -> Any:
    """JSON, or else the text as it is. What the query takes for an id stays text, even 42."""
    parameter = rf"\${re.escape(name)}\b"
    as_text = re.search(
        rf"{_TEXT_PROPERTY}\s*(?::|=|<>|\s(?:IN|CONTAINS|\w+\s+WITH))\s*{parameter}"
        rf"|{parameter}\s*(?:=|<>)\s*\w+\.{_TEXT_PROPERTY}\b",
        cypher,
        re.IGNORECASE,
    )
    if as_text and not text.startswith(('"', "[")):
        return text
    try:
        return json.loads(
            text,
            parse_int=str if as_text else _integer,
            parse_float=str if as_text else float,
            parse_constant=str,
        )
    except (ValueError, RecursionError):
        return text


def _integer(digits: str) -> int | str:
    return int(digits) if -(2**63) <= int(digits) < 2**63 else digits
