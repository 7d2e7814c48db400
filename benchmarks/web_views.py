"""What each warm view adds to its API calls. Run as `python -m benchmarks.web_views WORKSPACE`."""

import json
import sys
from collections.abc import Callable, Iterator
from os import PathLike
from time import perf_counter
from typing import Any, cast

import pandas as pd

import delurk
from delurk.loaders.simulator import simulate
from delurk.web.application import build_app
from delurk.web.view import address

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


class _Visitor:
    """Sends the requests that a browser sends when a link is followed."""

    def __init__(self, community: delurk.Community) -> None:
        self._client = build_app(community, _TOKEN).test_client()
        self._client.get(f"/?token={_TOKEN}")
        callbacks = [each["output"] for each in self._client.get("/_dash-dependencies").json or ()]
        self._show, self._fill = (
            next(output for output in callbacks if mark in output) for mark in ("menu.", '"part"')
        )

    def visit(self, url: str) -> float:
        """The seconds that the server took."""
        path, _, query = url.partition("?")
        outputs = [_slot(*name.split(".")) for name in self._show.strip(".").split("...")]
        inputs = [_slot("url", "pathname", path), _slot("url", "search", f"?{query}")]
        inputs.append(_slot("sent", "data"))
        return self._call(self._show, outputs, inputs, [_slot("url", "hash")])

    def _call(self, output: str, outputs: Any, inputs: Any, state: Any) -> float:
        body = {"output": output, "outputs": outputs, "inputs": inputs, "state": state}
        began = perf_counter()
        response = self._client.post("/_dash-update-component", json=body)
        seconds = perf_counter() - began
        if response.status_code != 200 or "panel problem" in response.text:
            raise RuntimeError(response.text[:1000])
        for order in _orders(json.loads(response.data)):
            ticket = order["ticket"]
            seconds += self._call(
                self._fill,
                _slot({"role": "part", "ticket": ticket}, "children"),
                [_slot({"role": "order", "ticket": ticket}, "data", order)],
                [],
            )
        return seconds


def measure(workspace: str | PathLike[str], repeats: int = 9) -> pd.DataFrame:
    """For each view, the medians of its server time, of the API's part of it, and of the share
    that it adds. An empty workspace is first given a simulated million events."""
    with delurk.open(workspace) as community:
        if not community.store.exists():
            community.add([simulate(_USERS)])
        stopwatch = _Stopwatch(community)
        visitor = _Visitor(cast(delurk.Community, stopwatch))
        rows = []
        for view, url in _addresses(community).items():
            visitor.visit(url)
            for _ in range(repeats):
                stopwatch.seconds = 0.0
                seconds = visitor.visit(url)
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


def _slot(id: Any, property: str, value: Any = None) -> dict[str, Any]:
    return {"id": id, "property": property, "value": value}


def _orders(content: Any) -> Iterator[dict[str, Any]]:
    """The parts that a page has yet to fetch."""
    if isinstance(content, dict) and "asked" in content:
        yield content
    elif isinstance(content, dict | list):
        for inner in content.values() if isinstance(content, dict) else content:
            yield from _orders(inner)


if __name__ == "__main__":
    print(measure(sys.argv[1]).round(4).to_string(index=False))
