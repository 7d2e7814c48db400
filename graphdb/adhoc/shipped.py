"""The queries that the console and the web app offer."""

import re
from dataclasses import dataclass
from functools import cache
from textwrap import indent

from delurk.cypher import source
from delurk.model.errors import InputError
from delurk.model.instances import PATTERNS

_FILES = {
    "top-lurkers": "console/top_lurkers",
    "most-read": "console/most_read",
    "timeline": "console/timeline",
    "neighbourhood": "neighbourhood",
}
_COMMENT = re.compile(r"^// ?(.*)", re.MULTILINE)


@dataclass(frozen=True)
class ShippedQuery:
    name: str
    text: str

    @property
    def about(self) -> str:
        """The first sentence of its comment."""
        comment = " ".join(_COMMENT.findall(self.text))
        return comment.partition(". ")[0].removesuffix(".") + "."

    @property
    def parameters(self) -> list[str]:
        """`user` must be given. The others may be null."""
        return list(dict.fromkeys(re.findall(r"\$(\w+)", self.text)))


@cache
def shipped_queries() -> tuple[ShippedQuery, ...]:
    texts = {name: source(file) for name, file in _FILES.items()}
    texts |= {pattern: _instances(pattern) for pattern in PATTERNS}
    return tuple(ShippedQuery(name, text.strip()) for name, text in texts.items())


def shipped_query(name: str) -> ShippedQuery:
    queries = {query.name: query for query in shipped_queries()}
    if name not in queries:
        raise InputError(f"No shipped query is named {name!r}. There are: {', '.join(queries)}.")
    return queries[name]


def _instances(pattern: str) -> str:
    """The very query that `patterns` runs, with its columns unrolled into rows."""
    inner = _COMMENT.sub("", source(f"pattern_{pattern.replace('-', '_')}")).strip()
    outer = source("console/instances")
    return outer.replace("{pattern}", pattern).replace("{query}", indent(inner, "  "))
