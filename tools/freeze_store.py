"""Keeps a small store of the current format, which every later release must open.

    python -m tools.freeze_store

Run it once for each new format version, and commit what it writes to tests/stores.
"""

import json
import tempfile
from pathlib import Path

import delurk
from delurk.graphdb.schema import FORMAT
from tests.builders import rows
from tests.graphdb.test_loads import random_batch

QUERY = """MATCH (user:User)-[entry:RANKED]->(ranking:Ranking)
RETURN user.id AS user, user.lurkerRank AS rank, entry.score AS score, ranking.method AS method
ORDER BY rank"""


def main():
    stem = Path(__file__).parents[1] / "tests" / "stores" / f"format-{FORMAT}"
    stem.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, delurk.open(folder) as community:
        states = []
        for seed in range(3):
            community.add([random_batch(seed)])
            states.append(rows(community.history()))
        community.rank(method="lr", save=True)
        answer = community.query(QUERY).to_dict("records")
        community.db_backup(stem.with_suffix(".zip"))
    frozen = {"query": QUERY, "answer": answer, "after each load": states}
    stem.with_suffix(".json").write_text(json.dumps(frozen) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
