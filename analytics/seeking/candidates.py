"""Whom each target will follow next."""

import numpy as np
import pandas as pd

from delurk.analytics.seeking.habits import Habits
from delurk.analytics.seeking.network import Network
from delurk.analytics.seeking.tables import texts


def candidate_table(
    network: Network, targets: list[int], model: None, top: int | None
) -> pd.DataFrame:
    parts = []
    for target in targets:
        habits = Habits(network.graph, target)
        users = habits.reached()
        scores = habits.scores(users)
        order = np.argsort(-scores, kind="stable")[:top]
        parts.append(
            pd.DataFrame(
                {
                    "target": network.users.id[target].as_py(),
                    "rank": np.arange(len(order)) + 1,
                    "user": texts(network.users.id, users[order]),
                    "likelihood": scores[order],
                    "name": texts(network.users.name, users[order]),
                }
            )
        )
    return pd.concat(parts, ignore_index=True)
