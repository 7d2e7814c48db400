"""The lurking paper's size, and a tenth of it: time and peak memory of whole commands.

Run as `make bench-flickr`. It needs about 30 GB of disk.
"""

import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.datasets import FLICKR, simulated_files
from benchmarks.measuring import command, community_in, peak_memory, show, table, timed

METHODS = ("lr", "recent", "ts", "te", "t-rank", "dd", "ratio")


def measure(folder, share):
    """Yields each command's name, seconds and peak gigabytes."""
    sizes = {name: int(count * share) for name, count in FLICKR.items()}
    with ProcessPoolExecutor(1) as aside:  # so that its memory is given back
        files = aside.submit(simulated_files, folder / "files", **sizes).result()

    def run(name, *arguments):
        with peak_memory(folder) as peaks:
            seconds = timed(lambda: command(folder, *arguments))
        print(f"{share:g}: {name}: {show(seconds)}, {peaks}", file=sys.stderr)
        return name, (seconds, peaks)

    with community_in(folder) as community:
        for kind in ("follows", "interactions", "users"):
            yield run(f"load {kind}", "load", kind, files[kind])
        shutil.rmtree(folder / "files")
        history = community.history()
        links = np.bincount(history.follows.followee)
        target = history.users.id[np.abs(links - 500).argmin()].as_py()
        for method in METHODS:
            yield run(f"rank --method {method}", "rank", "--method", method)
        yield run("seek, with fitting", "seek", target)
        yield run("seek, fitted", "seek", target)
        yield run("engage", "engage")
        yield run("report", "report", "--output", folder / "report.html")


def main():
    results = []
    for share in (0.1, 1):
        with tempfile.TemporaryDirectory() as folder:
            results.append(dict(measure(Path(folder).resolve(), share)))
    header = ("command", "a tenth", "whole", "growth", "Python", "growth", "Neo4j")
    print(table(header, [_row(name, results[0][name], results[1][name]) for name in results[1]]))


def _row(name, tenth, whole):
    (small, small_peaks), (seconds, peaks) = tenth, whole
    times = show(small), show(seconds), f"{seconds / small:.1f}×"
    python = f"{peaks['python']:.1f} GB", f"{peaks['python'] / small_peaks['python']:.1f}×"
    return f"`{name}`", *times, *python, f"{peaks['java']:.1f} GB"


if __name__ == "__main__":
    main()
