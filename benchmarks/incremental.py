"""A job that ranks and saves every window: the first time, and after one more day of data.

Run as `python -m benchmarks.incremental`.
"""

import tempfile
from pathlib import Path

import pandas as pd

import delurk
from delurk.model.times import DAY

DATA = Path(__file__).parents[2] / "shared" / "data" / "sx-mathoverflow"


def measure(workspace: Path, method: str = "recent", data: Path = DATA) -> tuple[float, float]:
    """Seconds of the job's rank step, both times. `workspace` must hold no store yet."""
    names = ["actor", "owner", "time"]
    events = pd.concat(
        pd.read_csv(file, sep=" ", names=names) for file in sorted(data.glob("*.gz"))
    )
    days = events["time"] * 1000 // DAY
    workspace.mkdir(parents=True, exist_ok=True)
    jobs = workspace / "jobs.toml"
    jobs.write_text(f'[jobs.series.rank]\nmethod = "{method}"\nevery = "28d"\n')
    seconds = []
    with delurk.open(workspace) as community:
        try:
            for part in (events[days < days.max()], events[days == days.max()]):
                community.load("interactions", part)
                run = community.run(jobs).iloc[0]
                assert run["outcome"] == "succeeded", run["error"]
                seconds.append(run["steps"][0]["seconds"])
        finally:
            community.db_stop()
    return seconds[0], seconds[1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        first, again = measure(Path(folder))
    print(
        f"first {first:.2f} s, after one more day {again:.2f} s: {first / again:.1f} times as fast"
    )
