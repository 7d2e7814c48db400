"""The queries that the console and the web app offer."""

import re
from dataclasses import dataclass

from delurk.cypher import source
from delurk.model.errors import InputError
from delurk.model.instances import PATTERNS

_FILES = {
    "top-lurkers": "console/top_lurkers",
    "most-read": "console/most_read",
    "timeline": "console/timeline",
}


@dataclass(frozen=True)
class ShippedQuery:
    name: str
    text: str

    @property
    def about(self) -> str:
        """The first sentence of its comment."""
        comment = " ".join(re.findall(r"^// ?(.*)", self.text, re.MULTILINE))
        return comment.partition(". ")[0].removesuffix(".") + "."

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"\$(\w+)", self.text)))


def shipped_queries() -> list[ShippedQuery]:
    return [ShippedQuery(name, source(file).strip()) for name, file in _FILES.items()]


def shipped_query(name: str) -> ShippedQuery:
    if name not in _FILES:
        raise InputError(f"No shipped query is named {name!r}. There are: {', '.join(_FILES)}.")
    return ShippedQuery(name, source(_FILES[name]).strip())
