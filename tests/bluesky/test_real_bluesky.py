"""The crawler against Bluesky's own servers, run on loopback. `make test-bluesky` installs them."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest

from delurk.loaders.exports.atproto import FOLLOW, HIDE_ME, LIKE, POST, PROFILE
from delurk.model.errors import InputError
from delurk.model.times import to_millis
from tests.services.serving import Crawled

pytestmark = pytest.mark.slow

MODULES = Path(__file__).parents[2] / "build" / "bluesky" / "node_modules"


def start_postgres(stack):
    home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL won't run as root
    if user:
        shutil.chown(home, user)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def pg_ctl(*arguments):
        command = ["pg_ctl", "-D", home / "data", "-l", home / "log", "-s", *arguments]
        subprocess.run(command, check=True, user=user, cwd=home)

    pg_ctl("initdb", "-o", "--username=test --auth=trust --encoding=UTF8 --no-sync")
    pg_ctl("start", "-o", f"-h 127.0.0.1 -p {port} -k {home} -F")
    stack.callback(pg_ctl, "stop", "-m", "immediate")
    return f"postgresql://test@127.0.0.1:{port}/postgres"


class Sky:
    def __init__(self, node):
        self.node, self.accounts = node, {}
        self.options = json.loads(node.stdout.readline())
        self.pds = httpx.Client(base_url=self.options["allow"][0], timeout=60, trust_env=False)

    def call(self, name, method, **body):
        token = {"Authorization": f"Bearer {self.accounts[name]['accessJwt']}"} if name else {}
        answer = self.pds.post(f"/xrpc/com.atproto.{method}", json=body, headers=token)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def did(self, name):
        if name not in self.accounts:
            login = {"handle": f"{name}.test", "email": f"{name}@test.com", "password": "password"}
            self.accounts[name] = self.call(None, "server.createAccount", **login)
        return self.accounts[name]["did"]

    def write(self, name, collection, key=None, **record):
        record = {"createdAt": "2025-01-01T00:00:00Z"} | record
        where = {"repo": self.did(name), "collection": collection} | ({"rkey": key} if key else {})
        made = self.call(name, "repo.createRecord", **where, record=record)
        return {"uri": made["uri"], "cid": made["cid"]}

    def follow(self, follower, followee, time="2025-01-01T00:00:00Z"):
        return self.write(follower, FOLLOW, subject=self.did(followee), createdAt=time)

    def delete(self, name, record):
        *_, collection, key = record["uri"].split("/")
        self.call(name, "repo.deleteRecord", repo=self.did(name), collection=collection, rkey=key)

    def crawl(self, name, after=None, **options):
        print(file=self.node.stdin, flush=True)
        assert self.node.stdout.readline() == "indexed\n"
        found = Crawled("bluesky", f"{name}.test", after, **self.options | options)
        names = {account["did"]: name for name, account in self.accounts.items()}
        found.names = [names[did] for did in found.history.users.id.to_pylist()]
        return found

    def close(self):
        self.pds.close()


@pytest.fixture(scope="module")
def sky():
    if not MODULES.exists():
        pytest.skip("Bluesky's servers are not installed; run `make test-bluesky`")
    with ExitStack() as stack:
        redis = stack.enter_context(socket.socket())  # it must be named, but need not answer
        redis.bind(("127.0.0.1", 0))
        env = {
            "PATH": os.environ["PATH"],
            "TMPDIR": stack.enter_context(tempfile.TemporaryDirectory()),
            "NODE_PATH": str(MODULES),
            "DB_POSTGRES_URL": start_postgres(stack),
            "REDIS_HOST": f"127.0.0.1:{redis.getsockname()[1]}",
        }
        command = ["node", Path(__file__).with_name("network.cjs")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        node = stack.enter_context(subprocess.Popen(command, env=env, text=True, **pipes))
        stack.callback(node.kill)
        yield stack.enter_context(closing(Sky(node)))


@pytest.fixture(autouse=True)
def _loopback_only(serve):
    pass


def test_a_neighbourhood_with_its_true_times_posts_and_likes(sky):
    times = {
        ("bob", "ada"): "2025-01-02T03:04:05.678Z",
        ("ada", "cyd"): "2025-02-01T12:00:00+02:00",
        ("cyd", "dee"): "2025-03-01T00:00:00Z",
        ("eve", "cyd"): "2025-04-01T00:00:00Z",
    }
    for pair, time in times.items():
        sky.follow(*pair, time)
    sky.follow("dee", "eve")  # three hops away
    post = sky.write("ada", POST, text="Tea")
    sky.write("bob", LIKE, subject=post)
    sky.write("cyd", POST, text="Yes", reply={"root": post, "parent": post})

    found = sky.crawl("ada", posts=True)
    assert found.alive() == {pair: to_millis(time) for pair, time in times.items()}
    assert found.readings() == [("bob", "like", "ada"), ("cyd", "reply", "ada")]
    assert found.cut("cyd") == (False, False) and found.cut("dee") == (True, True)
    assert found.user("dee", "name")[0].as_py() == "dee.test"
    assert sky.crawl("ada", found, posts=True).changed_nothing()


def test_lists_longer_than_a_page(sky):
    for number in range(105):
        # The AppView's cursor can't tell apart records that are alike to the millisecond.
        sky.follow(f"fan{number}", "star", f"2025-01-01T00:00:00.{number:03}Z")
        sky.follow("star", f"fan{number}")
    found = sky.crawl("star", neighbours=2)
    assert len(found.alive()) == 210 and None not in found.alive().values()
    assert found.cut("star") == (False, False)
    assert sky.crawl("star", neighbours=0, limit=104).cut("star") == (True, True)


def test_unfollows_end_while_hidden_accounts_stay(sky):
    follows = {name: sky.follow(name, "hub") for name in ("leaver", "blocker", "sleeper")}
    sky.follow("shy", "hub")
    labels = {"$type": "com.atproto.label.defs#selfLabels", "values": [{"val": HIDE_ME}]}
    sky.write("shy", PROFILE, "self", labels=labels)
    first = sky.crawl("hub", neighbours=0)
    assert set(first.names) == {"hub", *follows}

    sky.delete("leaver", follows["leaver"])
    sky.write("blocker", "app.bsky.graph.block", subject=sky.did("hub"))
    sky.call("sleeper", "server.deactivateAccount")
    second = sky.crawl("hub", first, neighbours=0)
    assert set(second.alive()) == {("blocker", "hub"), ("sleeper", "hub")}
    for name in ("sleeper", "shy", "nobody"):
        with pytest.raises(InputError):
            sky.crawl(name)


def test_a_local_pds_is_refused_unless_it_is_named(sky):
    sky.did("ada")
    with pytest.raises(InputError, match="private or local"):
        sky.crawl("ada", allow=[])
