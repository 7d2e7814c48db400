"""The top of the report: what a community manager should know, and whom to look at."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from delurk.analytics.lurking.states import Cutoffs
from delurk.model.history import History
from delurk.model.results import first_rows, notes_of
from delurk.model.times import show_time
from delurk.model.windows import Window

_TAKING_PART = ["active", "started posting", "newcomer", "lurking"]
_TRACES = ["posts", "interactions", "follows"]


@dataclass(frozen=True)
class People:
    title: str
    sentence: str
    table: pd.DataFrame
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Overview:
    basis: str  # what the report rests on
    sentences: list[str]
    counts: dict[str, int]  # members, by state
    key: str  # what the states mean
    lists: list[People]


@dataclass(frozen=True)
class Earlier:
    """One `active_within` before the end."""

    at: pd.Timestamp
    lurkers: "pd.Series[str]"  # ids


def overview_of(
    basis: str,
    members: pd.DataFrame,
    earlier: Earlier | None,
    lurkers: pd.DataFrame,
    cutoffs: Cutoffs,
    top: int,
) -> Overview:
    """`members` and `lurkers` are the results of `members` and `rank`."""
    counts = members.attrs["counts"]
    visitors = _silent_visitors(members, earlier)
    sentences = [_standing(counts, dated=earlier is not None)]
    if earlier and len(earlier.lurkers):
        sentences.append(_change(members, earlier))
    if counts["silent"]:
        visiting = f" Of them, {len(visitors):,} still visit." if len(visitors) else ""
        sentences.append(
            f"Silent members, who have joined but left no trace, number {counts['silent']:,} "
            f"({counts['silent'] / len(members):.0%}).{visiting}"
        )

    def listed(state: str) -> pd.DataFrame:
        rows = members[members["state"] == state]
        return rows.sort_values(_TRACES, ascending=False, kind="stable")

    lists = [
        People(
            "The top lurkers",
            "They read steadily and say little. `delurk engage` finds the member who is best "
            "placed to reach each of them.",
            _named(
                lurkers, ["state", "reads", "read_by", "posts", "last_seen", "reads_from"]
            ).rename(columns={"reads": "members_read", "reads_from": "reads_most"}),
            notes_of(lurkers),
        ),
        People(
            "Silent, but still visiting",
            "No ranking can see them, yet the platform does. The latest visitors come first.",
            _named(first_rows(visitors, top), ["joined", "last_seen", "posts_read"]),
        ),
        People(
            "Drifting away",
            "They have not been seen lately. Those who gave most come first.",
            _named(first_rows(listed("drifting away"), top), ["last_seen", "last_post", *_TRACES]),
        ),
        People(
            "Started posting",
            "They were quiet, and have now spoken. A reply may keep them going.",
            _named(first_rows(listed("started posting"), top), ["joined", "last_post", *_TRACES]),
        ),
    ]
    filled = [people for people in lists if len(people.table) or people is lists[0]]
    shown = {state: count for state, count in counts.items() if count}
    return Overview(basis, sentences, shown, _key(cutoffs) if earlier else "", filled)


def describe(history: History, period: Window) -> str:
    """What a report rests on."""
    kinds = {kind: getattr(history, kind).within(Window(until=period.until)) for kind in _TRACES}
    counts = ", ".join(f"{len(events):,} {kind}" for kind, events in kinds.items() if len(events))
    end = f", until {show_time(period.until)}" if period.timed else ""
    return f"From {counts or 'the roster alone'}{end}."


def _silent_visitors(members: pd.DataFrame, earlier: Earlier | None) -> pd.DataFrame:
    if earlier is None:
        return members.head(0)
    # Signing up is a visit too, but no return.
    returned = ~(members["last_seen"] < members["joined"] + pd.Timedelta(days=1))
    return members[(members["state"] == "silent") & (members["last_seen"] >= earlier.at) & returned]


def _standing(counts: dict[str, int], dated: bool) -> str:
    present = sum(counts[state] for state in _TAKING_PART)
    if not present:
        return f"None of the {sum(counts.values()):,} members has taken part lately."
    around = "are still around" if dated else "take part"
    return (
        f"Of {sum(counts.values()):,} members, {present:,} {around}. "
        f"Of those, {counts['lurking']:,} ({counts['lurking'] / present:.0%}) are lurking."
    )


def _change(members: pd.DataFrame, earlier: Earlier) -> str:
    """What became of the earlier lurkers. The two totals can't be compared: a platform tells
    only the last visit, so those who merely visited back then are unknown."""
    fates = members.loc[members["user"].isin(earlier.lurkers), "state"]
    spoke, left = (
        int(fates.isin(states).sum())
        for states in (["active", "started posting"], ["drifting away", "gone"])
    )
    return (
        f"Of the {len(fates):,} who are known to have lurked on {earlier.at.date()}, {spoke:,} "
        f"have since become active, and {left:,} have drifted away."
    )


def _named(people: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Names where there are any, then ids, then those of the columns that say something."""
    table = people.filter(["name", "user", *columns])
    return table.drop(columns=[name for name in _TRACES if name in table and not table[name].any()])


def _key(cutoffs: Cutoffs) -> str:
    return (
        f"Active members have posted in the last {cutoffs.active_within}; lurkers were seen in "
        f"that time, but have not. Newcomers arrived in the last {cutoffs.new_within}. Members are "
        f"drifting away once unseen for {cutoffs.active_within}, and gone after "
        f"{cutoffs.gone_after}."
    )
