"""A time limit that long loops consult."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

RING_AGAIN = 2.0  # seconds; Python ignores what is raised in a finaliser, and so may a model


class OutOfTime(BaseException):
    """The limit has passed, so the verdict is unknown. Like Ctrl-C, it is no error of the code
    that it interrupts."""


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._end = None if seconds is None else time.monotonic() + seconds

    def remaining(self) -> float | None:
        """Seconds left, or None without a limit. Raises `OutOfTime` when none are."""
        if self._end is None:
            return None
        if (left := self._end - time.monotonic()) <= 0:
            raise OutOfTime
        return left


@contextmanager
def alarm(seconds: float | None) -> Iterator[None]:
    """Raise `OutOfTime` after `seconds`, even inside a user's model. Signals reach only the main
    thread, so any other has to consult a `Deadline`."""
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield
        return

    def ring(*_: object) -> NoReturn:
        raise OutOfTime

    previous = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 1e-6), 1e8), RING_AGAIN)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
