"""Running independent jobs side by side."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from tallyproof.errors import ToolError

MOST_WORKERS = 4  # each may hold a copy of the table


def run_jobs(
    jobs: dict[str, Callable[[], Any]], parallel: bool, progress: Callable[[str], None]
) -> dict[str, Any]:
    """Each job's result, by its name and in order. Jobs start in order; none outlives the call."""
    workers = min(os.cpu_count() or 1, MOST_WORKERS)
    results = dict.fromkeys(jobs)
    if not parallel or workers == 1 or "fork" not in multiprocessing.get_all_start_methods():
        for name, job in jobs.items():
            progress(name)
            results[name] = job()
        return results
    context = multiprocessing.get_context("fork")  # the jobs inherit the table
    queue = list(jobs)
    running: dict[Any, tuple[str, BaseProcess]] = {}
    try:
        while queue or running:
            while queue and len(running) < workers:
                receiver, sender = context.Pipe(duplex=False)
                name = queue.pop(0)
                child = context.Process(target=_serve, args=(jobs[name], sender))
                child.start()
                running[receiver] = name, child
                sender.close()
            progress("; ".join(name for name, _ in running.values()))
            for pipe in wait(list(running)):
                name, process = running[pipe]
                results[name] = _receive(pipe, name)
                process.join()
                del running[pipe]
    finally:
        for _, process in running.values():
            process.terminate()
        for _, process in running.values():
            process.join()
    return results


def _serve(job: Callable[[], Any], sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes an interrupt on, once
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that tools end too
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        try:
            sender.send((job(), None))
        except Exception as error:
            sender.send((None, error))


def _receive(pipe: Any, name: str) -> Any:
    with pipe:
        try:
            result, error = pipe.recv()
        except EOFError:
            raise ToolError(f"{name}: the worker was killed, perhaps for lack of memory") from None
    if error is not None:
        raise error
    return result
