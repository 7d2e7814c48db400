"""Follow-link seeking: a target's patterns, whom they will follow, and how to win their follow."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from delurk.api.neighbourhood import Neighbourhood
from delurk.api.seeking_base import HORIZON, SeekingBase, chosen_horizon, find_users, graph_notes
from delurk.model.errors import InputError
from delurk.model.instances import Instances
from delurk.model.lookup import find_user
from delurk.model.results import check_top, first_rows, noted
from delurk.model.times import Moment

MAX_STEPS = 4
MAX_STRATEGIES = 1_000


class Seeking(SeekingBase):
    def patterns(
        self,
        target: str,
        *,
        instances: bool = False,
        graph: str | None = None,
        until: Moment | None = None,
        top: int | None = None,
    ) -> pd.DataFrame:
        """How often the target followed by each pattern and intermediate, or each instance."""
        from delurk.analytics.seeking import tables
        from delurk.analytics.seeking.advice import coverage_notes
        from delurk.analytics.seeking.habits import Habits
        from delurk.analytics.seeking.patterns import count_instances, instances_of

        check_top(top)
        _, network, end = self._network(graph, until)
        user = find_user(network.users, target)
        found: Instances | None = None
        if self._is_stored and network.is_quicker_to_query(user):
            from delurk.graphdb.patterns import read_instances

            found = read_instances(self.store, network.users, user, end)
        if instances:
            found = instances_of(network.graph, user) if found is None else found
            table, via = tables.instance_table(network.users, found), found.via
        else:
            counts = (
                Habits(network.graph, user).counts() if found is None else count_instances(found)
            )
            table, via = tables.pattern_table(network, user, counts), counts.via
        notes = [*graph_notes(network), *coverage_notes(network, user, via)]
        return noted(first_rows(table, top), *notes)

    def neighbourhood(
        self, user: str, *, hops: int = 2, graph: str | None = None, until: Moment | None = None
    ) -> Neighbourhood:
        """Everyone within one or two links of the user, either way, and the follows among them."""
        from delurk.analytics.seeking import tables

        if hops not in (1, 2):
            raise InputError(f"hops is {hops}. It must be 1 or 2.")
        _, network, _ = self._network(graph, until)
        code = find_user(network.users, user)
        links = tables.neighbourhood_links(network.graph, code, hops)
        users, follows = tables.neighbourhood_tables(network.users, code, links)
        noted(follows, *graph_notes(network))
        return Neighbourhood(network.users.id[code].as_py(), users, follows)

    def candidates(
        self,
        *targets: str | Iterable[str],
        model: str = "learned",
        horizon: str = HORIZON,
        graph: str | None = None,
        until: Moment | None = None,
        top: int | None = None,
    ) -> pd.DataFrame:
        """Whom each target will follow next, of all those within two links. `top` is per target."""
        from delurk.analytics.seeking.candidates import candidate_table

        check_top(top)
        period = chosen_horizon(model, horizon)
        _, network, _ = self._network(graph, until)
        codes = find_users(network.users, targets)
        if not codes:
            raise InputError("No target is named. Give one or more users.")
        learned, notes = self._model(network, period, np.array(codes))
        table = candidate_table(network, learned, codes, top)
        table.attrs["model"] = "learned" if learned else "paper"
        if table.empty:
            notes.append("No pattern links anyone new to them, so there are no candidates.")
        return noted(table, *graph_notes(network), *notes)

    def seek(
        self,
        target: str,
        source: str | None = None,
        *,
        patterns: str | Iterable[str] | None = None,
        steps: int = 2,
        model: str = "learned",
        horizon: str = HORIZON,
        graph: str | None = None,
        until: Moment | None = None,
        top: int | None = 10,
    ) -> pd.DataFrame:
        """The best ways for `source`, or a brand-new user, to win the target's follow.

        Row 0 is doing nothing. `steps` says each strategy in words, and `plan` holds it as a list
        of records. `attrs` has the `model` that was used, and the ids of `target` and `source`.
        """
        from delurk.analytics.seeking.advice import dormancy_notes, strategy_table
        from delurk.analytics.seeking.patterns import choose_patterns
        from delurk.analytics.seeking.strategies import NOBODY

        check_top(top)
        if not 1 <= steps <= MAX_STEPS:
            raise InputError(f"--steps is {steps}. It must be from 1 to {MAX_STEPS}.")
        chosen, period = choose_patterns(patterns), chosen_horizon(model, horizon)
        history, network, end = self._network(graph, until)
        user = find_user(network.users, target)
        seeker = NOBODY if source is None else find_user(network.users, source)
        if user == seeker:
            raise InputError("The source and the target are the same user. Name two users.")

        is_won = seeker != NOBODY and network.graph.follows(user, seeker)
        learned, notes = (None, []) if is_won else self._model(network, period, np.array([user]))
        most = min(top or MAX_STRATEGIES, MAX_STRATEGIES)
        table = strategy_table(network, learned, user, seeker, chosen, steps, most)
        if learned and any(len(plan) > 1 for plan in table["plan"]):
            notes.append("In a strategy of several steps, each step has that long.")
        if source is None:
            notes.append("This is for a brand-new account; --source names an existing one.")
        dormant = dormancy_notes(history, network, user, end)
        table.attrs = {
            "notes": [*graph_notes(network), *notes, *dormant, *table.attrs["notes"]],
            "model": "learned" if learned else "paper",
            "target": network.users.id[user].as_py(),
            "source": None if source is None else network.users.id[seeker].as_py(),
        }
        return table
