"""A ranking as the store keeps it."""

from dataclasses import dataclass

import pyarrow as pa

from delurk.model.arrays import Floats
from delurk.model.windows import Window


@dataclass(frozen=True)
class SavedRanking:
    """One window's ranking. It replaces an earlier one with the same method, graph, settings
    and window, and a partial one with the same start."""

    method: str
    graph: str
    settings: str  # every other option that affects the scores, as canonical JSON
    window: Window
    users: pa.Array  # ids, the top lurker first
    scores: Floats
    digest: str = ""  # of the events that it was computed from
