"""Watches the files of a job while it runs."""

import ctypes
import os
import struct
import time
from contextlib import contextmanager
from pathlib import Path

IN_MOVED_FROM, IN_DELETE = 0x40, 0x200
EVENT = struct.Struct("iIII")  # the watch, the kind, a cookie, and the length of the name


def wait_for(path):
    deadline = time.monotonic() + 120
    while not Path(path).exists():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@contextmanager
def names_that_leave(folder):
    """Gives a set, which is filled when the block ends. A name that is replaced does not leave.

    Linux's inotify sees every name that does, however briefly.
    """
    libc = ctypes.CDLL(None)
    names = set()
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0) as watch:
        kinds = IN_MOVED_FROM | IN_DELETE
        assert libc.inotify_add_watch(watch.fileno(), os.fsencode(folder), kinds) >= 0
        yield names
        while events := watch.read(1 << 16):
            while events:
                end = EVENT.size + EVENT.unpack_from(events)[-1]
                names.add(os.fsdecode(events[EVENT.size : end].rstrip(b"\0")))
                events = events[end:]
