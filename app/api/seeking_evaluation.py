"""`evaluate seeking`: the models against the baselines, on follows that are held back."""

import numpy as np
import pandas as pd

from delurk.api.seeking_base import HORIZON, SeekingBase, chosen_horizon, graph_notes
from delurk.model.errors import InputError, MissingDataError
from delurk.model.results import noted
from delurk.model.times import Moment


class SeekingEvaluation(SeekingBase):
    def evaluate_seeking(
        self,
        *,
        protocol: str | None = None,
        model: str = "learned",
        targets: int = 1_500,
        calibration: bool = True,
        horizon: str = HORIZON,
        seed: int = 0,
        graph: str | None = None,
        until: Moment | None = None,
    ) -> pd.DataFrame:
        """Precision at k = 1 to 100, by protocol (cut, paper; both by default) and method.

        `model="paper"` leaves `learned` out, and with it all fitting. Otherwise, and unless it is
        switched off, `attrs["calibration"]` holds the calibration table as a list of records.
        """
        from delurk.analytics.seeking.evaluation import METHODS, RESCORED, precision_table
        from delurk.analytics.seeking.learned import learn
        from delurk.analytics.seeking.protocols import FEWEST_LINKS, PROTOCOLS
        from delurk.analytics.seeking.reliability import calibration_table

        if protocol not in (None, *PROTOCOLS):
            raise InputError(f"There is no protocol {protocol!r}. Choose {' or '.join(PROTOCOLS)}.")
        if targets < 1 or seed < 0:
            raise InputError("--targets must be 1 or more, and --seed 0 or more.")
        period = chosen_horizon(model, horizon)
        _, network, _ = self._network(graph, until)
        if network.spells.span() is None:
            raise MissingDataError(
                "Evaluation needs times, and the data has none. Load timed follows."
            )

        tables, notes = [], graph_notes(network)
        for name in [protocol] if protocol else PROTOCOLS:
            trial = PROTOCOLS[name](network, targets, np.random.default_rng(seed))
            if not len(trial.targets):
                notes.append(f"No user can be a target by the {name} protocol.")
                continue
            notes.append(trial.note)
            learned = None if period is None else learn(trial.known, period, self.cache)
            if isinstance(learned, str):
                notes.append(f"{name}: the learned model is left out: {learned}.")
                learned = None
            table = precision_table(trial, learned, METHODS if learned else METHODS[1:])
            table.insert(0, "protocol", name)
            tables.append(table)
            del trial, learned
        if not tables:
            raise MissingDataError(
                f"Nobody has {FEWEST_LINKS} or more links and a later follow to hold back. "
                "Load more follows, with their times."
            )
        result = pd.concat(tables, ignore_index=True)
        if (result["method"] == "learned").any():
            notes.append(f"learned orders each target's nearest {RESCORED:,} candidates.")
        if calibration and period is not None:
            try:
                table = calibration_table(
                    network, period, targets, np.random.default_rng(seed), self.cache
                )
                result.attrs["calibration"] = table.to_dict("records")
            except MissingDataError as reason:
                notes.append(f"There is no calibration table: {reason}.")
        return noted(result, *notes)
