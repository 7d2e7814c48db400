"""Runs one test of `--where` on a chunk's rows."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from delurk.loaders.reading import Reading
from delurk.loaders.tables.bad_rows import Problem
from delurk.loaders.tables.grid import Grid
from delurk.loaders.tables.layout import find_column
from delurk.loaders.tables.rows import Rows
from delurk.loaders.tables.times import read_times
from delurk.loaders.tables.values import NUMBER, cleaned, mask, read_flags, read_numbers, stated
from delurk.loaders.tables.where import Test
from delurk.model.arrays import Bools
from delurk.model.batch import SCHEMAS, TIME, USER_COLUMNS
from delurk.model.times import NO_TIME, to_millis

_FUNCTIONS = {"=": "equal", "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NOT_NUMBER = Problem("is not a number that --where can compare", "Write it as 1234.5.")


def tested_column(test: Test, grid: Grid, source: str) -> int:
    """A column answers to its name and to its role."""
    if test.column not in grid.layout.names and test.column in grid.layout.roles:
        return grid.layout.roles[test.column]
    return find_column(test.column, grid.layout.names, "--where", source)


def run_test(rows: Rows, test: Test) -> Bools:
    """Compares as times, numbers or flags if the value is one. Only ids must match in case."""
    layout = rows.grid.layout
    column = tested_column(test, rows.grid, rows.request.source)
    cells = rows.chunk.cells[column]
    role = next((role for role, at in layout.roles.items() if at == column), None)
    is_time = role is not None and SCHEMAS[layout.kind].field(role).type == TIME
    is_id = role in (*USER_COLUMNS[layout.kind], "post", "id")

    def compare(values: object, value: object) -> Bools:
        return mask(pc.call_function(_FUNCTIONS[test.sign], [values, value]))

    if test.value and not is_id and (is_time or _DATE.match(test.value)):
        millis = rows.times(column, open_ended=role == "until")
        return compare(
            pa.array(millis, mask=millis == NO_TIME), _moment(test.value, rows.request.reading)
        )
    if re.match(NUMBER, test.value) and not (test.sign == "=" and (is_id or test.quoted)):
        numbers = read_numbers(cells)
        if test.sign != "=" and np.isnan(numbers).any():
            rows.blame(column, [(_NOT_NUMBER, np.isnan(numbers) & mask(stated(cells).is_valid()))])
        return compare(numbers, float(test.value))
    if test.value.lower() in ("true", "false") and not (is_id or test.quoted):
        return compare(read_flags(cells)[0], test.value.lower() == "true")
    text, value = (
        (side if is_id else pc.utf8_lower(side)).fill_null("")
        for side in (rows.text(column), cleaned(pa.array([test.value])))
    )
    return compare(text, value[0])


def _moment(value: str, reading: Reading) -> int:
    times = read_times(pa.array([value]), reading)
    if times.millis[0] == NO_TIME or times.doubts:
        return to_millis(value, "the time in --where")
    return int(times.millis[0])
