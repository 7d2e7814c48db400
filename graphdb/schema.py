"""The store's own node, its format version and its constraints."""

from dataclasses import dataclass
from typing import Any

from delurk.graphdb.connection import Connection
from delurk.model.errors import InputError

FORMAT = 1

_CONSTRAINTS = ("schema/store_unique", "schema/user_unique", "schema/post_unique")


@dataclass(frozen=True)
class State:
    """The store at one instant."""

    node: dict[str, Any]  # the DelurkStore node's properties; empty if there is none
    bookmark: str  # changes with every commit, whoever made it
    now: int  # by the server's clock

    @property
    def version(self) -> tuple[str | None, int | None]:
        """Changes whenever a delurk command begins to write."""
        return self.node.get("id"), self.node.get("version")

    @property
    def stamp(self) -> str:
        return f"{self.version} {self.bookmark}"


def read_state(connection: Connection) -> State:
    (row,), bookmark = connection.on_leader("lease/state")
    node = row["store"] or {}
    check_format(node.get("format", FORMAT), "This store")
    return State(node, bookmark, row["now"])


def check_format(version: int, subject: str) -> None:
    if version > FORMAT:
        raise InputError(
            f"{subject} has format {version}, and this delurk reads up to {FORMAT}. "
            "Nothing was changed. Upgrade delurk."
        )


def count_nodes(connection: Connection) -> int:
    return int(connection.on_leader("schema/count_nodes")[0][0]["nodes"])


def set_up(connection: Connection) -> None:
    """Makes an empty database delurk's, or finishes doing so."""
    address = connection.address
    # In this order, another delurk that sets it up meanwhile is not taken for a stranger.
    if not address.private and count_nodes(connection) and not read_state(connection).node:
        raise InputError(
            f"The database at {address.uri} holds a graph that delurk did not make, so delurk "
            "won't write to it. Name an empty database in NEO4J_DATABASE, or leave out --uri and "
            "copy what you need with `delurk load neo4j`."
        )
    for constraint in _CONSTRAINTS:
        connection.on_leader(constraint)
    connection.on_leader("schema/claim", format=FORMAT)
