import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import delurk
from delurk.graphdb import access
from delurk.graphdb.lease import Lease
from delurk.graphdb.schema import FORMAT, read_state
from delurk.model.errors import InputError, TransientError
from delurk.model.saved import SavedRanking
from delurk.model.windows import Window
from tests.builders import batch, history, rows
from tests.databases import cypher, run_in_process

FIRST = {"follows": [("a", "b", 1), ("b", "c", 2)]}
SECOND = {"follows": [("c", "a", 3), ("d", "a", 4)], "posts": [("d", 4, "p", "secret")]}


def ranking(users, window=Window(0, 10), method="lr"):  # noqa: B008
    scores = 1 / np.arange(1, len(users) + 1)
    return SavedRanking(method, "follows", "{}", window, pa.array(list(users)), scores)


def ranks(community):
    query = "MATCH (u:User) WHERE u.lurkerRank > 0 RETURN u.id AS id ORDER BY u.lurkerRank"
    return "".join(row["id"] for row in cypher(community, query))


def test_the_snapshot_follows_delurks_own_writes_without_a_rebuild(community, monkeypatch):
    community.add([batch(**FIRST)])
    monkeypatch.setattr(access, "extract", None)
    community.add([batch(**SECOND)])
    before = community.history()
    community.store.save_rankings([ranking("ab")])
    assert community.history() is before
    with delurk.open() as other:
        assert rows(other.history()) == rows(before)


def test_the_snapshot_notices_edits_by_others(community):
    community.add([batch(**FIRST)])
    cypher(community, "MATCH (:User {id: 'a'})-[f]->() SET f.at = datetime({epochMillis: 7})")
    cypher(
        community,
        """MATCH (b:User {id: 'b'}), (c:User {id: 'c'})
        CREATE (:User {id: 'z'})-[:FOLLOWS]->(b), (b)-[:FOLLOWS]->(b), (b)-[:FOLLOWS]->(c),
               (b)-[:FOLLOWS]->(:Topic)""",
    )
    expected = history(follows=[("a", "b", 7), ("b", "c", 2), ("z", "b")])
    assert rows(community.history()) == rows(expected)


def test_a_time_of_the_wrong_type_gets_a_plain_message(community):
    community.add([batch(**FIRST)])
    cypher(community, "MATCH ()-[f:FOLLOWS]->() SET f.at = 'yesterday'")
    with pytest.raises(InputError, match="times must be datetimes"):
        community.history()


@pytest.mark.parametrize(
    "harm", [shutil.rmtree, lambda folder: [f.write_bytes(b"x") for f in folder.glob("*.arrow")]]
)
def test_harm_to_the_snapshot_costs_only_a_rebuild(community, harm):
    community.add([batch(**FIRST)])
    harm(community.cache / "snapshot")
    with delurk.open() as other:
        assert rows(other.history()) == rows(history(**FIRST))


def test_a_failed_load_leaves_nothing(community, monkeypatch):
    community.add([batch(**FIRST)])
    write = Lease.write

    def fail_at_commit(lease, name, /, **parameters):
        if name == "load/commit":
            raise KeyboardInterrupt
        return write(lease, name, **parameters)

    monkeypatch.setattr(Lease, "write", fail_at_commit)
    with pytest.raises(KeyboardInterrupt):
        community.add([batch(**SECOND)])
    assert cypher(community, "MATCH (u:User) RETURN count(u) AS users") == [{"users": 3}]
    assert rows(community.history()) == rows(history(**FIRST))


def test_a_reader_waits_for_a_writer(community):
    community.add([batch(**FIRST)])
    with ThreadPoolExecutor(1) as pool:
        with community.store.writing() as writing:
            writing.snapshot = None
            cypher(community, "CREATE (:User {id: 'half'})")
            reader = pool.submit(community.history)
            threading.Event().wait(0.3)
            cypher(community, "CREATE (:User {id: 'whole'})")
        assert len(reader.result().users) == 5


def test_a_writer_whose_lease_was_taken_over_can_commit_nothing(community):
    community.add([batch(**FIRST)])
    with community.store.writing() as stalled:
        cypher(community, "MATCH (s:DelurkStore) SET s.expires = 0")
        with delurk.open() as other:
            other.add([batch(**SECOND)])
        with pytest.raises(TransientError, match="took over"):
            stalled.lease.write("undo/finish", load=1)
    assert community.status().load.tolist() == [1, 2]
    assert len(community.history().follows) == 4


def test_saved_rankings_replace_their_like_and_go_with_their_load(community):
    community.add([batch(**FIRST)])
    community.store.save_rankings([ranking("abc", Window(0, 5, partial=True))])
    community.store.save_rankings([ranking("cb", Window(0, 10))])
    assert ranks(community) == "cb"
    community.add([batch(**SECOND)])
    community.store.save_rankings([ranking("da", method="dd")])
    assert ranks(community) == "da"
    assert cypher(community, "MATCH ()-[r:RANKED]->() RETURN count(r) AS n") == [{"n": 4}]
    community.undo()
    assert ranks(community) == "cb"
    assert [row["method"] for row in community.store.read("rankings/list")] == ["lr"]


def test_forget_leaves_no_trace_and_lasts(community, cli):
    gone = "gone-person"
    events = {
        "follows": [("a", gone, 1), (gone, "a", 2, None, "f"), ("a", "b", 3)],
        "interactions": [("a", gone, 4, "like", "p"), (gone, gone, 4)],
        "posts": [(gone, 1, "p", "first secret")],
        "users": [(gone, "Secret Name")],
    }
    community.add([batch(f"bluesky {gone}", **events)])
    community.add(
        [
            batch(
                posts=[(gone, 1, "p", "second secret")],
                users=[(gone, "Other Secret")],
                removals=[(gone, 9, "f")],
            )
        ]
    )
    community.store.save_rankings([ranking(["a", gone])])
    (community.cache / "model").write_text(gone)

    assert cli("forget", "Other Secret").exit_code == 2
    assert len(community.history().users) == 3
    result = cli("forget", "Other Secret", "--yes")
    assert "backups" in result.stderr

    def traces():
        graph = cypher(
            community, "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN properties(n), properties(r)"
        )
        community.history()
        files = b"".join(file.read_bytes() for file in community.cache.rglob("*") if file.is_file())
        text = (repr(graph) + files.decode("latin-1")).lower()
        return [word for word in (gone, "secret") if word in text]

    assert traces() == []
    community.undo()
    assert "6 rows: about a forgotten user" in " ".join(
        community.add([batch(f"bluesky {gone}", **events)]).attrs["notes"]
    )
    assert traces() == []
    assert rows(community.history()) == rows(history(follows=[("a", "b", 3)]))


def test_a_newer_format_is_refused_untouched(community, cli):
    community.add([batch(**FIRST)])
    connection = community.store.link.connection()
    cypher(community, "MATCH (s:DelurkStore) SET s.format = $format", format=FORMAT + 1)
    before = connection.on_leader("lease/state")[1]
    for command in (["status"], ["undo", "--yes"], ["rank"]):
        result = cli(*command)
        assert (result.exit_code, "Upgrade delurk" in result.stderr) == (2, True)
    with pytest.raises(InputError, match="Upgrade delurk"):
        community.add([batch(**SECOND)])
    assert connection.on_leader("lease/state")[1] == before


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_an_outside_server_does_the_same(outside, scheme, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with delurk.open(uri=outside.uri.replace("bolt", scheme)) as community:
        community.add([batch(**FIRST)])
        community.add([batch(**SECOND)])
        community.undo()
        assert rows(community.history()) == rows(history(**FIRST))
        community.store.empty_cache()
    assert list(tmp_path.iterdir()) == []


def test_someone_elses_graph_is_not_written_to(outside):
    with delurk.open(uri=outside.uri) as community:
        cypher(community, "CREATE (:Movie)")
        before = read_state(community.store.link.connection()).bookmark
        with pytest.raises(InputError, match="did not make"):
            community.add([batch(**FIRST)])
        assert read_state(community.store.link.connection()).bookmark == before


def test_a_wrong_address_or_password_gets_a_plain_message(outside, monkeypatch):
    def error(uri):
        result = run_in_process("--uri", uri, "status")
        assert result.exit_code == 2
        return result.stderr

    assert "no Neo4j address" in error("localhost:7687")
    assert "hunter2" not in error("bolt://neo4j:hunter2@127.0.0.1")
    monkeypatch.setenv("NEO4J_DATABASE", "absent")
    assert "NEO4J_DATABASE" in error(outside.uri)
    monkeypatch.setenv("NEO4J_PASSWORD", "wrong")
    assert "NEO4J_PASSWORD" in error(outside.uri)
