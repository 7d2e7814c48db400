"""Reads `<row/>` elements from XML that arrives in chunks."""

from collections.abc import Callable
from typing import Any, NoReturn
from xml.parsers import expat

from delurk.loaders.limits import MAX_LINE
from delurk.model.errors import InputError

Row = dict[str, str]


class RowParser:
    """Calls `take` with the attributes of the rows that each chunk completes."""

    def __init__(self, label: str, root: str, take: Callable[[list[Row]], None]) -> None:
        self.label = label
        self._expected, self._take = (root, "row"), take
        self._rows: list[Row] = []
        self._depth = self._pending = 0
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.StartDoctypeDeclHandler = self._doctype

    def feed(self, chunk: bytes, final: bool = False) -> None:
        try:
            self._parser.Parse(chunk, final)
        except InputError:
            raise
        except expat.ExpatError as error:
            self._refuse(f"the XML is broken or cut short ({expat.ErrorString(error.code)})")
        except (LookupError, ValueError) as error:
            self._refuse(f"its encoding can't be read ({error})")
        self._pending = 0 if self._rows else self._pending + len(chunk)
        if self._pending > MAX_LINE:
            self._refuse(f"a row is longer than {MAX_LINE >> 20} MB")
        if self._rows:
            rows, self._rows = self._rows, []
            self._take(rows)

    def finish(self) -> None:
        self.feed(b"", final=True)

    def _start(self, element: str, attributes: Row) -> None:
        if self._depth > 1 or element.lower() != self._expected[self._depth]:
            self._refuse(f"<{element[:40]}> is not what a Stack Exchange dump has there")
        if self._depth:
            self._rows.append(attributes)
        self._depth += 1

    def _end(self, _element: str) -> None:
        self._depth -= 1

    def _doctype(self, *_declaration: Any) -> None:
        self._refuse("it has a DOCTYPE, which can declare entities, and no dump has one")

    def _refuse(self, fact: str) -> NoReturn:
        raise InputError(
            f"{self.label}, line {self._parser.CurrentLineNumber:,}: {fact}. "
            "Load the dump as it was published."
        ) from None
