"""Find a community's lurkers, and the best way to win a follow.

delurk.rank(frame, method="lr")
with delurk.open("my-workspace") as community:
    community.load("follows", "follows.csv")
    community.seek("ada", source="bo")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from delurk.model.errors import DelurkError, InputError, MissingDataError, TransientError

if TYPE_CHECKING:
    from delurk.api.cluster import cluster
    from delurk.api.community import Community, open
    from delurk.api.demo import demo
    from delurk.api.unstored import rank, read

__all__ = [
    "Community",
    "DelurkError",
    "InputError",
    "MissingDataError",
    "TransientError",
    "cluster",
    "demo",
    "open",
    "rank",
    "read",
]

# Imported on first use, so that `delurk --help` does not wait for pandas.
_HOMES = {
    "cluster": "cluster",
    "Community": "community",
    "demo": "demo",
    "open": "community",
    "rank": "unstored",
    "read": "unstored",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'delurk' has no attribute {name!r}")
    return getattr(import_module(f"delurk.api.{_HOMES[name]}"), name)
