"""How a check is made, as plain data that a job can carry."""

from collections.abc import Callable
from typing import NamedTuple

from tallyproof.check import DEFAULT_DEPTH, Check, Engine
from tallyproof.result import Result
from tallyproof.table import Table

Progress = Callable[[str], None]


class Outcome(NamedTuple):
    result: Result
    certificate: bytes | None = None
    seconds: float = 0.0


class Options(NamedTuple):
    engine: Engine = "auto"
    certify: bool = True
    depth: int = DEFAULT_DEPTH
    timeout: float | None = None
    keep_certificate: bool = False

    def check(self, table: Table, progress: Progress | None = None) -> Outcome:
        job = Check(table, self.timeout, progress, self.keep_certificate)
        return Outcome(job.run(self.engine, self.certify, self.depth), job.certificate)
