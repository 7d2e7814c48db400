"""The figures of the two evaluations."""

import plotly.graph_objects as go

from delurk.analytics.lurking.evaluation import CHANCE
from delurk.analytics.studies.findings import Findings
from delurk.report.style import GREY, colour, figure, line, percent_axis

_LEAST_PAIRS = 20  # fewer make a point that is mostly noise
_PROTOCOLS = {
    "cut": "Precision after a single cut in time",
    "paper": "Precision by the paper's protocol",
}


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
    names = list(findings.table["method"].unique())
    figures = [
        figure(
            _PROTOCOLS[str(protocol)],
            [
                line(name, None if name == "RANDOM" else index, own["k"], own["precision"])
                for index, name in enumerate(names)
                if len(own := rows[rows["method"] == name])
            ],
            xaxis={"title": "first k candidates", "type": "log", "tickvals": [1, 3, 10, 30, 100]},
            yaxis=percent_axis("share who were followed"),
        )
        for protocol, rows in findings.table.groupby("protocol", sort=False)
    ]
    if "calibration" in findings.tables:
        table = findings.tables["calibration"]
        bands = table[table["group"].str.startswith("rated") & (table["pairs"] >= _LEAST_PAIRS)]
        traces = [line("as foretold", None, [0, 1], [0, 1], mode="lines")]
        for index, (model, own) in enumerate(bands.groupby("model", sort=False)):
            shares = (own[column] / own["pairs"] for column in ("predicted", "real"))
            traces.append(line(str(model), index, *shares))
        across, up = percent_axis("foretold"), percent_axis("came about")
        figures.append(figure("Do the chances come true?", traces, xaxis=across, yaxis=up))
    return figures
