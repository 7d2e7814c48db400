"""`serve`: the web app."""

import os
import signal
from contextlib import nullcontext
from typing import Annotated

import typer

from delurk.cli.options import community
from delurk.cli.terminal import note

commands = typer.Typer()


@commands.command()
def serve(
    context: typer.Context,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Else 8050, or any free one."),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. A container needs 0.0.0.0.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also answer to this name, as behind a proxy."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in your browser.")] = True,
) -> None:
    """Open the web app. It asks for a token: a new one each time, or DELURK_TOKEN."""
    from delurk.web.server import WebServer

    token = os.environ.get("DELURK_TOKEN")
    server = WebServer(community(context), host, port, token, allow_host or ())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A token that lasts must not end up in a log.
    print(f"{server.origin}/" if token else server.url, flush=True)
    note(f"Open that address{', and give it your DELURK_TOKEN' if token else ''}. Ctrl-C stops it.")
    with server.opened_in_browser() if browser else nullcontext():
        server.run()
