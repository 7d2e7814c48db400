"""Pairings as a list to hand out, with steps that exist on the platform."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from delurk.analytics.seeking.network import Network
from delurk.analytics.seeking.outreach import Pairing
from delurk.analytics.seeking.strategies import NOBODY
from delurk.analytics.seeking.tables import texts
from delurk.analytics.seeking.wording import name_of
from delurk.model.arrays import Ints, is_among
from delurk.model.history import History
from delurk.model.lookup import display_names
from delurk.model.windows import Window

_QUOTED = 60  # characters


def handout_table(
    history: History, network: Network, pairings: Sequence[Pairing], until: int
) -> pd.DataFrame:
    users = history.users
    lurkers = np.array([pairing.lurker for pairing in pairings], dtype=np.int32)
    helpers = np.array([pairing.helper for pairing in pairings], dtype=np.int32)
    interests = _Interests(history, np.append(lurkers, helpers), until)
    steps = [_step(history, network, pairing, interests) for pairing in pairings]
    return pd.DataFrame(
        {
            "user": texts(users.id, lurkers),
            "name": pd.array(display_names(users, lurkers), dtype="str"),
            "helper": texts(users.id, helpers),
            "helper_name": pd.array(display_names(users, helpers), dtype="str"),
            "likelihood": np.array([pairing.likelihood for pairing in pairings], dtype=float),
            "step": pd.array(steps, dtype="str"),
            "reason": pd.array([pairing.reason for pairing in pairings], dtype="str"),
        }
    )


class _Interests:
    """The posts that some users wrote or responded to."""

    def __init__(self, history: History, users: Ints, until: int) -> None:
        self._posts = history.posts.within(Window(until=until))
        actors = history.interactions.within(Window(until=until)).actor
        written = np.flatnonzero(is_among(self._posts.author, users))
        acts = np.flatnonzero(is_among(actors, users)) if len(self._posts) else written
        read = history.post_rows[acts] if len(acts) else acts
        known = (read >= 0) & (read < len(self._posts))
        self._user = np.append(self._posts.author[written], actors[acts[known]])
        self._post = np.append(written, read[known])

    def topic(self, lurker: int, helper: int) -> str:
        """Such as ", on hops": the lurker's main tag, if possible one that the helper shares."""
        theirs, own = (self._post[self._user == user] for user in (lurker, helper))
        tags, shared = (
            pd.Series(pc.list_flatten(self._posts.tags.take(posts)), dtype="str")
            for posts in (theirs, own)
        )
        if len(tags):
            common = tags[tags.isin(shared)]
            return f", on {(common if len(common) else tags).mode().iloc[0]}"
        quotes = self._posts.text.take(np.sort(theirs)).drop_null()
        text = " ".join(quotes[-1].as_py().split()) if len(quotes) else ""
        return f', about "{text[:_QUOTED]}{"..." * (len(text) > _QUOTED)}"' if text else ""


def _step(history: History, network: Network, pairing: Pairing, interests: _Interests) -> str:
    if pairing.follow != NOBODY and not network.stand_in:
        return f"Follow {name_of(history.users, pairing.follow)}."
    lurker = name_of(history.users, pairing.lurker)
    verb = "Reply to" if network.stand_in else "Write to"
    return f"{verb} {lurker}{interests.topic(pairing.lurker, pairing.helper)}."
