"""How readers move between topics, from one stage of the period to the next."""

from itertools import pairwise

import numpy as np
import pandas as pd

from delurk.analytics.studies.setting import EVERYONE, Setting
from delurk.model.arrays import Ints
from delurk.model.history import Events
from delurk.model.results import time_column

LURKERS = "top 25%"
_STAGES = 4


def main_topics(users: Ints, topics: Ints, size: int, count: int) -> Ints:
    """Each user's commonest topic among those listed with them; -1 if there is none."""
    best, most = np.full(size, -1, np.int16), np.zeros(size, int)
    for topic in range(count):
        tally = np.bincount(users[topics == topic], minlength=size)
        best[tally > most] = topic
        most = np.maximum(most, tally)
    return best


def topic_moves(
    setting: Setting, events: Events, of_links: Ints, labels: list[str]
) -> pd.DataFrame:
    """Readers by their main topics in two consecutive stages. The lurkers among them were in
    the top quarter in some window of the earlier stage."""
    rankings, size = setting.rankings(), len(setting.history.users)
    readers, authors = events.user_columns.values()
    of_links = np.where(readers != authors, of_links, -1)
    stages = []
    for members in np.array_split(np.arange(len(rankings)), _STAGES)[: len(rankings)]:
        since, until = rankings[members[0]].window.since, rankings[members[-1]].window.until
        rows = slice(*np.searchsorted(events.at, [since, until]))
        lurks = np.zeros(size, bool)
        for index in members:
            lurks[rankings[index].top(0.25)] = True
        stages.append((since, main_topics(readers[rows], of_links[rows], size, len(labels)), lurks))

    counts = np.zeros((2, max(len(stages) - 1, 0), len(labels), len(labels)), int)
    for step, ((_, before, lurks), (_, after, _)) in enumerate(pairwise(stages)):
        reading = (before >= 0) & (after >= 0)
        for tally, counted in zip(counts, (reading & lurks, reading), strict=True):
            np.add.at(tally[step], (before[counted], after[counted]), 1)
    groups, steps, sources, targets = np.nonzero(counts)
    starts, names = np.array([stage[0] for stage in stages], int), np.array(labels, object)
    return pd.DataFrame(
        {
            "group": np.array([LURKERS, EVERYONE])[groups],
            "from_stage": time_column(starts[steps]),
            "to_stage": time_column(starts[steps + 1]),
            "from_topic": names[sources],
            "to_topic": names[targets],
            "users": counts[counts > 0],
        }
    )
