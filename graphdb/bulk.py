"""A first, large load through Neo4j's bulk importer. It builds the store aside, then swaps."""

import time
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from delurk.graphdb.import_files import ImportFiles
from delurk.graphdb.schema import FORMAT
from delurk.graphdb.server.launch import run_admin_tool
from delurk.graphdb.server.layout import Layout
from delurk.graphdb.server.settings import write_settings
from delurk.model import progress
from delurk.model.arrays import Ints
from delurk.model.batch import TIME
from delurk.model.history import History

_IMPORT = ("database", "import", "full", "neo4j", "--bad-tolerance=0", "--max-off-heap-memory=2g")


def import_load(layout: Layout, history: History, record: Mapping[str, Any]) -> Ints:
    """Makes `history` the store's only load. The server must be stopped. Gives the users' nodes."""
    with layout.staging() as folder:
        write_settings(folder)
        files = ImportFiles(folder, load=1)
        with progress.task("Preparing the import"):
            files.add_users(history.users)
            files.add_edges("FOLLOWS", history.follows)
            files.add_edges("INTERACTED", history.interactions)
            files.add_owned("Post", "POSTED", history.posts)
            files.add_owned("Removal", "REMOVED", history.removals)
            now = pa.scalar(int(time.time() * 1000), TIME)
            files.add_node("Load", {"number": 1, "at": now, **record})
            store = {"name": "delurk", "format": FORMAT, "id": str(uuid.uuid4()), "version": 0}
            files.add_node("DelurkStore", store)
        with progress.task("Importing into Neo4j"):
            run_admin_tool(layout, folder, *_IMPORT, *files.options(), tuning=["-Xmx2g"])
        layout.replace_data(folder / "data")
    return np.arange(len(history.users))
