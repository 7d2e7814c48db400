"""The five follow link patterns, their instances, and the counts of those."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from delurk.analytics.seeking.graph import Coverage, FollowGraph, find_sorted
from delurk.model.arrays import Bools, Floats, Ints, pair_keys
from delurk.model.choices import Several, chosen
from delurk.model.errors import InputError
from delurk.model.instances import PATTERNS, Instances
from delurk.model.times import NO_TIME

RECIPROCITY, TRANSITIVITY, COMMON_FOLLOWEE, COMMON_FOLLOWER, CYCLE = range(5)

# Every pattern links a user to the target by way of someone, the `via`: an intermediate or, in
# reciprocity, the target. The patterns differ in which way those two links point.
FOLLOWING = [RECIPROCITY, COMMON_FOLLOWEE, CYCLE]  # user → via, which the user can bring about
FOLLOWED = [TRANSITIVITY, COMMON_FOLLOWER]  # via → user, which the user has to win
VIA_FOLLOWEE = [TRANSITIVITY, COMMON_FOLLOWEE]  # target → via
VIA_FOLLOWER = [COMMON_FOLLOWER, CYCLE]  # via → target
ALL = tuple(range(len(PATTERNS)))


@dataclass(frozen=True)
class Counts:
    """One target's completed and possible instances, by pattern and via."""

    pattern: Ints
    via: Ints
    support: Ints
    preconditions: Ints


def choose_patterns(names: Several) -> tuple[int, ...]:
    """Reads names such as "cycle,common-followee". None stands for all five."""
    if names is None:
        return ALL
    if not (found := chosen(names, PATTERNS, "--patterns")):
        raise InputError(f"No pattern is chosen. Choose from {', '.join(PATTERNS)}.")
    return tuple(sorted({PATTERNS.index(name) for name in found}))


def in_order(opened: Ints, followed: Ints) -> Bools:
    """Whether the target's follow is not known to be earlier than its precondition."""
    return np.asarray((followed >= opened) | (followed == NO_TIME))


def is_measurable(coverage: Coverage, target: int, pattern: Any, via: Ints) -> Bools:
    """Whether the list that makes a confidence's denominator is known.

    What a crawl knows of a list that it did not read in full is rich in the target's own
    followees, so a share of it would be far too high. The target's own followers are read for
    their own sake, and are a fair sample even when cut short.
    """
    listed = np.where(
        (pattern == TRANSITIVITY) | (pattern == COMMON_FOLLOWER),
        coverage.followees[via],
        coverage.followers[via] | (pattern == RECIPROCITY),
    )
    return listed & bool(coverage.fetched[target])


def share(support: Ints, preconditions: Ints) -> Floats:
    return support / np.maximum(preconditions, 1)


def instances_of(graph: FollowGraph, target: int) -> Instances:
    """The same columns as the Cypher queries give."""
    at = graph.links.at
    followees, links_out = graph.followees.of(target)
    followers, links_in = graph.followers.of(target)
    parts = []
    for pattern in ALL:
        if pattern == RECIPROCITY:
            via, leg_at = np.array([target], dtype=np.int32), np.array([NO_TIME])
        elif pattern in VIA_FOLLOWEE:
            via, leg_at = followees, at[links_out]
        else:
            via, leg_at = followers, at[links_in]
        entries = (graph.followers if pattern in FOLLOWING else graph.followees).of_each(via)
        followed, places = find_sorted(entries.user, followees)
        followed_at = np.full(len(followed), NO_TIME)
        followed_at[followed] = at[links_out[places]]
        found = Instances(
            pattern=np.full(len(followed), pattern, dtype=np.int32),
            via=entries.each(via),
            user=entries.user,
            opened=np.maximum(entries.each(leg_at), at[entries.link]),
            followed=followed,
            followed_at=followed_at,
        )
        parts.append(found[found.user != target])
    return Instances.concat(parts)


def completed(instances: Instances) -> Bools:
    return instances.followed & in_order(instances.opened, instances.followed_at)


def count_instances(instances: Instances) -> Counts:
    keys, groups = np.unique(pair_keys(instances.pattern, instances.via), return_inverse=True)
    support = np.bincount(groups[completed(instances)], minlength=len(keys))
    return Counts(keys >> 32, keys & 0xFFFFFFFF, support, np.bincount(groups))
