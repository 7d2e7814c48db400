"""Errors that carry a message for the user: the fact first, then the remedy."""


class DelurkError(Exception):
    """Something went wrong that needs no traceback. The command line exits with 1."""


class InputError(DelurkError, ValueError):
    """The user can fix it, and the message says how. The command line exits with 2."""


class MissingDataError(InputError):
    """An analysis lacks its input. The message says what to load."""


class TransientError(DelurkError):
    """A passing fault, such as a lost connection or a busy store. Trying again may work."""
