"""What each warm view adds to its API calls. Run as `python -m benchmarks.web_views WORKSPACE`."""

import sys
from collections.abc import Callable
from os import PathLike
from time import perf_counter
from typing import Any, cast

import pandas as pd

import delurk
from delurk.loaders.simulator import simulate
from delurk.web.application import build_app
from delurk.web.view import address
from tests.web.visitor import Visitor

_TOKEN = "benchmark"
_USERS = 42_000  # with the simulator's 24 events each, a million
_QUERY = "MATCH (u:User)<-[:FOLLOWS]-() RETURN u.name, count(*) AS n ORDER BY n DESC LIMIT 100"


class _Stopwatch:
    """Stands in for a Community, and adds up the time spent in its methods."""

    def __init__(self, community: delurk.Community) -> None:
        self._community, self.seconds = community, 0.0

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def timed(*arguments: Any, **options: Any) -> Any:
            began = perf_counter()
            result = getattr(self._community, name)(*arguments, **options)
            self.seconds += perf_counter() - began
            return result

        return timed


def measure(workspace: str | PathLike[str], repeats: int = 9) -> pd.DataFrame:
    """For each view, the medians of its server time, of the API's part of it, and of the share
    that it adds. An empty workspace is first given a simulated million events."""
    with delurk.open(workspace) as community:
        if not community.store.exists():
            community.add([simulate(_USERS)])
        stopwatch = _Stopwatch(community)
        app = build_app(cast(delurk.Community, stopwatch), _TOKEN)
        visitor = Visitor(app.test_client(), _TOKEN)
        rows = []
        for view, url in _addresses(community).items():
            visitor.visit(url)
            for _ in range(repeats):
                stopwatch.seconds = 0.0
                seconds = visitor.visit(url).seconds
                rows.append((view, seconds, stopwatch.seconds, seconds / stopwatch.seconds - 1))
    frame = pd.DataFrame(rows, columns=["view", "view_seconds", "api_seconds", "added"])
    return frame.groupby("view", sort=False, as_index=False).median()


def _addresses(community: delurk.Community) -> dict[str, str]:
    lurker = community.rank(top=1)["user"].iloc[0]
    hub = community.query(_QUERY.replace("u.name", "u.id"), top=1).iloc[0, 0]
    return {
        "lurkers": "/lurkers",
        "members": "/members",
        "member": address("member", user=lurker),
        "seek, a lurker": address("seek", target=lurker),
        "seek, the most followed": address("seek", target=hub),
        "studies": address("studies", study="newcomers"),
        "cypher": address("cypher", q=_QUERY),
        "status": "/status",
    }


if __name__ == "__main__":
    print(measure(sys.argv[1]).round(4).to_string(index=False))
