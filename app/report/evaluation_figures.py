"""The figures of the two evaluations."""

import plotly.graph_objects as go

from delurk.analytics.lurking.evaluation import CHANCE
from delurk.analytics.studies.findings import Findings
from delurk.report.style import GREY, colour, figure, percent_axis


def methods(findings: Findings) -> list[go.Figure]:
    table = findings.table
    listed = {"autorange": "reversed", "type": "category", "ticksuffix": " "}
    precision = go.Bar(
        y=list(table["method"]),
        x=list(table["precision"]),
        error_x={
            "array": list(table["high"] - table["precision"]),
            "arrayminus": list(table["precision"] - table["low"]),
            "color": "#1f2328",
            "thickness": 1.5,
        },
        orientation="h",
        marker_color=[GREY if method == CHANCE else colour(5) for method in table["method"]],
    )
    axis = percent_axis("share of the top 5%, with a 95% interval")
    figures = [figure("Still lurking in the next window", [precision], xaxis=axis, yaxis=listed)]
    compared = table[table["method"] != "dd"].dropna(subset=["tau", "fagin"], how="all")
    if len(compared):
        measures = {"tau": "Kendall's tau", "fagin": "Fagin's intersection"}
        bars = [
            go.Bar(
                name=name,
                y=list(compared["method"]),
                x=list(compared[column]),
                orientation="h",
                marker_color=colour(index),
            )
            for index, (column, name) in enumerate(measures.items())
        ]
        figures.append(figure("Agreement with reads per post (dd)", bars, yaxis=listed))
    return figures


def seeking(findings: Findings) -> list[go.Figure]:
    return []
