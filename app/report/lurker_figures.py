"""The figures of the structure study, and of Q1 to Q5."""

import math

import pandas as pd
import plotly.graph_objects as go

from delurk.analytics.studies.attachment import MADE, RECEIVED
from delurk.analytics.studies.findings import Findings
from delurk.analytics.studies.overlaps import POTENTIAL
from delurk.analytics.studies.setting import EVERYONE, TOP_SHARES
from delurk.report.style import GREY, colour, faded, figure, line, percent_axis

_GROUP_COLOURS = {group: index for index, group in enumerate([*TOP_SHARES, POTENTIAL])}
_MOST_POINTS = 12  # of a line of shares; window by window, a few members make it jump
_ROUND_NUMBERS = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]


def structure(findings: Findings) -> list[go.Figure]:
    windows = findings.table[findings.table["scope"] == "window"]
    graphs = list(windows.groupby("graph", sort=False))
    return [
        figure(
            title,
            [
                line(str(graph), index, rows["since"], rows[column])
                for index, (graph, rows) in enumerate(graphs)
            ],
            yaxis={"rangemode": "tozero"},
        )
        for column, title in (("users", "Members with a link"), ("mean_degree", "Links per member"))
        if graphs
    ]


def zero_contributors(findings: Findings) -> list[go.Figure]:
    return _shares("Share of each group who had never contributed", findings.table, "users")


def newcomers(findings: Findings) -> list[go.Figure]:
    tops = findings.table[findings.table["group"] != EVERYONE]
    return [
        *_shares("Share of each group who were new", findings.table, "users"),
        *_shares("Share of newcomers who were top lurkers", tops, "newcomers"),
    ]


def _shares(title: str, table: pd.DataFrame, whole: str) -> list[go.Figure]:
    """Each group's overlap, as a share of the column `whole`. No figure if all are zero."""
    if not table["overlap"].any():
        return []
    windows, starts = pd.factorize(table["since"], use_na_sentinel=False)
    length = math.ceil(len(starts) / _MOST_POINTS)
    pooled = (
        table.assign(point=(len(starts) - 1 - windows) // length)
        .groupby(["point", "group"], sort=False, as_index=False)
        .agg(since=("since", "first"), overlap=("overlap", "sum"), whole=(whole, "sum"))
    )
    pooled["share"] = pooled["overlap"] / pooled["whole"]
    if len(starts) == 1:
        traces = [go.Bar(x=list(pooled["group"]), y=list(pooled["share"]), marker_color=colour(0))]
    else:
        traces = _group_lines(pooled, "since", "share")
    across = {"title": f"{length} windows to a point" if length > 1 else ""}
    return [figure(title, traces, xaxis=across, yaxis=percent_axis(""))]


def _group_lines(table: pd.DataFrame, x: str, y: str) -> list[go.Scatter]:
    return [
        line(str(group), _GROUP_COLOURS.get(str(group)), rows[x], rows[y])
        for group, rows in table.groupby("group", sort=False)
    ]


def attachment(findings: Findings) -> list[go.Figure]:
    fits = findings.table.set_index("direction")
    spreads, growths = [], []
    for index, (direction, title) in enumerate(
        [(RECEIVED, "Lurkers that an active member has"), (MADE, "Active members a lurker reads")]
    ):
        fit = fits.loc[direction].to_dict()
        degrees, growth = (
            table[table["direction"] == direction]
            for table in (findings.tables["degrees"], findings.tables["growth"])
        )
        traces = [
            line("observed", index, degrees["links"], degrees["share_at_least"], mode="markers")
        ]
        if pd.notna(fit["exponent"]):
            label = f"power law, exponent {fit['exponent']:.2f}, KS {fit['ks']:.3f}"
            traces.append(line(label, None, degrees["links"], degrees["fitted"], mode="lines"))
        spreads.append(
            figure(
                title,
                traces,
                xaxis={"type": "log", "title": direction, "tickvals": _ROUND_NUMBERS},
                yaxis=percent_axis("share with at least as many") | {"type": "log", "dtick": 1},
            )
        )
        if pd.notna(fit["slope"]):
            ends = growth["links"].iloc[[0, -1]]
            label = f"slope {fit['slope']:.2g}, correlation {fit['correlation']:.2f}"
            sizes = 4 + 10 * (growth["user_weeks"] / growth["user_weeks"].max()) ** 0.3
            marker = {"size": list(sizes), "color": colour(index), "opacity": 0.7}
            points = growth["links"], growth["new_per_week"]
            traces = [
                line(
                    "observed; larger with more weeks",
                    index,
                    *points,
                    mode="markers",
                    marker=marker,
                ),
                line(label, None, ends, fit["intercept"] + fit["slope"] * ends, mode="lines"),
            ]
            growths.append(
                figure(
                    "Links gained, by links held",
                    traces,
                    xaxis={"title": direction},
                    yaxis={"title": "new links a week", "rangemode": "tozero"},
                )
            )
    return spreads + growths


def responsiveness(findings: Findings) -> list[go.Figure]:
    traces = _group_lines(findings.table, "days", "share_within")
    return [
        figure(
            "Time until the next response",
            traces,
            xaxis={"title": "days"},
            yaxis=percent_axis("responses within that time"),
        )
    ]


def trends(findings: Findings) -> list[go.Figure]:
    figures, curves = [], findings.tables["centroids"]
    reach = 1.1 * curves[["lower_quartile", "upper_quartile", "centroid"]].abs().to_numpy().max()
    for index, cluster in enumerate(findings.table.to_dict("records")):
        rows = curves[curves["cluster"] == cluster["cluster"]]
        band = go.Scatter(
            name="middle half",
            x=[*rows["since"], *rows["since"][::-1]],
            y=[*rows["upper_quartile"], *rows["lower_quartile"][::-1]],
            fill="toself",
            fillcolor=faded(index, 0.18),
            mode="none",
            hoverinfo="skip",
        )
        figures.append(
            figure(
                f"Group {cluster['cluster']}: {cluster['trend']} ({cluster['users']:,})",
                [band, line("typical", index, rows["since"], rows["centroid"])],
                height=260,
                yaxis={
                    "title": "lurking (z-score)",
                    "range": [-reach, reach],
                    "zeroline": True,
                    "zerolinecolor": GREY,
                },
            )
        )
    return figures
