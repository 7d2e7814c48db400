"""Records of outreach. They are relationships, so they go when either user is erased."""

from delurk.graphdb.connection import Rows
from delurk.graphdb.store import Store


def record_contacts(
    store: Store, users: list[str], by: str | None, at: int, note: str | None
) -> None:
    store.write("contacts/record", users=users, by=by, at=at, note=note)


def remove_contacts(store: Store, users: list[str]) -> int:
    return int(store.write("contacts/remove", users=users)[0]["removed"])


def read_contacts(store: Store) -> Rows:
    return store.read("contacts/list")
