"""`crawl`: an account's neighbourhood, or a forum, from the live service."""

from typing import Annotated, Any

import typer

from delurk.cli.options import community
from delurk.cli.terminal import note
from delurk.loaders.crawl.options import Options

crawl = typer.Typer(
    no_args_is_help=True,
    help="Fetch from a live service. An interrupted crawl resumes; a repeat adds what is new.",
)
commands = typer.Typer()
commands.add_typer(crawl, name="crawl")


def _extent(help: str) -> Any:
    return typer.Option(metavar="N", help=help, rich_help_panel="How much")


def _access(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Servers")


Limit = Annotated[int, _extent("The most entries of each of the account's own lists.")]
Neighbours = Annotated[int, _extent("Go on to the latest N followers, and N followees.")]
NeighbourLimit = Annotated[int, _extent("The most entries of each of their lists.")]
Posts = Annotated[
    bool, typer.Option("--posts", help="Posts and interactions too.", rich_help_panel="How much")
]
PostLimit = Annotated[int, _extent("With --posts: the latest N of each kind, for each account.")]
Plc = Annotated[str | None, _access("URL", "The directory of accounts, if not plc.directory.")]
Allow = Annotated[
    list[str] | None, _access("URL", "A private or local server that remote data may lead to.")
]
TokenEnv = Annotated[
    str | None, _access("NAME", "The environment variable that holds your token or key.")
]
Timeout = Annotated[float, _access("SECONDS", "How long a server may stay silent.")]


def _crawl(context: typer.Context, subject: str) -> None:
    options = {name: value for name, value in context.params.items() if hasattr(Options, name)}
    note(*community(context).crawl(context.command.name or "", subject, **options).attrs["notes"])


@crawl.command()
def bluesky(
    context: typer.Context,
    handle: Annotated[str, typer.Argument(help="Such as ada.bsky.social; or a DID.")],
    limit: Limit = Options.limit,
    neighbours: Neighbours = Options.neighbours,
    neighbour_limit: NeighbourLimit = Options.neighbour_limit,
    posts: Posts = False,
    post_limit: PostLimit = Options.post_limit,
    server: Annotated[str | None, _access("URL", "The AppView, if not Bluesky's own.")] = None,
    plc: Plc = None,
    allow: Allow = None,
    timeout: Timeout = Options.timeout,
) -> None:
    """An account's followers and followees, and theirs, with true follow times."""
    _crawl(context, handle)


@crawl.command()
def mastodon(
    context: typer.Context,
    handle: Annotated[str, typer.Argument(help="Such as ada@example.social.")],
    limit: Limit = Options.limit,
    neighbours: Neighbours = Options.neighbours,
    neighbour_limit: NeighbourLimit = Options.neighbour_limit,
    posts: Posts = False,
    post_limit: PostLimit = Options.post_limit,
    server: Annotated[str | None, _access("URL", "If it is not at the handle's domain.")] = None,
    token_env: TokenEnv = None,
    allow: Allow = None,
    timeout: Timeout = Options.timeout,
) -> None:
    """An account's followers and followees, and theirs. Mastodon gives no follow times."""
    _crawl(context, handle)


@crawl.command()
def discourse(
    context: typer.Context,
    url: Annotated[str, typer.Argument(help="Such as https://forum.example.org.")],
    limit: Annotated[int, _extent("The latest N posts.")] = Options.limit,
    token_env: TokenEnv = None,
    api_username: Annotated[str, _access("NAME", "Whom the key acts as.")] = Options.api_username,
    allow: Allow = None,
    timeout: Timeout = Options.timeout,
) -> None:
    """A forum's posts, replies, likes and reading counts."""
    _crawl(context, url)
