"""Who is left out of lists. They stay in the graph, where they still read and are read."""

import numpy as np

from delurk.model.arrays import Bools
from delurk.model.choices import Several, chosen, several
from delurk.model.errors import InputError
from delurk.model.history import Users
from delurk.model.lookup import find_user

_FLAGS = {"bots": "bot", "staff": "staff", "deactivated": "deactivated"}


def hidden_users(users: Users, exclude: Several = None, include: Several = None) -> Bools:
    """Marks, by code, bots, staff and deactivated accounts, and the users named in `exclude`.

    `include` lets groups back in: bots, staff, deactivated, or all.
    """
    included = set(chosen(include, [*_FLAGS, "all"], "--include"))
    hidden = np.zeros(len(users), dtype=bool)
    for group, flag in _FLAGS.items():
        if not included & {group, "all"}:
            hidden |= getattr(users, flag)
    for text in several(exclude):
        hidden[_named(users, text)] = True
    return hidden


def hidden_notes(count: int) -> list[str]:
    if not count:
        return []
    return [
        f"Not listed: {count:,} excluded, bot, staff or deactivated. "
        "--include all lists all but the excluded."
    ]


def _named(users: Users, text: str) -> list[int]:
    """A name may hold a comma, so the text is a list only if it names nobody."""
    try:
        return [find_user(users, text)]
    except InputError:
        if "," not in text:
            raise
        return [find_user(users, part.strip()) for part in text.split(",")]
