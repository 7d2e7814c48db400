"""`Community`: one method for each command."""

import os

from delurk.api.crawling import Crawling
from delurk.api.database import Database
from delurk.api.engaging import Engaging
from delurk.api.evaluating import Evaluating
from delurk.api.jobs import Jobs
from delurk.api.loading import Loading
from delurk.api.membership import Membership
from delurk.api.querying import Querying
from delurk.api.ranking import Ranking
from delurk.api.seeking import Seeking
from delurk.api.seeking_evaluation import SeekingEvaluation
from delurk.api.studies import Studies


class Community(
    Jobs,
    Studies,
    Crawling,
    Seeking,
    SeekingEvaluation,
    Engaging,
    Ranking,
    Membership,
    Evaluating,
    Loading,
    Querying,
    Database,
):
    """A community's store, and everything that can be asked of it."""


def open(workspace: str | os.PathLike[str] | None = None, *, uri: str | None = None) -> Community:
    """Opens a workspace, or with `uri` your own server. Use it in a `with` block."""
    return Community(workspace, uri)
