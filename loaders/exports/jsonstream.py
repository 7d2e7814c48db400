"""Reads large JSON files one value at a time."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NoReturn

from delurk.loaders.exports.files import Member
from delurk.loaders.limits import MAX_LINE
from delurk.model.errors import InputError
from delurk.model.progress import Advance

_SOLID = re.compile(r"[^ \t\r\n]")
_LONGEST_TOKEN = 16  # but for a string
# If only this follows a fault, the text may merely have ended early.
_PART_OF_TOKEN = re.compile(rf"[\w.+\\-]{{0,{_LONGEST_TOKEN}}}[ \t\r\n]*")


class CutShortError(InputError):
    """The file ends within a value."""


class JsonStream:
    def __init__(self, file: Member, advance: Advance) -> None:
        self._label = file.label
        chunks = file.chunks(advance)
        first = next(chunks, b"")
        self._texts = codecs.iterdecode(chain([first], chunks), json.detect_encoding(first))
        self._decode = json.JSONDecoder().raw_decode
        self._text = ""
        self._at = self._counted = 0
        self._line = 1

    @property
    def where(self) -> str:
        """The file, and the line on which the latest value starts."""
        return f"{self._label}, line {self._line:,}"

    def peek(self) -> str:
        """The next character that isn't white space; empty at the end of the file."""
        while not (solid := _SOLID.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = solid.start()
        return solid[0]

    def value(self) -> Any:
        self.peek()
        self._count_lines(self._at)
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                unfinished = _PART_OF_TOKEN.fullmatch(self._text, error.pos)
                if not unfinished and not error.msg.startswith("Unterminated string"):
                    self._count_lines(error.pos)
                    self._refuse(f"this is not valid JSON ({error.msg.removesuffix(' at')})")
                if not self._read_more():
                    self._refuse("the JSON is cut short", CutShortError)
            except RecursionError:
                self._refuse("the JSON is nested too deeply")
            except ValueError:
                self._refuse("a number has thousands of digits")
            else:
                # A number may go on in the next chunk.
                if end + _LONGEST_TOKEN <= len(self._text) or not self._read_more():
                    self._at = end
                    return value

    def items(self) -> Iterator[Any]:
        """The values of the array that comes next."""
        for _ in self._entries("[", "]"):
            yield self.value()

    def keys(self) -> Iterator[Any]:
        """The keys of the object that comes next. The caller reads each one's value."""
        for _ in self._entries("{", "}"):
            key = self.value()
            self._expect(":")
            yield key

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._at += 1
                yield
        self._expect(closing)

    def finish(self) -> None:
        self._expect("")

    def _expect(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            self._count_lines(self._at)
            wanted = repr(mark) if mark else "the end"
            fault = f"expected {wanted}, but found {found!r}"
            self._refuse(fault if found else "the JSON is cut short")
        self._at += len(mark)

    def _read_more(self) -> bool:
        if len(self._text) - self._at > MAX_LINE:
            self._refuse(f"a record is longer than {MAX_LINE >> 20} MB")
        try:
            more = next(self._texts, "")
        except UnicodeDecodeError as error:
            if error.end < len(error.object) or error.reason != "unexpected end of data":
                raise InputError(
                    f"{self._label} is not UTF-8 text. Load the export as it was made."
                ) from None
            return False  # it ends in the middle of a character, so of a value
        if more:
            self._count_lines(self._at)
            self._text, self._at, self._counted = self._text[self._at :] + more, 0, 0
        return bool(more)

    def _count_lines(self, until: int) -> None:
        self._line += self._text.count("\n", self._counted, until)
        self._counted = until

    def _refuse(self, fact: str, error: type[InputError] = InputError) -> NoReturn:
        raise error(f"{self.where}: {fact}. Load the export as it was made.") from None
