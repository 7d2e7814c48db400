import time
from contextlib import contextmanager, suppress

import psutil


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


@contextmanager
def ended_afterwards(process):
    """Leaves neither a process that the test started nor its children."""
    try:
        yield process
    finally:
        if process.poll() is None:
            for child in psutil.Process(process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            process.kill()
        process.communicate()
