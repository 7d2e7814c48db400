"""The private server: `db start`, `stop`, `status`, `backup` and `restore`."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from delurk.api.base import Base
from delurk.model.errors import InputError
from delurk.model.results import noted

_STOP_PATIENCE = 5  # seconds


class Database(Base):
    def db_start(self) -> pd.DataFrame:
        """Starts the private server, which then runs until `db_stop`."""
        self.store.link.require_private("start").attach(pin=True)
        return self.db_status()

    def db_stop(self) -> pd.DataFrame:
        """Stops the private server. The next command that needs it starts it again."""
        link = self.store.link
        server = link.require_private("stop")
        link.require_workspace()
        with link.lock, server.alone(_STOP_PATIENCE):
            link.close()
            server.stop()
        return self.db_status()

    def db_status(self) -> pd.DataFrame:
        """Whether the server runs, and how to connect to it. It starts nothing."""
        from delurk.graphdb.link import private_address

        link = self.store.link
        if link.private is None:
            address = link.connection().address
            row = {"state": "running", "uri": address.uri, "username": address.username}
            return noted(pd.DataFrame([row]), "This is your own server; delurk does not manage it.")
        link.require_workspace()
        layout, running = link.private.layout, link.private.running()
        if running is None:
            frame = pd.DataFrame([{"state": "stopped", "workspace": str(layout.home.parent)}])
            return noted(frame, "It starts when a command needs it, or with `delurk db start`.")
        address = private_address(link.private, running)
        row = {
            "state": "running",
            "workspace": str(layout.home.parent),
            "stops": "on `delurk db stop`" if running.pinned else "when it has been idle",
            "pid": str(running.pid),
            "uri": address.uri,
            "username": address.username,
            "password_file": str(layout.password_file),
            "cypher_shell": _cypher_shell(address.uri, address.username, layout.password_file),
            "browser": f"connect Neo4j Browser or Desktop to {address.uri} with that password",
        }
        return pd.DataFrame([row])

    def db_backup(self, file: str | os.PathLike[str]) -> Path:
        """Writes everything in the workspace to one file. The server stops meanwhile."""
        from delurk.graphdb.backup import back_up

        archive = Path(file)
        if archive.is_dir() or not archive.parent.is_dir():
            raise InputError(f"Can't write {archive}. Name a file in a folder that exists.")
        back_up(self.store, archive)
        return archive

    def db_restore(
        self, file: str | os.PathLike[str], confirm: Callable[[str], None] | None = None
    ) -> None:
        """Replaces the workspace's store with a backup, once that has been checked."""
        from delurk.graphdb.backup import check_archive, restore

        server = self.store.link.require_private("restore")
        check_archive(Path(file))
        if confirm:
            confirm(f"Replace all that is stored in {server.layout.home.parent} with {file}?")
        restore(self.store, Path(file))


def _cypher_shell(uri: str, username: str, password_file: Path) -> str:
    """The password goes by the environment, so it shows in no process list."""
    command = f"cypher-shell -a {uri} -u {username}"
    if os.name == "nt":
        quoted = str(password_file).replace("'", "''")
        return f"$env:NEO4J_PASSWORD = Get-Content '{quoted}'; {command}"
    return f'NEO4J_PASSWORD="$(cat {shlex.quote(str(password_file))})" {command}'
