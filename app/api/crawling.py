"""`crawl`, and `seek` on a neighbourhood that is crawled for the purpose."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import pandas as pd

from delurk.api.seeking import Seeking
from delurk.api.storing import Storing
from delurk.loaders.crawl.options import Options
from delurk.model.errors import InputError
from delurk.model.history import History
from delurk.model.merge import merge
from delurk.model.results import noted, notes_of
from delurk.model.workspace import create_workspace

if TYPE_CHECKING:
    from delurk.loaders.crawl.network import Network

_DEEPER = 3  # the intermediates around whom `seek` crawls on
_DEEPER_NEIGHBOURS = 25


class Crawling(Seeking, Storing):
    def crawl(self, service: str, subject: str, **options: Any) -> pd.DataFrame:
        """Adds an account's neighbourhood, or a forum, as one load. Gives its row of `status`.

            crawl("bluesky", "ada.bsky.social", posts=True)
            crawl("discourse", "https://forum.example.org", token_env="FORUM_KEY")

        For `options`, see `delurk.loaders.crawl.options.Options`.
        """
        from delurk.loaders.crawl.discourse import Forum
        from delurk.loaders.crawl.services import NEIGHBOURHOODS

        chosen = Options.given(options)
        with self._connected(service, subject, chosen) as network:
            if service in NEIGHBOURHOODS:
                walk = NEIGHBOURHOODS[service](network, chosen)
                walk.around(walk.find(subject), chosen.neighbours)
                batch = walk.batch(f"{service} {subject}", self._stored())
            else:
                batch = Forum(network, chosen, subject).batch()
            return noted(self.add([batch]), *network.journal.notes())

    def seek(
        self,
        target: str,
        source: str | None = None,
        *,
        live: str | None = None,
        crawl: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """The best ways to win a follow; for `options`, see `Seeking.seek`.

        With `live="bluesky"` or `"mastodon"`, the two are handles, and are crawled first.
        `crawl` holds that crawl's options.
        """
        if live is None:
            if crawl:
                raise InputError("A crawl's options go with --live. Add it, or leave them out.")
            return super().seek(target, source, **options)
        from delurk.loaders.crawl.services import NEIGHBOURHOODS

        if live not in NEIGHBOURHOODS:
            raise InputError(f"--live is {live!r}. Use {' or '.join(NEIGHBOURHOODS)}.")
        chosen, label = Options.given(crawl or {}), f"{live} {target}"
        with self._connected(live, target, chosen) as network:
            walk = NEIGHBOURHOODS[live](network, chosen)
            target, source = walk.find(target), source and walk.find(source)
            if target == source:
                raise InputError("The source and the target are the same user. Name two users.")
            walk.around(target, chosen.neighbours)
            if source:
                walk.around(source, 0)
            stored = self._stored()
            so_far = merge(stored, [walk.batch(label, stored)]).history
            for user in _best_intermediates(so_far, target, source, options):
                walk.around(user, min(chosen.neighbours, _DEEPER_NEIGHBOURS))
            loaded = self.add([walk.batch(label, self._stored())])
        answer = super().seek(target, source, **options)
        answer.attrs["notes"] = [*notes_of(loaded), *network.journal.notes(), *notes_of(answer)]
        return answer

    def _stored(self) -> History:
        return self.store.history() if self.store.exists() else History()

    @contextmanager
    def _connected(self, service: str, subject: str, options: Options) -> Iterator[Network]:
        """The answers are kept until the block ends well, so that the same crawl can resume."""
        from delurk.loaders.crawl.journal import Journal
        from delurk.loaders.crawl.services import connect

        def prepare() -> None:
            if self.store.link.outside is None:
                create_workspace(self.store.link.home)

        asked = (service, subject, options.server, options.token_env, options.api_username)
        name = hashlib.sha256(repr(asked).encode()).hexdigest()[:16]
        with closing(Journal(self.store.cache / "crawls" / f"{name}.sqlite", prepare)) as journal:
            with closing(connect(service, subject, options, journal)) as network:
                yield network
            journal.discard()


def _best_intermediates(
    history: History, target: str, source: str | None, options: dict[str, Any]
) -> list[str]:
    from delurk.api.unstored import Unstored

    if not len(history.follows):
        return []
    plans = Unstored(history).seek(target, source, **options)["plan"]
    named = (step[role] for plan in plans[1:] for step in plan for role in ("win", "intermediate"))
    return [user for user in dict.fromkeys(named) if user not in (None, target, source)][:_DEEPER]
