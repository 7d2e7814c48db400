"""Patterns, instances and neighbourhoods as frames."""

import numpy as np
import pandas as pd
import pyarrow as pa

from delurk.analytics.seeking.graph import FollowGraph
from delurk.analytics.seeking.network import Network
from delurk.analytics.seeking.patterns import (
    RECIPROCITY,
    Counts,
    completed,
    is_measurable,
    share,
)
from delurk.model.arrays import Ints
from delurk.model.history import Follows, Users
from delurk.model.instances import PATTERNS, Instances
from delurk.model.results import time_column


def texts(column: pa.Array, rows: Ints) -> "pd.api.extensions.ExtensionArray":
    """Rows of a text column, such as the users' ids. Row -1 is blank."""
    return pd.array(column.take(pa.array(rows, mask=rows < 0)), dtype="str")


def pattern_table(network: Network, target: int, counts: Counts) -> pd.DataFrame:
    """Reciprocity first, even with no followers; then the highest confidence."""
    pattern, via, support, preconditions = vars(counts).values()
    if RECIPROCITY not in pattern:
        pattern, via = np.append(pattern, RECIPROCITY), np.append(via, target)
        support, preconditions = np.append(support, 0), np.append(preconditions, 0)
    measurable = is_measurable(network.coverage, target, pattern, via)
    confidence = np.where(measurable, share(support, preconditions), np.nan)
    order = np.lexsort((via, pattern, -support, -confidence, pattern != RECIPROCITY))
    intermediate = np.where(pattern == RECIPROCITY, -1, via)[order]
    table = pd.DataFrame(
        {
            "pattern": texts(pa.array(PATTERNS), pattern[order]),
            "intermediate": texts(network.users.id, intermediate),
            "support": support[order],
            "preconditions": preconditions[order],
            "confidence": confidence[order],
            "name": texts(network.users.name, intermediate),
        }
    )
    if not network.coverage.whole.all():
        table["whole"] = measurable[order] & network.coverage.whole[target]
    return table


def instance_table(users: Users, instances: Instances) -> pd.DataFrame:
    """The completed instances first."""
    instances = instances[
        np.lexsort((instances.user, instances.via, instances.pattern, ~completed(instances)))
    ]
    intermediate = np.where(instances.pattern == RECIPROCITY, -1, instances.via)
    return pd.DataFrame(
        {
            "pattern": texts(pa.array(PATTERNS), instances.pattern),
            "intermediate": texts(users.id, intermediate),
            "user": texts(users.id, instances.user),
            "completed": completed(instances),
            "precondition_at": time_column(instances.opened),
            "followed_at": time_column(instances.followed_at),
        }
    )


def neighbourhood_links(graph: FollowGraph, user: int, hops: int) -> Follows:
    """The follows among all the users within `hops` links of this one, in either direction."""
    inside = graph.marks(np.array([user]))
    for _ in range(hops):
        users = np.flatnonzero(inside)
        inside |= graph.marks(
            graph.followees.of_each(users).user, graph.followers.of_each(users).user
        )
    entries = graph.followees.of_each(np.flatnonzero(inside))
    return graph.links[np.sort(entries.link[inside[entries.user]])]


def neighbourhood_tables(
    users: Users, user: int, links: Follows
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The users, nearest first, and the follows among them."""
    hops = np.full(len(users), -1)
    hops[links.follower] = hops[links.followee] = 2
    hops[links.follower[links.followee == user]] = hops[links.followee[links.follower == user]] = 1
    hops[user] = 0
    members = np.flatnonzero(hops >= 0)
    members = members[np.argsort(hops[members], kind="stable")]
    return (
        pd.DataFrame(
            {
                "user": texts(users.id, members),
                "name": texts(users.name, members),
                "hops": hops[members],
            }
        ),
        pd.DataFrame(
            {
                "follower": texts(users.id, links.follower),
                "followee": texts(users.id, links.followee),
                "time": time_column(links.at),
            }
        ),
    )
