"""One window's ranking."""

from dataclasses import dataclass, replace

import numpy as np

from delurk.analytics.lurking.scored import Scored
from delurk.model.arrays import Bools, Floats, Ints, pair_keys, run_starts
from delurk.model.windows import Window


@dataclass(frozen=True, eq=False)
class Ranked:
    """The users on a window's edges, the top lurker first. Ties stand in the order of their ids."""

    window: Window
    users: Ints  # codes
    scores: Floats
    merit: Floats  # what the order goes by: the score, or what still parts scores that underflow
    steps: int = 0  # of the solver; 0 for a closed formula
    residual: float = 0.0  # L1, at the last step

    def __len__(self) -> int:
        return len(self.users)

    def top(self, share: float) -> Ints:
        """The first `share` of the users: at least one, if there is any."""
        return self.users[: max(1, int(share * len(self)))]

    def without(self, hidden: Bools) -> "Ranked":
        """Leaves out the users whose code is marked. The others keep their scores."""
        if not hidden.any():
            return self
        kept = ~hidden[self.users]
        return replace(
            self, users=self.users[kept], scores=self.scores[kept], merit=self.merit[kept]
        )


def in_rank_order(window: Window, scored: Scored) -> Ranked:
    order = descending(scored.scores if scored.merit is None else scored.merit)
    scores = scored.scores[order]
    merit = scores if scored.merit is None else scored.merit[order]
    return Ranked(window, scored.users[order], scores, merit, scored.steps, scored.residual)


def descending(values: Floats) -> Ints:
    """A stable order, highest first. Two vectorised sorts beat NumPy's stable one."""
    order = np.argsort(-values)
    return np.sort(pair_keys(np.cumsum(run_starts(values[order])), order)) & 0xFFFFFFFF
