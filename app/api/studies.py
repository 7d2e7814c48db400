"""Studies."""

from delurk.api.base import Base


class Studies(Base):
    pass
