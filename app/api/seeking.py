"""Follow-link seeking: a target's patterns, whom they will follow, and how to win their follow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from delurk.api.base import Base
from delurk.api.neighbourhood import Neighbourhood
from delurk.model.errors import InputError
from delurk.model.lookup import find_user
from delurk.model.results import check_top, first_rows, noted
from delurk.model.times import FOREVER, Moment
from delurk.model.windows import choose_period

if TYPE_CHECKING:
    from delurk.analytics.seeking.network import Network


class Seeking(Base):
    def patterns(
        self,
        target: str,
        *,
        instances: bool = False,
        graph: str | None = None,
        until: Moment | None = None,
        top: int | None = None,
    ) -> pd.DataFrame:
        from delurk.analytics.seeking import patterns, tables

        network = self._network(graph, until)
        user = find_user(network.users, target)
        found = patterns.instances_of(network.graph, user)
        if instances:
            return first_rows(tables.instance_table(network.users, found), top)
        return first_rows(tables.pattern_table(network, user, patterns.count_instances(found)), top)

    def neighbourhood(
        self, user: str, *, hops: int = 2, graph: str | None = None, until: Moment | None = None
    ) -> Neighbourhood:
        from delurk.analytics.seeking import tables

        network = self._network(graph, until)
        code = find_user(network.users, user)
        links = tables.neighbourhood_links(network.graph, code, hops)
        return Neighbourhood(
            network.users.id[code].as_py(), *tables.neighbourhood_tables(network.users, code, links)
        )

    def candidates(
        self,
        *targets: str,
        model: str | None = None,
        graph: str | None = None,
        until: Moment | None = None,
        top: int | None = None,
    ) -> pd.DataFrame:
        from delurk.analytics.seeking.candidates import candidate_table

        check_top(top)
        network = self._network(graph, until)
        return candidate_table(network, [find_user(network.users, t) for t in targets], None, top)

    def seek(
        self,
        target: str,
        source: str | None = None,
        *,
        patterns: str | Iterable[str] | None = None,
        steps: int = 2,
        model: str | None = None,
        graph: str | None = None,
        until: Moment | None = None,
        top: int | None = 10,
    ) -> pd.DataFrame:
        from delurk.analytics.seeking.habits import Habits
        from delurk.analytics.seeking.patterns import choose_patterns
        from delurk.analytics.seeking.search import best_strategies
        from delurk.analytics.seeking.strategies import NOBODY, Prospect
        from delurk.analytics.seeking.wording import Narrator

        network = self._network(graph, until)
        user = find_user(network.users, target)
        seeker = NOBODY if source is None else find_user(network.users, source)
        if user == seeker:
            raise InputError("The source and the target are the same user. Name two users.")
        chosen = choose_patterns(patterns)
        goal = Prospect(Habits(network.graph, user, chosen), seeker)
        advice, prospects = best_strategies(network.graph, goal, seeker, chosen, steps, top or 10)
        table = Narrator(network, prospects, False).table(user, advice)
        table.attrs.update(
            model="paper",
            target=network.users.id[user].as_py(),
            source=None if seeker == NOBODY else network.users.id[seeker].as_py(),
        )
        return noted(table, *advice.notes)

    def _network(self, graph: str | None, until: Moment | None) -> Network:
        from delurk.analytics.seeking.network import network_of

        history = self.history()
        end = FOREVER if until is None else choose_period(history.span(), until=until).until
        return network_of(history, graph, end)
