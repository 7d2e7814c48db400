"""Who is left out of lists. They stay in the graph, where they still read and are read."""

from collections.abc import Iterable

import numpy as np

from delurk.model.arrays import Bools
from delurk.model.errors import InputError
from delurk.model.history import Users
from delurk.model.lookup import find_user

_FLAGS = {"bots": "bot", "staff": "staff", "deactivated": "deactivated"}


def hidden_users(
    users: Users, exclude: str | Iterable[str] | None = (), include: str | Iterable[str] | None = ()
) -> Bools:
    """Marks, by code, bots, staff and deactivated accounts, and the users named in `exclude`.

    `include` lets groups back in: bots, staff, deactivated, or all.
    """
    included = {group.strip() for text in _several(include) for group in text.split(",")}
    if unknown := included - {*_FLAGS, "all"}:
        raise InputError(
            f"--include doesn't know {min(unknown)!r}. Choose from {', '.join(_FLAGS)}, all."
        )
    hidden = np.zeros(len(users), dtype=bool)
    for group, flag in _FLAGS.items():
        if not included & {group, "all"}:
            hidden |= getattr(users, flag)
    for text in _several(exclude):
        hidden[_named(users, text)] = True
    return hidden


def hidden_notes(count: int) -> list[str]:
    if not count:
        return []
    return [
        f"Left out {count:,} (bots, staff, deactivated or excluded). "
        "--include all lists the first three."
    ]


def _several(values: str | Iterable[str] | None) -> list[str]:
    return [values] if isinstance(values, str) else [str(value) for value in values or ()]


def _named(users: Users, text: str) -> list[int]:
    """A name may hold a comma, so the text is a list only if it names nobody."""
    try:
        return [find_user(users, text)]
    except InputError:
        if "," not in text:
            raise
        return [find_user(users, part.strip()) for part in text.split(",")]
