"""Reads a table's chunks on every core, and stops at the first bad row."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa

from delurk.loaders.tables.comparing import tested_column
from delurk.loaders.tables.dates import settle_order
from delurk.loaders.tables.events import Piece, read_chunk
from delurk.loaders.tables.grid import Grid, LazyChunk
from delurk.loaders.tables.layout import Request
from delurk.loaders.tables.where import Condition, tests_in


def read_pieces(
    grid: Grid, request: Request, where: Condition | None
) -> tuple[list[Piece], str | None]:
    """The pieces in order, and the date order if the dates themselves had to settle it."""
    for test in tests_in(where) if where else ():
        tested_column(test, grid, request.source)

    def read(chunks: Iterable[LazyChunk], request: Request) -> Iterator[tuple[LazyChunk, Piece]]:
        for chunk, piece in _in_threads(
            lambda lazy: read_chunk(lazy(), grid, request, where), chunks
        ):
            if piece.bad_rows and not piece.doubts and not request.reading.skip_bad_rows:
                raise piece.bad_rows[0].error(request.source, grid.unit)
            yield chunk, piece

    pieces: list[Piece] = []
    again: dict[int, LazyChunk] = {}
    for chunk, piece in read(grid.chunks, request):
        if piece.doubts:
            again[len(pieces)] = chunk
            piece = replace(piece, events=pa.table({}), bad_rows=[])
        pieces.append(piece)
    if not again:
        return pieces, None
    order = settle_order([doubt for piece in pieces for doubt in piece.doubts], request.source)
    settled = request.with_options(date_order=order)
    for at, (_, piece) in zip(again, read(again.values(), settled), strict=True):
        pieces[at] = piece
    return pieces, order


def _in_threads(
    work: Callable[[LazyChunk], Piece], chunks: Iterable[LazyChunk]
) -> Iterator[tuple[LazyChunk, Piece]]:
    """Only a few chunks are read ahead, so the file is never in memory whole."""
    workers = pa.cpu_count()
    waiting: deque[tuple[LazyChunk, Future[Piece]]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for chunk in chunks:
            waiting.append((chunk, pool.submit(work, chunk)))
            if len(waiting) > 2 * workers:
                chunk, done = waiting.popleft()
                yield chunk, done.result()
        for chunk, done in waiting:
            yield chunk, done.result()
