"""Running the jobs of searches on a Dask cluster, whose workers have none of the user's files."""

import io
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from functools import cache, lru_cache, partial
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import Any

import cloudpickle
import distributed

from tallyproof.base.jobs import Failed, Jobs, Outcomes, Progress, outcome_of, running_on
from tallyproof.errors import InputError
from tallyproof.table import Table
from tallyproof.table.origins import Origin, adopt, is_from_model, origin_of
from tallyproof.table.remarks import Remarks, attach_remarks, remarks_of

CONNECT_SECONDS = 10
PATIENCE = 300.0  # seconds without any worker, after which the jobs that are left fail
LOOK_AGAIN = 2.0  # seconds
_LOST = CancelledError, OSError  # what Dask raises once its scheduler is gone


@contextmanager
def on_cluster(
    address: str, timeout: float | None = None, warn: Callable[[str], None] = lambda text: None
) -> Iterator[None]:
    """Within the block, searches run on the workers of the Dask scheduler at `address`. They wait
    for a worker at most `timeout` seconds. `warn` is told once of each reason why a job fails."""
    if not address.strip():
        raise InputError("--cluster: expected a scheduler's address, such as tcp://head:8786")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster {address}: no Dask scheduler answers: {error}") from None
    with (
        closing(client),
        running_on(_Dask(client, inf if timeout is None else timeout, cache(warn))),
    ):
        yield


class _Dask:
    def __init__(self, client: Any, timeout: float, warn: Callable[[str], None]) -> None:
        self.client, self._timeout, self._warn = client, timeout, warn
        self._unstaffed = 0.0  # seconds spent waiting since there last was a worker

    def width(self) -> int:
        try:
            return sum(self.client.nthreads().values()) if self.client.status == "running" else 0
        except _LOST:
            return 0

    def run(self, jobs: Jobs, progress: Progress) -> Outcomes:
        left = dict(jobs)
        try:
            with closing(self._outcomes(jobs, progress)) as outcomes:
                for name, outcome in outcomes:
                    del left[name]
                    yield name, self._noted(outcome)
            reason = f"the cluster has had no worker for {min(self._timeout, PATIENCE):g} s"
        except _LOST:
            reason = "the cluster's scheduler was lost"
        yield from ((name, self._noted(Failed(reason))) for name in left)

    def _noted(self, outcome: Any) -> Any:
        if isinstance(outcome, Failed):
            self._warn(f"some checks were not done: {outcome.reason}")
        return outcome

    def _outcomes(self, jobs: Jobs, progress: Progress) -> Outcomes:
        """Those of the jobs that end before the patience with an empty cluster does."""
        if self.client.status != "running":
            raise CancelledError
        submit = partial(self.client.submit, pure=False)
        # A table is the result of a task, and is not scattered, so that it outlives any worker.
        tables: dict[int, Any] = {}
        names = {}
        for name, job in jobs.items():
            pickler = _WithoutTables(stream := io.BytesIO())
            pickler.dump(job)
            for table in pickler.tables:
                if id(table) not in tables:
                    tables[id(table)] = submit(bytes, _pack(table))
            needed = [tables[id(table)] for table in pickler.tables]
            names[submit(_work, _release(), stream.getvalue(), *needed)] = name
        try:
            while names:
                started, staffed = time.monotonic(), self.width() > 0
                if not staffed and self._unstaffed >= min(self._timeout, PATIENCE):
                    return
                stage = f"{len(jobs) - len(names)} of {len(jobs)} checks are done on the cluster"
                progress(stage if staffed else f"{stage}, which has no worker")
                try:
                    done = distributed.wait(list(names), LOOK_AGAIN, "FIRST_COMPLETED").done
                except TimeoutError:
                    done = ()
                self._unstaffed = 0 if staffed else self._unstaffed + time.monotonic() - started
                for future in done:
                    yield names.pop(future), _outcome(future)
        finally:
            with suppress(*_LOST):
                if self.client.status == "running":
                    self.client.cancel(list(names))


def _outcome(future: Any) -> Any:
    try:
        return future.result()
    except Exception as error:  # as when it has killed several workers
        return Failed(f"it failed on the cluster: {error!r}")


class _WithoutTables(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out the tables, which many jobs share, and lists them."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.tables: list[Table] = []

    def persistent_id(self, value: object) -> int | None:
        if not isinstance(value, Table):
            return None
        self.tables.append(value)
        return len(self.tables) - 1


def _pack(table: Table) -> bytes:
    """With what is known of it only in this process."""
    lines = {id(op.line): op.line for it in table.clients.values() for op in it.distinct_ops()}
    origins = [(line, origin_of(line)) for line in lines.values() if is_from_model(line)]
    return pickle.dumps((table, remarks_of(table), origins))


@lru_cache(maxsize=2)
def _unpack(packed: bytes) -> Table:
    parts: tuple[Table, Remarks, list[tuple[str, Origin]]] = pickle.loads(packed)
    table, remarks, origins = parts
    attach_remarks(table, remarks)
    for line, origin in origins:
        adopt(line, origin)
    return table


def _work(release: str, job: bytes, *tables: bytes) -> Any:
    if release != _release():
        return Failed("its worker has another version of tallyproof")

    class WithTables(pickle.Unpickler):
        def persistent_load(self, index: int) -> Table:
            return _unpack(tables[index])

    return outcome_of(lambda: WithTables(io.BytesIO(job)).load()())


@cache
def _release() -> str:
    """A checksum of this package's Python."""
    package = Path(__file__).parent
    ours = sorted(it for it in package.rglob("*.py") if package / "bundled" not in it.parents)
    return sha256(b"".join(map(Path.read_bytes, ours))).hexdigest()
