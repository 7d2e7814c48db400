"""Jobs: `run`, `schedule` and `runs`."""

import pandas as pd

from delurk.api.base import Base
from delurk.jobs.records import run_frame, with_messages
from delurk.model.results import first_rows, noted


class Jobs(Base):
    def runs(self, job: str | None = None, *, top: int | None = None) -> pd.DataFrame:
        """The recorded runs of every job, or of one, the newest first."""
        rows = [row for row in self.store.read("runs/list") if job in (None, row["job"])]
        frame = first_rows(run_frame(with_messages(rows, self.store.cache)), top)
        return frame if rows else noted(frame, "No run is recorded. See `delurk run --help`.")
