"""A file or standard input as blocks of bytes, unpacked, and then as whole lines of UTF-8."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from delurk.loaders.limits import MAX_LINE, check_unpacking, damaged
from delurk.model import progress
from delurk.model.errors import InputError

BLOCK = 2 * 2**20
NEWLINE, RETURN = b"\n\r"
_GZIP = b"\x1f\x8b"
_BOMS = {  # UTF-32's begin like UTF-16's, so they come first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


class Lines(NamedTuple):
    first: int  # the number of the first
    text: bytes  # each ends in LF or CRLF


@dataclass(frozen=True)
class Content:
    name: str
    start: bytes  # the first block
    blocks: Iterator[bytes]  # all of them
    file: IO[bytes] | None  # if it can be read in any order

    @property
    def opening(self) -> bytes:
        """The first ASCII characters, whatever the encoding."""
        return self.start[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").lstrip()

    def seekable(self) -> IO[bytes]:
        if self.file is None:
            return io.BytesIO(b"".join(self.blocks))
        self.file.seek(0)
        return self.file

    def lines(self, encoding: str | None, longest: int = MAX_LINE) -> Iterator[Lines]:
        declared = next((name for bom, name in _BOMS.items() if self.start.startswith(bom)), None)
        blocks = self.blocks
        if chosen := declared or encoding:
            blocks = _recoded(blocks, chosen, self.name)
        number, rest = 1, bytearray()
        for block in blocks:
            end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
            if len(rest) + (0 if end else len(block)) > longest:
                raise InputError(
                    f"{self.name}, line {number} is over {longest >> 20} MB long. "
                    "Check that it is a table, with one row a line."
                )
            if end:
                lines = self._checked(number, b"".join([rest, memoryview(block)[:end]]))
                yield lines
                number += int(np.count_nonzero(np.frombuffer(lines.text, np.uint8) == NEWLINE))
                rest.clear()
            rest += block[end:]
        if rest:
            yield self._checked(number, bytes(rest) + b"\n")

    def _checked(self, first: int, text: bytes) -> Lines:
        if b"\r" in text:
            codes = np.frombuffer(text, np.uint8)
            if codes[-1] == RETURN or ((codes[:-1] == RETURN) & (codes[1:] != NEWLINE)).any():
                text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        try:
            if not text.isascii():
                text.decode()
        except UnicodeDecodeError as error:
            line = first + text.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.name}, line {line} is not UTF-8 text (byte {text[error.start]:#x}). "
                "Give its encoding, such as --encoding cp1252, or save it as UTF-8."
            ) from None
        return Lines(first, text)


@contextmanager
def opened(path: str | os.PathLike[str], name: str) -> Iterator[Content]:
    with ExitStack() as stack:
        raw = sys.stdin.buffer if path == "-" else stack.enter_context(_open(Path(path)))
        is_file = path != "-" and raw.seekable()
        size = os.fstat(raw.fileno()).st_size if is_file else None
        counted = _Counted(raw, stack.enter_context(progress.task(f"Reading {name}", size)))
        is_packed = counted.start == _GZIP
        blocks = _unpacked(counted, name) if is_packed else iter(lambda: counted.read(BLOCK), b"")
        start = next(blocks, b"")
        yield Content(
            name, start, chain([start], blocks), raw if is_file and not is_packed else None
        )


def _open(path: Path) -> IO[bytes]:
    if path.expanduser().is_dir():
        raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}.")
    try:
        return path.expanduser().open("rb")
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from None


class _Counted(io.RawIOBase):
    """Shows a stream's first two bytes without seeking, and counts what is read."""

    def __init__(self, raw: IO[bytes], advance: progress.Advance) -> None:
        self._raw, self._advance = raw, advance
        self.start = raw.read(len(_GZIP))
        self.count = 0

    def read(self, size: int = -1) -> bytes:
        start = self.start[self.count : self.count + size]
        data = start + self._raw.read(size - len(start))
        self.count += len(data)
        self._advance(len(data))
        return data


def _unpacked(packed: _Counted, name: str) -> Iterator[bytes]:
    size = 0
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as content:
            while block := content.read(BLOCK):
                size += len(block)
                check_unpacking(name, packed.count, size)
                yield block
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise damaged(name, error) from None


def _recoded(blocks: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    try:
        yield from map(str.encode, codecs.iterdecode(blocks, encoding))
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {encoding} text ({error}). Give the right --encoding."
        ) from None
