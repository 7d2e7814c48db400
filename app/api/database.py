"""Database."""

from delurk.api.base import Base


class Database(Base):
    pass
