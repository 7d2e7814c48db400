"""The ranking, for a period and a method of the reader's choice."""

import pandas as pd

from delurk.analytics.lurking.methods import METHODS
from delurk.analytics.lurking.states import STATES
from delurk.api.community import Community
from delurk.model.results import notes_of
from delurk.web import fields
from delurk.web.downloads import export_links
from delurk.web.tables import PERIOD, last_row, matching, member_links, page_of, table
from delurk.web.view import Asked, Content, View, chosen
from delurk.web.widgets import empty_state, heading, notes, panel

_PERIODS = {"": "Automatic", **{f"{days}d": f"Last {days} days" for days in (7, 28, 90, 365)}}
_METHODS = {"": "Automatic", **{name: name for name in METHODS}}
_GRAPHS = {"": "Automatic", "interactions": "Interactions", "follows": "Follows"}
_COLUMNS = {
    "rank": "Rank",
    "member": "Member",
    "state": "State",
    "score": "Score",
    "reads": "Reads",
    "read_by": "Read by",
    "posts": "Posts",
    "last_seen": "Last seen",
    "reads_from": "Reads most",
}


def search_fields(asked: Asked) -> list[Content]:
    states = {"": "Any", **{str(state): state.capitalize() for state in STATES}}
    return [
        fields.text(asked, "search", "Search", "Name or id"),
        fields.choice(asked, "state", "State", states),
    ]


def period_fields(asked: Asked) -> list[Content]:
    return [
        fields.choice(asked, "method", "Method", _METHODS),
        fields.choice(asked, "graph", "Graph", _GRAPHS),
        fields.choice(asked, "last", "Period", _PERIODS),
        fields.text(asked, "since", "Since", "YYYY-MM-DD"),
        fields.text(asked, "until", "Until", "YYYY-MM-DD"),
    ]


def _form(asked: Asked) -> Content:
    options = [*search_fields(asked), *period_fields(asked)]
    lead = "Who reads much and writes little, the strongest first. Choose a name to see why."
    return [heading("Lurkers", lead), fields.form(options, "Rank")]


def _ranking(community: Community, asked: Asked, top: int | None = None) -> pd.DataFrame:
    search, state = asked.get("search"), asked.get("state")
    frame = community.rank(**chosen(asked, *PERIOD), top=None if search or state else top)
    frame = frame[frame["state"] == state] if state else frame
    return matching(frame, search) if search else frame


def _body(community: Community, asked: Asked) -> Content:
    frame = _ranking(community, asked, last_row(asked))
    if frame.empty:
        remedy = "Lengthen the period, or clear the search and the state. Members lists everyone."
        return empty_state("Nobody is ranked here", remedy, notes(notes_of(frame)))
    rows, pager = page_of(frame, "lurkers", asked)
    return panel(
        "Ranking",
        notes(notes_of(frame)),
        table(rows, _COLUMNS, member=member_links(rows, asked)),
        pager,
        actions=export_links("lurkers", asked),
    )


VIEW = View("lurkers", "Lurkers", _form, {"body": _body}, _ranking)
