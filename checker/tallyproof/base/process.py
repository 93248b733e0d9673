"""Running outside tools so that none outlives us."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tallyproof.errors import ToolError


def run_tool(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run `command` and capture its output.

    Raises `subprocess.TimeoutExpired` after `timeout` seconds. However the call ends, the tool
    and its children have ended too. `env` adds to the environment.
    """
    with running(command, cwd=cwd, env=env) as child:
        out, err = child.communicate(stdin, timeout)
    return subprocess.CompletedProcess(
        command, child.returncode, out.decode(errors="replace"), err.decode(errors="replace")
    )


@contextlib.contextmanager
def running(
    command: Sequence[str | Path], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """`command` with pipes for its streams. It and its children end with the block."""
    with contextlib.ExitStack() as cleanup:
        with uninterrupted():  # or an interrupt could strand the child
            try:
                child = subprocess.Popen(
                    command,
                    cwd=cwd,
                    env={**os.environ, **(env or {})},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except OSError as error:
                raise ToolError(
                    f"cannot run {command[0]}: {error.strerror}; see `tallyproof doctor`"
                ) from error
            cleanup.enter_context(child)
            cleanup.callback(_end, child)
        yield child


def _end(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off interrupts until the block ends, so that it is done whole."""
    caught: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM)
        if is_main and signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for pending in caught:
            signal.raise_signal(pending)
