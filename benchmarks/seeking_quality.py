"""The figures of docs/seeking-methods.md. Run as `python -m benchmarks.seeking_quality DATA`.

DATA is a folder that holds the public data sets named below.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

import delurk

DATA_SETS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "bitcoin-otc": (
        "follows",
        "soc-sign-bitcoinotc.csv.gz",
        {"columns": "follower,followee,rating,time", "where": "rating>0"},
    ),
    "collegemsg": ("interactions", "CollegeMsg.txt.gz", {}),
    "github-284": ("follows", "follows_2012.csv.gz", {}),
    "sx-mathoverflow": ("interactions", "sx-mathoverflow-*.txt.gz", {}),
}


def read(folder: Path, name: str) -> delurk.Community:
    kind, files, options = DATA_SETS[name]
    return delurk.read(**{kind: sorted((folder / name).glob(files))}, **options)


def measure(community: delurk.Community, protocol: str = "cut") -> dict[str, float]:
    """Each method's precision at 10; by the cut, also the follows predicted and real."""
    table = community.evaluate_seeking(protocol=protocol, calibration=protocol == "cut")
    at_ten = table[table["k"] == 10].set_index("method")
    figures = {"targets": at_ten["targets"].iloc[0], **at_ten["precision"].to_dict()}
    figures["error"] = at_ten["standard_error"].iloc[0]
    for row in table.attrs.get("calibration", ()):
        if (row["model"], row["group"]) == ("learned", "all"):
            figures |= {"predicted": row["predicted"], "real": row["real"]}
        elif row["model"] == "learned" and row["group"].startswith("from"):
            figures[f"period {sum(key.startswith('period') for key in figures) + 1}"] = row["ratio"]
        elif (row["model"], row["group"]) == ("paper", "rated 80% to 100%"):
            figures["real of paper's over 80%"] = row["real"] / row["pairs"]
    return figures


if __name__ == "__main__":
    for name in sys.argv[2:] or DATA_SETS:
        community = read(Path(sys.argv[1]), name)
        found = {protocol: measure(community, protocol) for protocol in ("cut", "paper")}
        print(name, pd.DataFrame(found).round(4), sep="\n", flush=True)
