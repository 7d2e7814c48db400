"""The simulated platform's list of members."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from delurk.loaders.simulator.members import Members, Role, numbered
from delurk.loaders.simulator.vocabulary import ANIMALS, COLOURS
from delurk.model.batch import TEXT, event_table
from delurk.model.times import DAY

_SILENT_VISITORS = 0.4  # the share of the silent who keep visiting
_STAFF = 0.02  # of the contributors
_DEACTIVATED = 0.1  # of the leavers


def roster_table(members: Members, random: np.random.Generator) -> pa.Table:
    count, role, last = len(members), members.role, members.end - 1
    silent = role == Role.SILENT
    # A silent member's last visit is either lately, or soon after they joined.
    pause = random.exponential(5 * DAY, count).astype(np.int64)
    visits = random.random(count) < _SILENT_VISITORS
    last_seen = np.where(
        silent, np.where(visits, last - pause, members.joined + pause), members.leaves
    ).clip(members.joined, last)
    pace = np.where(silent, random.exponential(0.5, count), members.appetite)

    animals = pa.array([*ANIMALS, "Bot"], TEXT)
    names = pc.binary_join_element_wise(
        pa.array(COLOURS, TEXT).take(random.integers(len(COLOURS), size=count)),
        animals.take(
            np.where(role == Role.BOT, len(ANIMALS), random.integers(len(ANIMALS), size=count))
        ),
        numbered("", count),
        pa.scalar(" ", TEXT),
    )
    columns = {
        "user": members.ids,
        "name": names,
        "joined": members.joined,
        "last_seen": last_seen,
        "reads": random.poisson(pace * (last_seen - members.joined) / DAY),
        "bot": role == Role.BOT,
        "staff": (role == Role.CONTRIBUTOR) & (random.random(count) < _STAFF),
        "deactivated": (role == Role.LEAVER) & (random.random(count) < _DEACTIVATED),
    }
    return event_table("users", columns)
