"""How far a crawl goes, and to which servers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from delurk.model.errors import InputError


@dataclass(frozen=True)
class Options:
    limit: int = 10_000  # entries of each of the account's own lists; posts of a forum
    neighbours: int = 100  # of the latest followers, and of the latest followees
    neighbour_limit: int = 500  # entries of each of their lists
    posts: bool = False
    post_limit: int = 100  # for each account: posts, and likes, and reposts
    server: str | None = None  # Bluesky's AppView, or the Mastodon server to start from
    plc: str | None = None
    allow: Sequence[str] = ()
    token_env: str | None = None
    api_username: str = "system"
    timeout: float = 20

    def __post_init__(self) -> None:
        least = {"limit": 1, "neighbours": 0, "neighbour_limit": 1, "post_limit": 1, "timeout": 0.1}
        for name, bound in least.items():
            if not bound <= (value := getattr(self, name)) <= 10**9:
                option = f"--{name.replace('_', '-')}"
                raise InputError(f"{option} is {value}. It must be from {bound} to a billion.")

    @classmethod
    def given(cls, options: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        if unknown := set(options) - set(known):
            raise InputError(f"A crawl has no option {min(unknown)!r}. It has {', '.join(known)}.")
        return cls(**{name: value for name, value in options.items() if value is not None})

    def allowed(self) -> list[str]:
        listed = [self.allow] if isinstance(self.allow, str) else list(self.allow)
        return listed or os.environ.get("DELURK_CRAWL_ALLOW", "").split()

    def token(self) -> str | None:
        if not self.token_env:
            return None
        # The name is not repeated in the message, in case the token itself was given.
        if not (token := os.environ.get(self.token_env, "").strip()):
            raise InputError(
                "--token-env names an environment variable that is not set. "
                "Put the token in one, and give that variable's name."
            )
        return token
