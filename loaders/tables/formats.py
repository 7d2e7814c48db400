"""Tells a table's format by its first bytes, so that a misnamed or piped file is read too."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from delurk.loaders.reading import Source
from delurk.loaders.tables.delimited import read_delimited
from delurk.loaders.tables.frames import read_frame, read_parquet
from delurk.loaders.tables.grid import Grid
from delurk.loaders.tables.json_lines import read_json
from delurk.loaders.tables.layout import Request
from delurk.loaders.tables.opening import opened
from delurk.model.errors import InputError

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVES = re.compile(
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!\x1a|.{257}ustar[\0 ]", re.S
)
_JSON = re.compile(rb'(\[\s*)?\{\s*["}]|\[\s*\]\s*$')
_MARKUP = re.compile(rb"<(\?xml|!doctype|html)", re.IGNORECASE)


@contextmanager
def open_grid(source: Source, request: Request) -> Iterator[Grid]:
    if isinstance(source, pd.DataFrame):
        yield read_frame(source, request)
        return
    with opened(source, request.source) as content:
        if content.start.startswith(_WORKBOOKS):
            from delurk.loaders.tables.workbooks import read_workbook

            yield read_workbook(content, request)
        elif request.reading.sheet is not None:
            raise InputError(f"{request.source} is not a workbook. Leave out --sheet.")
        elif content.start.startswith(b"PAR1\x15") or request.source.lower().endswith(".parquet"):
            yield read_parquet(content, request)
        elif _ARCHIVES.match(content.start):
            raise InputError(f"{request.source} is an archive. Unpack it, and load what is in it.")
        elif _MARKUP.match(content.opening):
            raise InputError(f"{request.source} is a web page or XML, not a table. Save it as CSV.")
        elif _JSON.match(content.opening) or re.search(
            r"(?i)\.(nd)?jsonl?(\.gz)?$", request.source
        ):
            yield read_json(content, request)
        else:
            yield read_delimited(content.lines(request.reading.encoding), request)
