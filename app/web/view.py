"""What a view is, and the URL that says what it shows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from urllib.parse import urlencode

import pandas as pd

from delurk.api.community import Community
from delurk.model.errors import InputError

Asked: TypeAlias = Mapping[str, str]  # the URL's query
Content: TypeAlias = Any  # Dash components and text, or lists of them
Part: TypeAlias = Callable[[Community, Asked], Content]


@dataclass(frozen=True)
class View:
    name: str  # its path
    title: str
    form: Callable[[Asked], Content]  # calls no API, so it shows at once
    parts: Mapping[str, Part]  # each is fetched by itself, behind a progress bar, "body" first
    export: Callable[[Community, Asked], pd.DataFrame] | None = None
    defaults: Mapping[str, str] = field(default_factory=dict)  # these stay out of the URL


def address(path: str, asked: Asked | None = None, **changes: object) -> str:
    query = urlencode({key: value for key, value in {**(asked or {}), **changes}.items() if value})
    return f"/{path}?{query}" if query else f"/{path}"


def chosen(asked: Asked, *names: str) -> dict[str, Any]:
    """Those of the named options that were given, to pass on to the API."""
    return {name: asked[name] for name in names if asked.get(name)}


def count_of(asked: Asked, name: str) -> int:
    text = asked.get(name, "1")
    if not (text.isdecimal() and len(text) < 9 and int(text)):
        raise InputError(f"Can't read {name} {text!r}. Give a whole number from 1.")
    return int(text)
