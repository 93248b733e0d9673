"""Work on another core gives what it would give here, and leaves nothing behind."""

import os
import signal
import threading
import time

import pytest

from tallyproof.base import beside as module
from tallyproof.base.beside import beside
from tallyproof.errors import InputError


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    token = module.SPINNERS.set(threading.active_count() - 1)  # those of the test runner
    yield
    module.SPINNERS.reset(token)


def test_a_job_runs_elsewhere_only_if_that_is_worthwhile(two_cores):
    with beside(os.getpid, True) as there, beside(os.getpid, False) as here:
        assert there() == there() != here() == os.getpid()


def test_a_process_with_other_threads_is_not_copied(two_cores):
    stop = threading.Event()
    (thread := threading.Thread(target=stop.wait)).start()
    with beside(os.getpid, True) as result:
        assert result() == os.getpid()
    stop.set()
    thread.join()


def test_an_error_is_raised_here(two_cores):
    def refuse():
        raise InputError(f"in {os.getpid()}")

    with beside(refuse, True) as result, pytest.raises(InputError, match=f"in {os.getpid()}$"):
        result()


def test_the_job_of_a_killed_copy_is_done_here(two_cores):
    me = os.getpid()
    with beside(lambda: os.getpid() == me or os.kill(os.getpid(), signal.SIGKILL), True) as result:
        assert result() is True


def test_a_copy_unwinds_and_ends_with_the_block(two_cores):
    reader, writer = os.pipe()

    def linger():
        try:
            os.write(writer, b"%d" % os.getpid())
            time.sleep(600)
        finally:
            os.write(writer, b"unwound")

    with beside(linger, True):
        child = int(os.read(reader, 20))
    assert os.read(reader, 20) == b"unwound"
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
    os.close(reader)
    os.close(writer)
