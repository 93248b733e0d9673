"""Running independent jobs side by side: in processes of this machine, or on a cluster."""

import contextlib
import os
import signal
from collections.abc import Callable, Generator, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Protocol

from tallyproof.base.beside import IN_JOB
from tallyproof.base.deadline import OutOfTime
from tallyproof.errors import InputError, ToolError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

MOST_WORKERS = 4  # each may hold a copy of the table
Jobs = dict[str, Callable[[], Any]]
Progress = Callable[[str], None]
Outcomes = Generator[tuple[str, Any], None, None]


class Raised(NamedTuple):
    """A job ended as it would have anywhere."""

    error: BaseException


class Failed(NamedTuple):
    """A job could not be done."""

    reason: str


class Cluster(Protocol):
    def width(self) -> int:
        """How many jobs it can run at once."""

    def run(self, jobs: Jobs, progress: Progress) -> Outcomes:
        """Each job's name and `outcome_of`, in any order."""


CLUSTER: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextlib.contextmanager
def running_on(cluster: Cluster | None) -> Iterator[None]:
    """Within the block, jobs go to the `cluster`, or else stay on this machine."""
    token = CLUSTER.set(cluster)
    try:
        yield
    finally:
        CLUSTER.reset(token)


def _give_up(name: str, reason: str) -> NoReturn:
    raise ToolError(f"{name}: {reason}")


def run_jobs(
    jobs: Jobs, parallel: bool, progress: Progress, failed: Callable[[str, str], Any] = _give_up
) -> dict[str, Any]:
    """Each job's result, by its name and in order. None outlives the call.

    Without a cluster, jobs that are not worth running in `parallel` run in this process. A job
    whose worker is lost is run again. If it cannot be done, `failed(name, reason)` stands in.
    """
    results = dict.fromkeys(jobs)
    if cluster := CLUSTER.get():
        outcomes = cluster.run(jobs, progress)
    elif parallel and width() > 1 and not IN_JOB.get():
        outcomes = _run_forked(jobs, progress)
    else:
        for name, job in jobs.items():
            progress(name)
            results[name] = job()
        return results
    with contextlib.closing(outcomes):
        for name, outcome in outcomes:
            if isinstance(outcome, Raised):
                raise outcome.error
            results[name] = failed(name, outcome.reason) if isinstance(outcome, Failed) else outcome
    return results


def width() -> int:
    """How many jobs run at once."""
    if cluster := CLUSTER.get():
        return cluster.width()
    return min(os.cpu_count() or 1, MOST_WORKERS) if hasattr(os, "fork") else 1


def outcome_of(job: Callable[[], Any]) -> Any:
    """What a worker sends back: the job's result, `Raised` or `Failed`."""
    IN_JOB.set(True)
    try:
        return job()
    except (InputError, OutOfTime) as error:
        return Raised(error)
    except MemoryError:
        return Failed("its worker ran out of memory")
    except ToolError as error:
        return Failed(str(error))
    except Exception as error:
        return Failed(f"it failed on its worker: {error!r}")


def _run_forked(jobs: Jobs, progress: Progress) -> Outcomes:
    from multiprocessing import get_context
    from multiprocessing.connection import wait

    context = get_context("fork")  # the jobs inherit the table
    queue, lost = list(jobs), set()
    running: dict[Any, tuple[str, BaseProcess]] = {}
    try:
        while queue or running:
            while queue and len(running) < width():
                receiver, sender = context.Pipe(duplex=False)
                name = queue.pop(0)
                child = context.Process(target=_serve, args=(jobs[name], sender))
                child.start()
                running[receiver] = name, child
                sender.close()
            progress("; ".join(name for name, _ in running.values()))
            ready: list[Any] = wait(list(running))
            for pipe in ready:
                name, process = running[pipe]
                try:
                    with pipe:
                        yield name, pipe.recv()
                except (EOFError, OSError):
                    if name in lost:
                        yield (
                            name,
                            Failed("its worker was killed twice, perhaps for lack of memory"),
                        )
                    else:
                        lost.add(name)
                        queue.append(name)
                process.join()
                del running[pipe]
    finally:
        for _, process in running.values():
            process.terminate()
        for _, process in running.values():
            process.join()


def _serve(job: Callable[[], Any], sender: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes an interrupt on, once
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that tools end too
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        sender.send(outcome_of(job))
