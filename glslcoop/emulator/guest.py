"""The interpreter: our own, or that of a program that is itself Python, where we are a guest."""

from __future__ import annotations

import _thread
import atexit
import gc
import io
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from glslcoop.emulator.device import Device
from glslcoop.emulator.objects import LOCK, OBJECTS

IS_GUEST = bool(sys.orig_argv)
GRACE = 0.05  # seconds, in which a command returns to the program
CONTAINERS_PER_COLLECTION = 50_000  # a kernel is built of many, which all stay


def set_up_own_interpreter() -> None:
    gc.set_threshold(CONTAINERS_PER_COLLECTION)
    if isinstance(sys.stdout, io.TextIOWrapper):  # nothing would flush what kernels print
        sys.stdout.reconfigure(line_buffering=True)


@contextmanager
def collector_paused() -> Iterator[None]:
    """It would run the program's destructors, which would call a library in the middle of that library's own call."""
    pauses = IS_GUEST and gc.isenabled()
    if pauses:
        gc.disable()
    try:
        yield
    finally:
        if pauses:
            gc.enable()


def interrupt_later() -> None:
    """A `KeyboardInterrupt` cannot pass through the loader."""
    threading.Timer(GRACE, _thread.interrupt_main).start()


@atexit.register
def _end_waits() -> None:
    """A thread that is still in Python when that ends never returns, and a library's destructor may join it."""
    with LOCK:
        busy = [each for each in list(OBJECTS.values()) if isinstance(each, Device) and each.waiters]
        for device in busy:
            device.is_lost = True
        LOCK.notify_all()
    if busy:
        time.sleep(GRACE)
