"""What a ranking method is given: the events, the choice of graph, and its parameters."""

import math
from dataclasses import dataclass, fields
from typing import Any

from delurk.model.errors import InputError
from delurk.model.history import History

GRAPHS = ("interactions", "follows")
MONTH = "28d"  # the paper's snapshot length


@dataclass(frozen=True)
class Settings:
    damping: float = 0.85
    freshness_weight: float = 0.5  # ω_f of Eq. 9 and 10
    activity_weight: float = 0.5  # ω_a
    half_life: float | None = None  # in days; None is the method's own
    origin: int | None = None  # where `te` starts to accumulate; None is the first window's start
    every: str | None = None  # the length of `te`'s sub-windows

    def __post_init__(self) -> None:
        if not 0 <= self.damping < 1:
            raise InputError(f"--damping is {self.damping}. It must be at least 0 and below 1.")
        weights = (self.freshness_weight, self.activity_weight)
        if not (all(0 <= weight < math.inf for weight in weights) and any(weights)):
            raise InputError(
                f"--freshness-weight is {weights[0]} and --activity-weight is {weights[1]}. "
                "Neither may be negative, and one must be above 0."
            )
        if self.half_life is not None and not self.half_life >= 1:
            raise InputError(f"--half-life is {self.half_life}. It must be 1 day or more.")

    @classmethod
    def of(cls, *given: float | None) -> "Settings":
        """From the first fields' values in order, where None stands for the default."""
        pairs = zip(fields(cls), given, strict=False)
        chosen: dict[str, Any] = {f.name: float(value) for f, value in pairs if value is not None}
        return cls(**chosen)


@dataclass(frozen=True)
class Inputs:
    history: History
    graph: str  # one of GRAPHS
    settings: Settings
