"""Reading a plain CSV, beside `pyarrow.csv` alone. Run as `python -m benchmarks.parsing`."""

import tempfile
from pathlib import Path
from timeit import repeat

import numpy as np
import pyarrow as pa
from pyarrow import csv

from delurk.loaders.tables import read_table

SHAPES = ("numbers and epochs", "names and ISO times")


def measure(rows: int = 3_000_000, shape: str = SHAPES[0]) -> tuple[float, float]:
    """Seconds for delurk and for pyarrow, each the best of five."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "follows.csv"
        csv.write_csv(
            _follows(rows, shape),
            path,
            csv.WriteOptions(quoting_style="none", quoting_header="none"),
        )
        ours = repeat(lambda: read_table("follows", path), number=1, repeat=5)
        peers = repeat(lambda: csv.read_csv(path), number=1, repeat=5)
    return min(ours), min(peers)


def _follows(rows: int, shape: str) -> pa.Table:
    random = np.random.default_rng(0)
    follower, followee = random.integers(rows // 4 + 1, size=(2, rows))
    time = random.integers(1_600_000_000, 1_700_000_000, rows)
    if shape == SHAPES[1]:
        follower, followee = (np.char.add("user", ids.astype(str)) for ids in (follower, followee))
        time = np.datetime_as_string(time.astype("datetime64[s]"), timezone="UTC")
    return pa.table({"follower": follower, "followee": followee, "time": time})


if __name__ == "__main__":
    for shape in SHAPES:
        ours, peers = measure(shape=shape)
        print(f"{shape}: delurk {ours:.3f} s, pyarrow.csv {peers:.3f} s, {ours / peers:.2f} times")
