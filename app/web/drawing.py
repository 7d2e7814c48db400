"""How graphs are drawn. Shape and dash say all that colour does."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import dash_cytoscape

from delurk.web.view import Content

Element: TypeAlias = dict[str, Any]
Rule: TypeAlias = dict[str, Any]

_LONGEST_LABEL = 22


def rule(selector: str, **style: Any) -> Rule:
    return {"selector": selector, "style": {key.replace("_", "-"): style[key] for key in style}}


def coloured(selector: str, colour: str, **style: Any) -> Rule:
    return rule(selector, line_color=colour, target_arrow_color=colour, **style)


BASE = [
    rule(
        "node",
        label="data(label)",
        width=14,
        height=14,
        background_color="#8c959f",
        color="#424a53",
        font_family="system-ui, sans-serif",
        font_size=14,
        text_outline_color="#fff",
        text_outline_width=3,
    ),
    coloured("edge", "#c4cbd3", width=1.2, curve_style="bezier", target_arrow_shape="triangle"),
]


def node(key: str, label: str, style: str = "", at: tuple[float, float] | None = None) -> Element:
    short = label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
    placed = {"position": {"x": at[0], "y": at[1]}} if at else {}
    return {"data": {"id": key, "label": short}, "classes": style, **placed}


def edge(start: str, end: str, style: str = "", **data: Any) -> Element:
    return {"data": {"source": start, "target": end, **data}, "classes": style}


def canvas(id: str, elements: Sequence[Element], rules: Sequence[Rule], **options: Any) -> Content:
    return dash_cytoscape.Cytoscape(
        id=id,
        elements=elements,
        stylesheet=rules,
        className="canvas",
        style={"width": "100%", "height": "var(--canvas-height)"},
        responsive=True,
        maxZoom=1.6,
        **options,
    )
