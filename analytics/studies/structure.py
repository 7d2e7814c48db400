"""The paper's Table 1: the size and shape of each graph, whole and window by window."""

import numpy as np

from delurk.analytics.lurking.graphs import window_graph
from delurk.analytics.studies import measures
from delurk.analytics.studies.findings import Findings, by_window
from delurk.analytics.studies.setting import Setting
from delurk.model.errors import MissingDataError
from delurk.model.history import History
from delurk.model.parallel import spread
from delurk.model.windows import Window

_LINKS = {"interactions": "links (one member responding to another)", "follows": "follows"}


def structure(setting: Setting) -> Findings:
    graphs = {name: getattr(setting.history, name) for name in (setting.graph, *_LINKS)}
    cases = [(name, "whole", setting.period) for name, events in graphs.items() if len(events)]
    if setting.every:
        timed = [name for name, events in graphs.items() if events.span()]
        cases += [(name, "window", window) for name in timed for window in setting.plan.windows]
    measured = spread("Measuring the graph", _measure, setting.history, cases)
    table = by_window([(case[2], row) for case, row in zip(cases, measured, strict=True)])
    wholes = table[(table["scope"] == "whole") & (table["links"] > 0)]
    if wholes.empty:
        raise MissingDataError(f"There are no links in {setting.period}. Choose another period.")
    whole = wholes.iloc[0]
    sentence = (
        f"{whole['users']:,} members are joined by {whole['links']:,} {_LINKS[whole['graph']]}, "
        f"{whole['mean_degree']:.1f} for each member. Two members who are connected at all are "
        f"{whole['path_length']:.1f} steps apart on average."
    )
    sampled = (
        f"Path length is sampled from up to {measures.SOURCES} members, and clustering from "
        f"{measures.WEDGES:,} pairs of neighbours. Both, and assortativity, ignore direction."
    )
    return Findings(sentence, {"structure": table}, [sampled])


def _measure(history: History, case: tuple[str, str, Window]) -> dict[str, object]:
    name, scope, window = case
    # An empty follow graph is reported as such, not with interactions standing in.
    edges = window_graph(History(history.users, **{name: getattr(history, name)}), window, name)
    users, links = len(edges), len(edges.reader)
    row: dict[str, object] = {"graph": name, "scope": scope, "users": users, "links": links}
    if not links:
        return row
    graph = measures.undirected(edges.reader, edges.author, users)
    random = np.random.default_rng(0)
    return row | {
        "mean_degree": links / users,
        "path_length": measures.path_length(graph, random),
        "clustering": measures.clustering(graph, random),
        "assortativity": measures.assortativity(graph),
    }
