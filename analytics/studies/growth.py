"""Preferential attachment: do those who have more links gain new ones faster?

Each link is given by the user who gains it, and its week.
"""

import numpy as np
import pandas as pd

from delurk.analytics.lurking.graphs import split_pairs
from delurk.analytics.studies.findings import share
from delurk.model.arrays import Ints, pair_keys, run_starts


def weekly_growth(users: Ints, weeks: Ints, last_week: int) -> pd.DataFrame:
    """For each number of links that a user had when a week began, the mean gain in that week."""
    week, gains, before = _gains(users, weeks)
    lasts, held = np.roll(before == 0, -1), before + gains
    waited = np.bincount(held, np.where(lasts, last_week, np.roll(week, -1)) - week)
    gained = np.bincount(held, np.where(lasts, 0, np.roll(gains, -1)))
    seen = np.flatnonzero(waited)
    return pd.DataFrame(
        {
            "links": seen,
            "user_weeks": waited[seen].astype(int),
            "new_per_week": gained[seen] / waited[seen],
        }
    )


def growth_line(growth: pd.DataFrame) -> dict[str, float]:
    """Least squares, with each point weighted by the weeks behind it."""
    if len(growth) < 3 or growth["new_per_week"].nunique() == 1:
        return dict.fromkeys(["slope", "intercept", "correlation"], np.nan)
    points, weights = growth[["links", "new_per_week"]].to_numpy(), growth["user_weeks"].to_numpy()
    moments = np.cov(points.T, fweights=weights)
    slope = moments[0, 1] / moments[0, 0]
    links, gain = np.average(points, axis=0, weights=weights)
    return {
        "slope": slope,
        "intercept": gain - slope * links,
        "correlation": moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1]),
    }


def preference(users: Ints, weeks: Ints) -> float:
    """The links that those who gain one already had, over the mean of all who had any that week.

    Chance gives 1. The paper's slope is positive by chance too, wherever activity is rising.
    """
    week, gains, before = _gains(users, weeks)
    links, holders = (np.bincount(week + 1, added).cumsum()[week] for added in (gains, before == 0))
    repeats = np.where(before > 0, gains, 0)
    return share(float(repeats @ before), float(repeats @ (links / holders.clip(min=1))))


def _gains(users: Ints, weeks: Ints) -> tuple[Ints, Ints, Ints]:
    """By user, each week in which they gained links: the week, the gain, and their links before."""
    keys, gains = np.unique(pair_keys(users, weeks), return_counts=True)
    owners, week = split_pairs(keys)
    total = gains.cumsum() - gains
    return week, gains, total - np.maximum.accumulate(np.where(run_starts(owners), total, 0))
