"""Querying."""

from delurk.api.base import Base


class Querying(Base):
    pass
