"""The figures of Q6."""

import pandas as pd
import plotly.graph_objects as go

from delurk.analytics.studies.findings import Findings
from delurk.analytics.studies.moves import LURKERS
from delurk.analytics.studies.setting import EVERYONE
from delurk.report.style import colour, faded, figure, percent_axis, plain

_LONGEST_LABEL = 40


def topics(findings: Findings) -> list[go.Figure]:
    table, moves = findings.table, findings.tables["moves"]
    labels = list(table["topic"])
    bars = go.Bar(
        y=[_short(label) for label in labels],
        x=list(table["overlap_top_25"]),
        orientation="h",
        marker_color=[colour(index) for index in range(len(labels))],
    )
    figures = [
        figure(
            "Where the top 25% lurk",
            [bars],
            height=110 + 32 * len(labels),
            xaxis=percent_axis("share"),
            yaxis={"autorange": "reversed", "type": "category", "ticksuffix": " "},
        )
    ]
    for group, title in (
        (LURKERS, "How lurkers move between topics"),
        (EVERYONE, "How all readers move"),
    ):
        if len(own := moves[moves["group"] == group]):
            figures.append(_sankey(title, own, labels))
    return figures


def _sankey(title: str, moves: pd.DataFrame, labels: list[str]) -> go.Figure:
    """A column for each stage, and in it the topics in their order."""
    ends = [
        [
            (stage, labels.index(topic))
            for stage, topic in zip(moves[f"{end}_stage"], moves[f"{end}_topic"], strict=True)
        ]
        for end in ("from", "to")
    ]
    nodes = sorted({*ends[0], *ends[1]})
    stages = sorted({stage for stage, _topic in nodes})
    # Plotly takes an exact 0 for a position that is not set.
    across = {stage: 0.001 + 0.998 * step / (len(stages) - 1) for step, stage in enumerate(stages)}
    flows = pd.concat(
        [moves["users"].groupby(pd.Series(end, moves.index)).sum() for end in ends], axis=1
    )
    sizes = pd.Series(flows.max(axis=1).to_dict()).sort_index()
    room = sizes + 0.03 * sizes.groupby(level=0).sum().max()
    columns = room.groupby(level=0)
    down = (columns.cumsum() - room / 2) / columns.transform("sum")
    debuts = {topic: stage for stage, topic in reversed(nodes)}
    diagram = go.Sankey(
        arrangement="fixed",
        valueformat=",d",
        valuesuffix=" readers",
        node={
            "label": [
                _short(labels[topic]) if stage == debuts[topic] else str(topic + 1)
                for stage, topic in nodes
            ],
            "customdata": [plain(labels[topic]) for _stage, topic in nodes],
            "hovertemplate": "%{customdata}",
            "color": [colour(topic) for _stage, topic in nodes],
            "x": [across[stage] for stage, _topic in nodes],
            "y": list(down),
            "pad": 14,
            "thickness": 12,
            "line": {"width": 0},
        },
        link={
            "source": [nodes.index(node) for node in ends[0]],
            "target": [nodes.index(node) for node in ends[1]],
            "value": list(moves["users"]),
            "color": [faded(topic, 0.3) for _stage, topic in ends[0]],
            "hovertemplate": "%{source.customdata}<br>to %{target.customdata}",
        },
    )
    dates = [
        {
            "text": f"from<br>{stage:%Y-%m-%d}",
            "x": x,
            "y": -0.02,
            "xanchor": {stages[0]: "left", stages[-1]: "right"}.get(stage, "center"),
            "yanchor": "top",
            "showarrow": False,
            "font": {"size": 11},
        }
        for stage, x in across.items()
    ]
    return figure(title, [diagram], height=460, annotations=dates, margin={"b": 48})


def _short(label: str) -> str:
    return plain(label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…")
