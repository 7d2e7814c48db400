"""Q7, and the evaluation of seeking, as findings."""

import pandas as pd

from delurk.analytics.lurking.evaluation import CHANCE, summarise
from delurk.analytics.studies.findings import Findings
from delurk.model.errors import MissingDataError
from delurk.model.results import notes_of


def ranking_findings(by_window: pd.DataFrame) -> Findings:
    """From the result of `evaluate ranking --by-window`."""
    summary = summarise(by_window)
    tested = summary.dropna(subset="precision").set_index("method")
    if tested.empty:
        raise MissingDataError("No window with events has a next one. Load a longer history.")
    precision, methods = tested["precision"], tested.drop(CHANCE)
    best = methods.index[0]
    sentence = (
        f"Of the top 5% by the default ranking, `recent`, {precision['recent']:.0%} still lurked "
        f"in the next window, against {precision[CHANCE]:.0%} of all who took part."
    )
    if best != "recent":
        clear = methods["low"].iloc[0] > tested["high"]["recent"]
        sentence += (
            f" `{best}` did best here, with {precision[best]:.0%}"
            f"{'' if clear else '; the two intervals overlap'}."
        )
    else:
        sentence += " No other method did better."
    return Findings(sentence, {"summary": summary, "windows": by_window}, notes_of(by_window))


def seeking_findings() -> Findings:
    raise NotImplementedError
