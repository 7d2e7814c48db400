"""Storing."""

from delurk.api.base import Base


class Storing(Base):
    pass
