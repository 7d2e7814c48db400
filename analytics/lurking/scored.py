"""What a method returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from delurk.model.arrays import Floats, Ints

Parts: TypeAlias = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Scored:
    users: Ints  # the codes of those on the window's edges, ascending
    scores: Floats
    parts: Callable[[], Parts] = dict  # what the scores are made of; only `explain` asks
    steps: int = 0  # of the solver; 0 for a closed formula
    residual: float = 0.0  # L1, at the last step
    merit: Floats | None = None  # what to order by, where scores underflow


NOBODY = Scored(np.empty(0, dtype=np.int64), np.empty(0))


def denoised(values: Floats) -> Floats:
    """Rounds to about 12 digits, so that the order of a sum can't part users who tie."""
    return ((values.view(np.int64) + 0x800) & ~0xFFF).view(np.float64)
