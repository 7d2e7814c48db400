"""Crawling."""

from delurk.api.storing import Storing


class Crawling(Storing):
    pass
