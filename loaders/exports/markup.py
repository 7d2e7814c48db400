"""A post's words, without its markup."""

import html
import re

MAX_TEXT = 500  # characters kept of a post: enough for its topic, and it bounds memory

_TAG = re.compile(r"<(/?(?:a|span|em|strong|b|i|code)\b)?[^<>]*(?:>|$)")


def plain_text(markup: str, title: str | None = None) -> str:
    """The start of an HTML text. Tags that end a line or a block leave a space."""
    words = _TAG.sub(lambda tag: "" if tag[1] else " ", markup[: 8 * MAX_TEXT])
    return " ".join(f"{title or ''} {html.unescape(words)}".split())[:MAX_TEXT]
