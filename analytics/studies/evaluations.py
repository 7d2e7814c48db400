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
    if round(precision[best], 2) > round(precision["recent"], 2):  # as the sentence shows them
        clear = methods["low"].iloc[0] > tested["high"]["recent"]
        sentence += (
            f" `{best}` did best here, with {precision[best]:.0%}"
            f"{'' if clear else '; the two intervals overlap'}."
        )
    else:
        sentence += " No other method did better."
    return Findings(sentence, {"summary": summary, "windows": by_window}, notes_of(by_window))


def seeking_findings(precision: pd.DataFrame) -> Findings:
    """From the result of `evaluate seeking`."""
    first = precision[
        (precision["protocol"] == precision["protocol"].iloc[0]) & (precision["k"] == 10)
    ]
    at_ten = first.set_index("method")["precision"]
    model = at_ten.index[0]
    others = "".join(f"{at_ten[name]:.1%} for `{name}` and " for name in ["paper"] if name != model)
    sentence = (
        f"Of each member's ten likeliest next follows by the `{model}` model, "
        f"{at_ten[model]:.1%} came about, against {others}{at_ten['RANDOM']:.1%} for a random "
        "pick among those nearby."
    )
    tables = {"precision": precision}
    if records := precision.attrs.get("calibration"):
        tables["calibration"] = table = pd.DataFrame(records)
        total = table.query("model == 'learned' and group == 'all'").iloc[0]
        sentence += (
            f" Its chances added up to {total['predicted']:,.0f} follows over three periods, and "
            f"there were {total['real']:,}."
        )
    return Findings(sentence, tables, notes_of(precision))
