"""Doing one piece of work on another core, while this process goes on."""

import contextlib
import os
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import BinaryIO, NoReturn, TypeVar, cast

from tallyproof.base.process import uninterrupted

T = TypeVar("T")
IN_JOB = ContextVar("in_job", default=False)  # then other jobs have the other cores
SPINNERS = ContextVar("spinners", default=0)  # threads that only show progress


@contextlib.contextmanager
def beside(job: Callable[[], T], worthwhile: bool) -> Iterator[Callable[[], T]]:
    """Start `job` in a copy of this process, and give a function that waits for its result.

    If it is not `worthwhile`, cannot be started or fails in any way, that function does the job
    here. So the result, or the error, is the same on any machine. The copy ends with the block.
    A job must change nothing in this process, and show no progress.
    """
    if not worthwhile or not may_fork():
        yield cache(job)
        return
    children: list[int] = []

    @cache
    def result() -> T:
        if children:
            os.waitid(os.P_PID, children[0], os.WEXITED | os.WNOWAIT)
            with uninterrupted():
                _, status = os.waitpid(children.pop(), 0)
            if status == 0:
                answer.seek(0)
                return cast(T, pickle.load(answer))
        return job()

    with tempfile.TemporaryFile() as answer:
        try:
            with uninterrupted(), contextlib.suppress(OSError):
                children.append(os.fork() or _serve(job, answer))
            yield result
        finally:
            for child in children:
                os.kill(child, signal.SIGTERM)
                os.waitpid(child, 0)


def may_fork() -> bool:
    """A copy has no other threads, and so could never get a lock that one of them holds."""
    alone = threading.active_count() <= 1 + SPINNERS.get() and not IN_JOB.get()
    can_wait = hasattr(os, "waitid") and signal.getsignal(signal.SIGCHLD) != signal.SIG_IGN
    return alone and can_wait and (os.cpu_count() or 1) > 1


def _serve(job: Callable[[], object], answer: BinaryIO) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes an interrupt on, once
        signal.signal(signal.SIGHUP, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that tools end too
        pickle.dump(job(), answer, pickle.HIGHEST_PROTOCOL)
        answer.flush()
        os._exit(0)
    finally:
        os._exit(1)
