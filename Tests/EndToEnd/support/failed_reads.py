"""One read of an agent's disk that fails, for tests that go on afterwards."""

import errno
import itertools
import threading


def fail_one_read(stepper, after):
    """Lets that many reads pass first. Returns an event that is set once one has failed."""
    reads, has_failed = itertools.count(), threading.Event()

    def decide(step):
        if step.call == "read" and next(reads) == after:
            has_failed.set()
            return errno.EIO
        return None

    stepper.watch(decide)
    return has_failed
