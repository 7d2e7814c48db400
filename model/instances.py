"""One target's pattern instances as columns, whether Cypher or the snapshot gave them."""

from dataclasses import dataclass
from typing import ClassVar

from delurk.model.arrays import Bools, Ints
from delurk.model.columns import CODE, FLAG, WHEN, Columns, ColumnType

PATTERNS = ("reciprocity", "transitivity", "common-followee", "common-follower", "cycle")


@dataclass(frozen=True, eq=False)
class Instances(Columns):
    """One row for each way in which a pattern's precondition links a user to the target."""

    pattern: Ints  # a position in PATTERNS
    via: Ints  # the intermediate; in reciprocity, the target
    user: Ints
    opened: Ints  # the time of the later precondition link
    followed: Bools  # the target follows the user
    followed_at: Ints

    TYPES: ClassVar[dict[str, ColumnType]] = {
        "pattern": CODE,
        "via": CODE,
        "user": CODE,
        "opened": WHEN,
        "followed": FLAG,
        "followed_at": WHEN,
    }
