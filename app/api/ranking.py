"""Ranking."""

from delurk.api.base import Base


class Ranking(Base):
    pass
