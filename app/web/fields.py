"""Form fields. Each is named after its key in the URL, which the submit button fills."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import MATCH, Dash, Input, Output, dcc, html

from delurk.model.errors import DelurkError
from delurk.web.view import Asked, Content
from delurk.web.widgets import element, people
from delurk.web.work import Work

_SUGGESTIONS = 12
_NONE_TICKED = "none"


def as_text(value: str | list[str] | None) -> str:
    return (",".join(value) or _NONE_TICKED) if isinstance(value, list) else (value or "").strip()


def ticked(asked: Asked, name: str) -> list[str]:
    return [] if asked[name] == _NONE_TICKED else asked[name].split(",")


def form(fields: Sequence[Content], action: str) -> Content:
    button = html.Button(action, {"submit": action}, className="primary")
    return html.Div([*fields, button], className="fields", role="form")


def text(asked: Asked, name: str, label: str, hint: str = "", kind: str = "text") -> Content:
    box = dcc.Input(
        asked.get(name, ""),
        id={"field": name, "kind": kind},
        placeholder=hint,
        autoComplete="off",
        spellCheck=False,
        list=f"users-{name}" if kind == "user" else None,
    )
    return _labelled(label, box)


def user(asked: Asked, name: str, label: str, hint: str) -> Content:
    """Any text will do, since a handle to be crawled is in no list yet."""
    suggestions = html.Div(id={"field": name, "suggests": "user"}, hidden=True)
    return html.Div([text(asked, name, label, hint, "user"), suggestions], className="field")


def choice(asked: Asked, name: str, label: str, options: Mapping[str, str]) -> Content:
    value = asked.get(name, "")
    listed = {**options, value: options.get(value, value)}  # a URL may hold any other
    menu = dcc.Dropdown(
        [{"value": key, "label": title} for key, title in listed.items()],
        value,
        id={"field": name, "kind": "choice"},
        clearable=False,
        searchable=False,
        maxHeight=320,
    )
    return _labelled(label, menu)


def ticks(asked: Asked, name: str, label: str, options: Sequence[str]) -> Content:
    boxes = dcc.Checklist(list(options), ticked(asked, name), id={"field": name, "kind": "ticks"})
    return html.Fieldset([html.Legend(label), boxes], className="field ticks")


def code(asked: Asked, name: str, label: str, hint: str) -> Content:
    box = dcc.Textarea(
        value=asked.get(name, ""),
        id={"field": name, "kind": "code"},
        placeholder=hint,
        spellCheck=False,
        rows=min(max(asked.get(name, "").count("\n") + 1, 4), 16),
    )
    return _labelled(label, box, "code")


def kept(asked: Asked, name: str) -> Content:
    """A key that links set, and that submitting the form leaves as it is."""
    return html.Div(text(asked, name, name), hidden=True)


def register(app: Dash, work: Work) -> None:
    @app.callback(
        Output({"field": MATCH, "suggests": "user"}, "children"),
        Input({"field": MATCH, "kind": "user"}, "value"),
        Input({"field": MATCH, "kind": "user"}, "list"),
        prevent_initial_call=True,
    )
    def suggest(typed: str | None, list_id: str) -> Any:
        try:
            with work.community() as community:
                found = community.search_users((typed or "").strip(), _SUGGESTIONS)
        except DelurkError:  # submitting will say what is wrong
            return None
        return html.Datalist([html.Option(name, value=id) for id, name in people(found)], list_id)


def _labelled(label: str, control: Content, style: str = "") -> Content:
    return element("Label", [element("Span", label), control], className=f"field {style}")
