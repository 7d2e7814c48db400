from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from delurk.loaders.simulator import planted, simulate
from delurk.model.errors import InputError
from delurk.model.merge import history_of


@pytest.fixture(scope="module")
def tables():
    return {kind: table.to_pandas() for kind, table in simulate(1_500, seed=3).tables.items()}


@pytest.fixture(scope="module")
def truth():
    return planted(1_500, seed=3).set_index("user")


def test_a_seed_gives_one_community():
    assert simulate(100, seed=1).tables == simulate(100, seed=1).tables
    assert simulate(100, seed=1).tables["follows"] != simulate(100, seed=2).tables["follows"]


@pytest.mark.parametrize("users, days", [(20, 1), (60, 7), (3_000, 364)])
def test_the_counts_are_as_asked_and_survive_a_load(users, days):
    history = history_of(simulate(users, 3 * users, 7 * users, 2 * users, days))
    counts = [len(history.users), len(history.follows), len(history.posts)]
    assert counts == [users, 3 * users, 2 * users]
    assert len(history.interactions) == pytest.approx(7 * users, rel=0.02)


@pytest.mark.parametrize("kind", ["follows", "interactions", "posts"])
def test_a_count_of_zero_leaves_the_kind_out(kind):
    assert set(simulate(50, **{kind: 0}).tables) == {
        "users",
        "follows",
        "interactions",
        "posts",
    } - {kind}


def test_more_follows_than_pairs_fall_short():
    assert len(simulate(20, follows=5_000).tables["follows"]) <= 20 * 19


@pytest.mark.parametrize("options", [{"users": 3}, {"days": 0}, {"seed": -1}, {"posts": -1}])
def test_impossible_sizes_are_refused(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        simulate(**options)


def test_members_keep_to_their_roles(tables, truth):
    posts = tables["posts"].join(truth, on="author")
    assert set(posts["role"]) == {"contributor", "starter", "bot"}
    assert (posts["time"] >= posts["posts_from"]).all()
    for kind, doer, other in (
        ("interactions", "actor", "owner"),
        ("follows", "follower", "followee"),
    ):
        events = tables[kind].join(truth, on=doer)
        assert (events["time"] >= events["joined"]).all()
        assert (events["time"] >= truth["joined"][events[other]].to_numpy()).all()
        assert not (events["time"] >= events["leaves"]).any()
        assert "silent" not in {*events["role"], *truth["role"][events[other]]}
    roster = tables["users"].set_index("user")
    assert roster["name"].is_unique
    assert roster["bot"].any() and roster["staff"].any()
    latest = tables["interactions"].groupby("actor")["time"].max()
    assert (roster["last_seen"][latest.index] >= latest).all()


def test_members_read_earlier_posts_on_their_topic_of_the_time(tables, truth):
    reads = tables["interactions"].merge(tables["posts"], on="post", suffixes=("", "_posted"))
    assert (reads["owner"] == reads["author"]).all()
    assert (reads["time"] > reads["time_posted"]).all()
    reads = reads.join(truth, on="actor")
    own = reads["topic"].where(reads["time"] < reads["drifts"], reads["later_topic"])
    assert 0.85 < (reads["tags"].str[0] == own).mean() < 0.97


def test_degrees_have_a_heavy_tail():
    follows = simulate(10_000, 100_000, 0, 0).tables["follows"].to_pandas()
    degrees = pd.concat([follows["follower"], follows["followee"]]).value_counts()
    assert degrees.max() > 40 * degrees.median()


def test_follows_form_by_each_pattern_more_than_by_chance(tables):
    def pattern_shares(followers, followees):
        out, into, found = defaultdict(set), defaultdict(set), []
        for t, x in zip(followers, followees, strict=True):
            ways = [out[t] & into[x], out[t] & out[x], into[t] & into[x], into[t] & out[x]]
            found.append([x in into[t], *map(bool, ways)])
            out[t].add(x)
            into[x].add(t)
        return np.mean(found, axis=0)

    followers, followees = tables["follows"]["follower"], tables["follows"]["followee"]
    by_chance = pattern_shares(followers, followees.sample(frac=1, random_state=0))
    assert (pattern_shares(followers, followees) > 1.3 * by_chance).all()
