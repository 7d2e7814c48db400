"""The benchmarks' inputs, as files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from delurk.loaders.simulator import simulate

MATHOVERFLOW = sorted((Path(__file__).parents[2] / "shared/data/sx-mathoverflow").glob("*.gz"))
SEED = 2027  # no setting was chosen on this one

# Of these 2.15M members, 1.4M get a link.
TWITTER = {"users": 2_150_000, "follows": 5_700_000, "interactions": 0, "posts": 0}
FLICKR = {"users": 2_300_000, "follows": 33_000_000, "interactions": 33_000_000, "posts": 0}


def simulated_files(folder, seed=SEED, **sizes):
    """One CSV file for each kind of event, by kind."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for kind, table in simulate(seed=seed, **sizes).tables.items():
        if "tags" in table.column_names:
            tags = pc.binary_join(table["tags"], pa.scalar(",", pa.large_string()))
            table = table.set_column(table.column_names.index("tags"), "tags", tags)
        files[kind] = folder / f"{kind}.csv"
        csv.write_csv(table, files[kind])
    return files


def edge_frame(files, rows=None):
    """Columns a, b and at (milliseconds), as a user of the peers would read them with pandas."""
    if files[0].suffix == ".gz":
        frames = (
            pd.read_csv(file, sep=" ", names=["a", "b", "at"], dtype={"a": str, "b": str})
            for file in files
        )
        return pd.concat(frames, ignore_index=True).eval("at = at * 1000")
    frame = pd.read_csv(files[0], nrows=rows, dtype=str)
    times = pd.to_datetime(frame["time"], format="ISO8601").dt.as_unit("ms").astype("int64")
    return pd.DataFrame({"a": frame.iloc[:, 0], "b": frame.iloc[:, 1], "at": times})
