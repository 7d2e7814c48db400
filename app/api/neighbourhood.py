"""A user's neighbourhood, and its hand-over to other graph libraries."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pandas as pd

from delurk.model.errors import InputError


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    user: str
    users: pd.DataFrame  # user, name, hops
    follows: pd.DataFrame  # follower, followee, time

    def __repr__(self) -> str:
        return (
            f"<Neighbourhood of {self.user!r}: {len(self.users):,} users, "
            f"{len(self.follows):,} follows>"
        )

    def to_networkx(self) -> Any:
        """A DiGraph over user ids. Nodes have `name` and `hops`, and edges `at`, where known."""
        graph = _extra("networkx").DiGraph()
        graph.add_nodes_from(self._nodes())
        graph.add_edges_from(self._edges())
        return graph

    def to_py2neo(self) -> Any:
        """A Subgraph of `User` nodes and `FOLLOWS` relationships, bound to no database."""
        py2neo = _extra("py2neo")
        nodes = {user: py2neo.Node("User", id=user, **more) for user, more in self._nodes()}
        follows = [
            py2neo.Relationship(nodes[follower], "FOLLOWS", nodes[followee], **more)
            for follower, followee, more in self._edges()
        ]
        return py2neo.Subgraph(nodes.values(), follows)

    def _nodes(self) -> list[tuple[str, dict[str, Any]]]:
        return [
            (user, {"hops": hops} if pd.isna(name) else {"hops": hops, "name": name})
            for user, name, hops in self.users.itertuples(index=False)
        ]

    def _edges(self) -> list[tuple[str, str, dict[str, Any]]]:
        return [
            (follower, followee, {} if pd.isna(time) else {"at": time.to_pydatetime()})
            for follower, followee, time in self.follows.itertuples(index=False)
        ]


def _extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"{name} is not installed. Add it with `pip install {name}`.") from None
