"""Whom each target will follow next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from delurk.analytics.seeking.habits import Habits
from delurk.analytics.seeking.learned import Learned
from delurk.analytics.seeking.network import Network
from delurk.analytics.seeking.reach import Reach, best_first
from delurk.analytics.seeking.tables import texts
from delurk.model.arrays import Floats, Ints
from delurk.model.parallel import spread


def candidate_table(
    network: Network, learned: Learned | None, targets: Sequence[int], top: int | None
) -> pd.DataFrame:
    found = spread("Scoring candidates", _best, (network, learned, top), targets)
    users, likelihoods, totals = zip(*found, strict=True)
    sizes, users_in_all = [len(part) for part in users], np.concatenate(users)
    table = pd.DataFrame(
        {
            "target": texts(network.users.id, np.repeat(targets, sizes)),
            "rank": np.concatenate([np.arange(1, size + 1) for size in sizes]),
            "user": texts(network.users.id, users_in_all),
            "likelihood": np.concatenate(likelihoods),
            "name": texts(network.users.name, users_in_all),
        }
    )
    table.attrs["more"] = sum(totals) - len(table)
    return table


def _best(
    shared: tuple[Network, Learned | None, int | None], target: int
) -> tuple[Ints, Floats, int]:
    network, learned, top = shared
    reach = Reach(Habits(network.graph, target))
    likelihood = (
        learned.model.waiting(learned.outlook(reach.habits), reach.users)
        if learned
        else reach.scores()
    )
    best = best_first(likelihood, top)
    return reach.users[best], likelihood[best], len(reach.users)
