import json
from pathlib import Path

import numpy as np
import pandas as pd

from delurk.analytics.seeking.network import network_of
from delurk.analytics.seeking.patterns import instances_of
from delurk.analytics.seeking.tables import instance_table
from delurk.api.unstored import Unstored
from delurk.graphdb.patterns import read_instances
from delurk.model.history import History
from delurk.model.times import DAY, FOREVER
from tests.analytics.seeking_reference import FIGURE_1, graph_of
from tests.builders import batch
from tests.databases import cypher


def test_cypher_and_the_snapshot_give_the_same(community):
    random = np.random.default_rng(0)
    follows = [
        (f"u{a}", f"u{b}", day * DAY if day else None, (day + lasts) * DAY if lasts < 3 else None)
        for a, b, day, lasts in random.integers([0, 0, 0, 1], [30, 30, 6, 12], (150, 4)).tolist()
    ]
    community.add([batch(follows=follows)])
    stored = community.history()
    copy = Unstored(History(stored.users, stored.follows))
    for until in (FOREVER, 3 * DAY):
        graph = network_of(copy.history(), until=until).graph
        for target in range(4):
            queried = read_instances(community.store, stored.users, target, until)
            assert len(queried)
            pd.testing.assert_frame_equal(
                instance_table(stored.users, queried),
                instance_table(stored.users, instances_of(graph, target)),
            )
    assert network_of(stored).is_quicker_to_query(0)
    pd.testing.assert_frame_equal(community.patterns("u0"), copy.patterns("u0"))

    near = copy.neighbourhood("u0").follows
    rows = community.store.read("neighbourhood", user="u0")
    assert len(near) < len(stored.follows.alive())
    assert sorted((row["follower"], row["followee"]) for row in rows) == sorted(
        zip(near["follower"], near["followee"], strict=True)
    )

    peer = (Path(__file__).parents[2] / "benchmarks/count_patterns.cypher").read_text()
    counted = pd.DataFrame(cypher(community, peer, user="u0"))
    totals = ["support", "preconditions"]
    pd.testing.assert_frame_equal(
        counted.groupby("pattern")[totals].sum(),
        copy.patterns("u0").groupby("pattern")[totals].sum(),
    )


def test_the_commands_give_the_papers_numbers(community, cli):
    community.add([batch(follows=[(*pair, at) for pair, at in graph_of(FIGURE_1).items()])])
    shown = cli("seek", "t", "--source", "s")
    assert "0.625" in shown.stdout
    assert "paper model" in shown.stderr
    rows = json.loads(
        cli("seek", "t", "--source", "s", "--patterns", "cycle", "--format", "json").stdout
    )
    assert [row["likelihood"] for row in rows] == [0, 0.5]
    assert rows[1]["plan"][0]["follow"] == "i1"
    assert "common-follower,i2,1,2,0.5" in cli("patterns", "t", "--format", "csv").stdout
    assert len(cli("candidates", "t", "i1", "--top", 2, "--format", "csv").stdout.split()) == 5
    assert cli("seek", "t", "--limit", 5).exit_code == 2
    assert cli("evaluate", "seeking").exit_code == 2
