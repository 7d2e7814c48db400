"""The pieces that views are made of. Text goes in as text; nothing here reads it as markup."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from dash import dcc, html

from delurk.web.view import Content

_CLAUSE_END = re.compile(r"(?<=[.;]) ")
_OPTION = re.compile(r"^(?:[^`]* )?--[a-z]")  # outside a quoted command


def element(tag: str, children: Content = None, **props: Any) -> dict[str, Any]:
    """What `html.Td(...)` is sent as. Making thousands of those would outlast the API call."""
    namespace = "dash_core_components" if tag == "Link" else "dash_html_components"
    return {"type": tag, "namespace": namespace, "props": {"children": children, **props}}


def heading(title: str, lead: str) -> Content:
    return html.Div([html.H1(title), html.P(lead)], className="heading")


def panel(title: str, *content: Content, style: str = "", actions: Content = None) -> Content:
    head = element("Div", [element("H2", title), actions], className="panel-head")
    body = [head, *content]
    return element("Section", body, className=f"panel {style}", **{"aria-label": title})


def sentence(text: str) -> list[Content]:
    """Notes put commands between backticks."""
    pieces = text.split("`")
    if len(pieces) % 2 == 0:
        return [text]
    return [element("Code", piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def notes(sentences: Iterable[str]) -> Content:
    pieces = [piece for text in sentences for piece in sentence(f"{_without_options(text)} ")]
    return element("P", pieces, className="note") if pieces else None


def _without_options(note: str) -> str:
    """A note's fact holds here, but not its advice on command-line options."""
    fact, *rest = _CLAUSE_END.split(note)
    kept = " ".join([fact, *(clause for clause in rest if not _OPTION.search(clause))])
    return f"{kept[:-1]}." if kept.endswith(";") else kept


def empty_state(title: str, remedy: str, *more: Content) -> Content:
    return html.Div([html.H2(title), html.P(sentence(remedy)), *more], className="panel empty")


def problem(message: str) -> Content:
    """The lines after the first point at a place in a query."""
    fact, _, pointer = message.partition("\n")
    shown = [html.P(sentence(fact)), html.Pre(pointer) if pointer else None]
    return html.Div(shown, className="panel problem", role="alert")


def link(text: Content, href: str, style: str = "") -> Content:
    return element("Link", text, href=href, className=style)


def links(targets: Mapping[str, str], current: str = "") -> Content:
    """A row of links by their text."""
    row = [link(text, href, "here" * (text == current)) for text, href in targets.items()]
    return element("Div", row, className="chips")


def tiles(figures: Sequence[tuple[str, str]], hrefs: Sequence[str] = ()) -> Content:
    faces = [[element("Span", label), element("Strong", figure)] for label, figure in figures]
    boxes = map(link, faces, hrefs) if hrefs else (element("Div", face) for face in faces)
    return element("Div", list(boxes), className="tiles")


def chart(figure: dict[str, Any]) -> Content:
    layout, is_wide = figure["layout"], figure["data"][0]["type"] == "sankey"
    graph = dcc.Graph(
        figure=figure,
        config={"displayModeBar": False},
        responsive=True,
        style={"height": layout["height"]},
    )
    named = {"role": "figure", "aria-label": layout["title"]["text"]}
    return element("Div", graph, className="wide" * is_wide, **named)


def people(frame: pd.DataFrame, id: str = "user", name: str = "name") -> list[tuple[str, str]]:
    """Each row's id, and the name to show."""
    pairs = zip(frame[id].tolist(), frame[name].tolist(), strict=True)
    return [(user, shown if isinstance(shown, str) and shown else user) for user, shown in pairs]
