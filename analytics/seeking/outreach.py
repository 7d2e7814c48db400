"""Pairs each lurker with the helper whom they are likeliest to follow, and finds the next step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from delurk.analytics.seeking.advice import advise
from delurk.analytics.seeking.evaluation import RESCORED
from delurk.analytics.seeking.habits import Habits
from delurk.analytics.seeking.learned import Learned
from delurk.analytics.seeking.network import Network
from delurk.analytics.seeking.patterns import ALL
from delurk.analytics.seeking.reach import Reach
from delurk.analytics.seeking.strategies import NOBODY, Advice
from delurk.analytics.seeking.wording import evidence, instances_behind, name_of
from delurk.model import progress
from delurk.model.arrays import Bools, Ints
from delurk.model.wording import quantity

_TIES = {
    "reciprocity": "{helper} {follows} {lurker}",
    "transitivity": "{lurker} {follows} {via}, who {follows} {helper}",
    "common-followee": "both {follow} {via}",
    "common-follower": "{via} {follows} them both",
    "cycle": "{helper} {follows} {via}, who {follows} {lurker}",
}


@dataclass(frozen=True)
class Pairing:
    lurker: int
    helper: int
    follow: int  # whom the helper should follow or reply to; NOBODY if no new link would help
    likelihood: float  # NaN where the lurker follows the helper already
    reason: str


def pair_up(
    network: Network, learned: Learned | None, lurkers: Ints, helpers: Ints, per_helper: int
) -> list[Pairing]:
    """The first lurker chooses first. Those for whom no helper is left are not in the result."""
    room = np.zeros(len(network.users), dtype=np.int64)
    room[helpers] = per_helper
    pairings = []
    with progress.task("Finding a helper for each lurker", len(lurkers)) as advance:
        for lurker in lurkers.tolist():
            free = room > 0
            free[lurker] = False
            if free.any():
                pairings.append(_pairing(network, learned, Habits(network.graph, lurker), free))
                room[pairings[-1].helper] -= 1
            advance(1)
    return pairings


def _pairing(network: Network, learned: Learned | None, habits: Habits, free: Bools) -> Pairing:
    lurker, helper = habits.user, _likeliest(learned, habits, free)
    words = {
        "lurker": name_of(network.users, lurker),
        "helper": name_of(network.users, helper),
        "follow": "respond to" if network.stand_in else "follow",
        "follows": "responds to" if network.stand_in else "follows",
    }
    if network.graph.follows(lurker, helper):
        follow = NOBODY if network.graph.follows(helper, lurker) else lurker
        reason = "{lurker} already {follows} {helper}, so will know the name.".format(**words)
        return Pairing(lurker, helper, follow, np.nan, reason)

    # Where there are no follows, the one link that a helper can make is a reply.
    advice = advise(learned, habits, helper, ALL, 1, len(habits.via) if network.stand_in else 1)
    steps = [step for (step,) in advice.strategies if not network.stand_in or step.follow == lurker]
    follow, likelihood = (steps[0].follow, steps[0].likelihood) if steps else (NOBODY, advice.idle)
    return Pairing(
        lurker, helper, follow, likelihood, _reason(network, advice, habits, follow, words)
    )


def _likeliest(learned: Learned | None, habits: Habits, free: Bools) -> int:
    """Of those whom a pattern links to the lurker; else a followee; else the best known."""
    reach = Reach(habits)
    near = free[reach.users]
    if near.any() and learned:
        outlook = learned.outlook(habits)
        users = outlook.nearest(reach.users[near], RESCORED)[0]
        return int(users[learned.model.waiting(outlook, users).argmax()])
    if near.any():
        order = np.lexsort((-reach.common_neighbours(direct=True)[near], -reach.scores()[near]))
        return int(reach.users[near][order[0]])
    known = habits.followees[free[habits.followees]]
    users = known if len(known) else np.flatnonzero(free)
    return int(users[habits.graph.followers.sizes[users].argmax()])


def _reason(
    network: Network, advice: Advice, habits: Habits, follow: int, words: dict[str, Any]
) -> str:
    prospect = advice.prospects[habits.user]
    standing = instances_behind(network, prospect, NOBODY)
    if not standing:
        return "No helper with room is linked to {lurker}; {helper} is the best known.".format(
            **words
        )
    tie = _TIES[standing[0]["pattern"]].format(via=standing[0]["intermediate_name"], **words)
    more = int(prospect.standing.sum()) - 1
    reason = tie.replace("both", "Both", tie.startswith("both"))
    if more:
        reason += f", and they have {quantity(more, 'more tie')}"
    step = instances_behind(network, prospect, follow)[0] if follow != NOBODY else standing[0]
    return f"{reason}; {evidence(network, prospect, step)}." if step["support"] else f"{reason}."
