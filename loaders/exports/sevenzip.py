"""Streams files out of a .7z archive. Nothing is written to disk."""

import lzma
from collections.abc import Callable
from pathlib import PurePosixPath

import py7zr
from py7zr.exceptions import ArchiveError, PasswordRequired
from py7zr.io import NullIO, Py7zIO, WriterFactory

from delurk.loaders.exports.files import CHUNK, Member, is_hidden
from delurk.loaders.limits import check_unpacking, damaged
from delurk.model.errors import InputError
from delurk.model.progress import Advance

Sink = Callable[[bytes], None]


def pour(archive: Member, sink_for: Callable[[str, str], Sink | None], advance: Advance) -> None:
    """Hands each file, in chunks, to `sink_for(its name in lower case, its label)`, if any."""
    try:
        # Given an open file, py7zr works on this thread alone.
        with archive.open() as raw, py7zr.SevenZipFile(raw) as packed:
            sizes = {entry.filename: entry.uncompressed for entry in packed.list()}
            check_unpacking(archive.label, archive.size, sum(sizes.values()))
            sinks = {
                name: sink
                for name in sizes
                if not is_hidden(path := PurePosixPath(name))
                and (sink := sink_for(path.name.lower(), f"{name} in {archive.label}"))
            }
            share = archive.size / max(sum(sizes[name] for name in sinks), 1)
            factory = _Factory(sinks, lambda done: advance(done * share))
            packed.extract(targets=list(sinks), factory=factory)
    except PasswordRequired:
        raise InputError(f"{archive.label} has a password. Unpack it; load the folder.") from None
    except InputError:
        raise
    except (ArchiveError, lzma.LZMAError, EOFError, OSError, ValueError, KeyError) as error:
        raise damaged(archive.label, error) from None


class _Writer(NullIO):
    def __init__(self, sink: Sink, advance: Advance) -> None:
        self._sink, self._advance = sink, advance

    def write(self, data: bytes | bytearray) -> int:
        for start in range(0, len(data), CHUNK):
            chunk = bytes(data[start : start + CHUNK])
            self._sink(chunk)
            self._advance(len(chunk))
        return len(data)


class _Factory(WriterFactory):
    def __init__(self, sinks: dict[str, Sink], advance: Advance) -> None:
        self._sinks, self._advance = sinks, advance

    def create(self, filename: str) -> Py7zIO:
        return _Writer(self._sinks[filename], self._advance)
