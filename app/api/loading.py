"""Loading."""

from delurk.api.storing import Storing


class Loading(Storing):
    pass
