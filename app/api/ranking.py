"""Ranking."""

from typing import Any

import numpy as np
import pandas as pd

from delurk.api.base import Base
from delurk.model.results import noted


class Ranking(Base):
    def rank(
        self, method: str = "recent", *, top: int | None = None, **options: Any
    ) -> pd.DataFrame:
        from delurk.analytics.lurking.plan import plan_ranking

        history = self.history()
        plan = plan_ranking(history, method, **options)
        frames = [
            pd.DataFrame(
                {
                    "rank": np.arange(len(ranked))[:top] + 1,
                    "user": history.users.id.take(ranked.users[:top]).to_pandas(),
                    "score": ranked.scores[:top],
                }
            )
            for ranked in plan.rank(history)
        ]
        return noted(pd.concat(frames, ignore_index=True), *plan.notes)
