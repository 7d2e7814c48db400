"""Q3: how the links from lurkers to active users are spread, and whether links attract links."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from delurk.analytics.lurking.graphs import window_reads
from delurk.analytics.studies.findings import Findings
from delurk.analytics.studies.growth import growth_line, preference, weekly_growth
from delurk.analytics.studies.power_law import fit_power_law, share_at_least
from delurk.analytics.studies.setting import Setting
from delurk.model.arrays import Ints, pair_keys
from delurk.model.errors import MissingDataError
from delurk.model.times import DAY

RECEIVED, MADE = "lurkers per active user", "active users per lurker"
_WEEK = 7 * DAY
_CLEAR_PREFERENCE = 1.25  # chance gives 1
_FIT_COLUMNS = ["exponent", "x_min", "tail", "ks"]


def attachment(setting: Setting) -> Findings:
    # Methods that forget would put the long gone at the bottom, where the active are meant to be.
    method = "lr" if setting.plan.method in ("recent", "ratio") else setting.plan.method
    ranked = setting.rank_period(setting.history, method)
    lurks, active = np.zeros((2, len(setting.history.users)), bool)
    lurkers = ranked.top(0.25)
    lurks[lurkers] = active[ranked.users[::-1][: len(lurkers)]] = True
    links = window_reads(setting.history, setting.period, setting.graph)
    firsts = np.unique(pair_keys(links.reader, links.author), return_index=True)[1]
    readers, authors = links.reader[firsts], links.author[firsts]
    between = lurks[readers] & active[authors]
    if not between.any():
        raise MissingDataError(
            "No top lurker has a link to one of the most active users. Load more of the community."
        )
    weeks, last_week = _weeks(links.at[firsts], setting)

    fits, spreads, growths = [], [], []
    for direction, users, chosen in ((RECEIVED, authors, active), (MADE, readers, lurks)):
        degrees = np.unique(users[between], return_counts=True)[1]
        fit, distribution = _distribution(degrees)
        growth = weekly_growth(users[between], weeks[between], last_week)
        # Over all their links: LurkerRank picks lurkers who read the well read, and among those
        # alone, chance would look like preference.
        own = chosen[users]
        fit |= {**growth_line(growth), "preference": preference(users[own], weeks[own])}
        fits.append({"direction": direction, "users": len(degrees), **fit})
        spreads.append(distribution.assign(direction=direction))
        growths.append(growth.assign(direction=direction))
    tables = {"fits": pd.DataFrame(fits), "degrees": _joined(spreads), "growth": _joined(growths)}
    note = (
        f"Lurkers are the top quarter, and active users the bottom quarter, of the `{method}` "
        "ranking of the whole period."
    )
    return Findings(_sentence(tables["fits"], tables["degrees"]), tables, [note])


def _weeks(times: Ints, setting: Setting) -> tuple[Ints, int]:
    """Each link's week, and the last week. Week 0 holds what is no growth: links from before
    the period, without a time, or from the first day, where a crawl piles up all older ones."""
    events = getattr(setting.history, setting.graph)
    span = (events if len(events) else setting.history.interactions).span()
    if span is None:
        return np.zeros(len(times), int), 0
    start = max(setting.period.since, span[0] + DAY)
    end = min(setting.period.until, span[1] + 1)
    weeks = (np.maximum(times, start - 1) - start) // _WEEK + 1
    return weeks, (end - 1 - start) // _WEEK + 1


def _distribution(degrees: Ints) -> tuple[dict[str, object], pd.DataFrame]:
    links, users = np.unique(degrees, return_counts=True)
    at_least = users[::-1].cumsum()[::-1] / len(degrees)
    table = pd.DataFrame(
        {"links": links, "users": users, "share_at_least": at_least, "fitted": np.nan}
    )
    fit = fit_power_law(degrees)
    if fit is None:
        return dict.fromkeys(_FIT_COLUMNS, np.nan), table
    tail = links >= fit.x_min
    fitted = share_at_least(links[tail], fit.exponent, fit.x_min)
    table.loc[tail, "fitted"] = fitted * fit.tail / len(degrees)
    return asdict(fit), table


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(parts, ignore_index=True)
    return table[["direction", *table.columns[:-1]]]


def _sentence(fits: pd.DataFrame, degrees: pd.DataFrame) -> str:
    received = degrees[degrees["direction"] == RECEIVED]
    audiences = np.repeat(received["links"].to_numpy(), received["users"].to_numpy())[::-1]
    best_read = audiences[: max(1, len(audiences) // 10)]
    spread = (
        f"Of the {len(audiences):,} active members whom lurkers read, the {len(best_read):,} most "
        f"read account for {best_read.sum() / audiences.sum():.0%} of the lurkers' links."
    )
    slope, preferred = fits["slope"].iloc[0], fits["preference"].iloc[0]
    if np.isnan(slope):
        return f"{spread} Too few links have times to tell whether an audience draws more lurkers."
    if preferred < _CLEAR_PREFERENCE or slope <= 0:
        return f"{spread} Having more readers does not clearly bring new ones faster."
    return (
        f"{spread} An audience draws more: those who gain a reader already have "
        f"{preferred:.1f} times as many as the average."
    )
