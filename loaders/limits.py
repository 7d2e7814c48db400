"""What every reader refuses, so that no small file can fill the memory."""

from delurk.model.errors import InputError

MAX_LINE = 16 * 2**20  # bytes
MAX_RATIO = 500
_ANY_RATIO = 64 * 2**20  # up to this many bytes, a file may be packed as tightly as it likes


def check_unpacking(label: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_ANY_RATIO, MAX_RATIO * packed):
        raise InputError(f"{label} unpacks to over {MAX_RATIO} times its size. Unpack it yourself.")


def damaged(label: object, error: Exception) -> InputError:
    return InputError(f"{label} is damaged or cut short ({error}). Download or export it again.")
