"""The digest: who began lurking, is drifting away or started posting since the last one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from delurk.analytics.lurking.evidence import state_column, text_column
from delurk.analytics.lurking.hidden import hidden_users
from delurk.analytics.lurking.states import STATES, State, member_states
from delurk.jobs.fingerprints import Hashes, id_hashes
from delurk.jobs.steps import Digest
from delurk.model.arrays import Ints, positions
from delurk.model.history import History
from delurk.model.results import time_column
from delurk.model.times import DAY, day_start, show_time
from delurk.model.workspace import written_whole

CHANGES: dict[State, str] = {
    "lurking": "began lurking",
    "drifting away": "drifting away",
    "started posting": "started posting",
}


@dataclass(frozen=True)
class Standing:
    """Everyone's state when a digest was sent. It is kept in the cache, which `forget` empties."""

    users: Hashes
    states: Ints

    def keep(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(file) as aside, aside.open("wb") as stream:
            np.savez(stream, users=self.users, states=self.states.astype(np.int8))


def find_changes(history: History, step: Digest, kept: Path) -> tuple[pd.DataFrame, Standing]:
    """One row for each member who has changed, the most active first within each change."""
    members = member_states(history, cutoffs=step.cutoffs)
    now = Standing(id_hashes(history.users), members.states)
    before, since = _states_before(history, step, kept, now)
    change = positions(now.states, np.array([STATES.index(state) for state in CHANGES]))
    hidden = hidden_users(history.users, step.exclude, step.include)
    users = np.flatnonzero((change >= 0) & (before != now.states) & ~hidden)
    done = members.activity
    users = users[np.lexsort((-(done.interactions + done.posts)[users], change[users]))]
    frame = pd.DataFrame(
        {
            "change": np.array(list(CHANGES.values()))[change[users]],
            "user": text_column(history.users.id.take(users)),
            "name": text_column(history.users.name.take(users)),
            "was": state_column(before[users]),
            "last_seen": time_column(done.last_seen[users]),
        }
    )
    frame.attrs["since"] = since
    return frame, now


def _states_before(history: History, step: Digest, kept: Path, now: Standing) -> tuple[Ints, str]:
    if kept.is_file():
        with np.load(kept) as earlier:
            states = np.append(earlier["states"], STATES.index("silent"))
            return states[positions(now.users, earlier["users"])], "the last digest"
    if (span := history.span()) is None:
        return now.states, "this first run"
    then = step.cutoffs.before(day_start(span[1]) + DAY)[0]
    return member_states(history, then, step.cutoffs).states, show_time(then)
