"""Seeking."""

from delurk.api.base import Base


class Seeking(Base):
    pass
