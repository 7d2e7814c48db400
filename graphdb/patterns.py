"""One target's pattern instances, read with Cypher as columns."""

import numpy as np
import pandas as pd
import pyarrow as pa

from delurk.graphdb.connection import Connection, Rows
from delurk.graphdb.store import Store
from delurk.model.arrays import Ints, pair_keys, positions
from delurk.model.batch import TEXT
from delurk.model.history import Users
from delurk.model.instances import PATTERNS, Instances
from delurk.model.times import FOREVER, NO_TIME, to_datetime


def read_instances(store: Store, users: Users, target: int, until: int = FOREVER) -> Instances:
    parameters = {
        "user": users.id[target].as_py(),
        "until": None if until == FOREVER else to_datetime(until),
    }

    def read(connection: Connection) -> list[Rows]:
        names = ["followees", *(f"pattern_{name.replace('-', '_')}" for name in PATTERNS)]
        return [connection.read(name, **parameters) for name in names]

    [followees], *by_pattern = store.reading(read)
    rows = [row for found in by_pattern for row in found]
    sizes = np.array([len(row["users"]) for row in rows], dtype=np.intp)
    pattern = np.repeat(np.arange(len(PATTERNS), dtype=np.int32), [len(p) for p in by_pattern])
    via, user, followee = _codes(
        users,
        pa.array([row["intermediate"] for row in rows], TEXT),
        _joined(rows, "users", TEXT),
        pa.array(followees["users"], TEXT),
    )
    places = positions(user, followee)
    found = Instances(
        pattern=np.repeat(pattern, sizes),
        via=np.repeat(via, sizes),
        user=user,
        opened=_joined(rows, "opened", pa.int64()).to_numpy(),
        followed=places >= 0,
        followed_at=np.array([*followees["at"], NO_TIME])[places],
    )
    return _distinct(found[(found.via >= 0) & (found.user >= 0)])


def _joined(rows: Rows, column: str, kind: pa.DataType) -> pa.Array:
    return pa.array([row[column] for row in rows], pa.list_(kind)).flatten()


def _codes(users: Users, *ids: pa.Array) -> list[Ints]:
    """One look-up for all, since its cost is in hashing every user's id."""
    codes = positions(pa.concat_arrays(ids), users.id)
    return np.split(codes, np.cumsum([len(part) for part in ids[:-1]]))


def _distinct(found: Instances) -> Instances:
    """A follow that was created twice, outside delurk, counts once and from its first time."""
    found = found[np.argsort(found.opened, kind="stable")]
    keys = pd.DataFrame({"pattern": found.pattern, "pair": pair_keys(found.via, found.user)})
    return found[~keys.duplicated().to_numpy()]
