"""Trying many changes to one table. A job is a function and plain data, so it can be pickled."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from tallyproof.base.jobs import run_jobs
from tallyproof.changes.same_data import data_difference
from tallyproof.changes.sharing import NotShared
from tallyproof.changes.sites import Lined
from tallyproof.changes.sizes import Size, least_size
from tallyproof.changes.trials import Trial, Trials, as_trial
from tallyproof.check import Check, check
from tallyproof.errors import InputError
from tallyproof.result import Result, not_done
from tallyproof.table import Table

T = TypeVar("T")
COMPILED_FROM = 1_000  # operations
PARALLEL_FROM = 2_000  # operations
SMALLER_FROM = 60_000  # operations; a larger model is searched on a smaller torus
SEARCH_STATES = 500  # for a changed copy that the static rules leave open
SEARCH_SHARE = 2 / 3  # of a time limit; the rest is for the proofs
LATE = Result(verdict="unknown", message="the time limit had passed")


class Change(NamedTuple):
    """`edit(table, *arguments)`. The arguments name no client, so it applies at any size."""

    kind: str
    where: str  # a source line, or a kind of client
    text: str
    edit: Callable[..., Table]
    arguments: tuple[Any, ...]


def changed(table: Table, changes: Sequence[Change]) -> Table:
    return reduce(lambda table, change: change.edit(table, *change.arguments), changes, table)


def judge(before: Table, make: Callable[[], Table], until: float | None, fully: bool) -> Result:
    """The verdict on a changed table: "error" if it is ill formed or has other data than `before`.

    The check is the default one if `fully`, and otherwise a quick one that is only good for
    steering a search. `until` is a time of day, so that it holds in any process.
    """
    if (timeout := None if until is None else until - time.time()) is not None and timeout <= 0:
        return LATE
    try:
        after = make()
        compiled = before.operations >= COMPILED_FROM
        job = Check(after, timeout, None, search_states=SEARCH_STATES, compiled=compiled)
        result = check(after, timeout=timeout) if fully else job.run("static", False, 0)
    except InputError as error:
        return Result(verdict="error", message=str(error))
    except NotShared as refusal:
        return refusal.result
    if difference := data_difference(before, after):
        return Result(verdict="error", message=f"it would change the data: {difference}")
    return result.without_trace()


def attempt(table: Table, changes: Sequence[Change], until: float | None) -> Result:
    result = judge(table, partial(changed, table, changes), until, fully=False)
    return msgspec.structs.replace(result, digest=None)  # of no table that a user has


@dataclass
class Bench:
    """A design at one size, on which changes are tried."""

    original: Table
    timeout: float | None
    progress: Callable[[str], None]
    alike: bool = True
    torus: str | None = None  # if it is smaller than the design's
    started: float = field(default_factory=time.time)
    checks: int = 0

    def __post_init__(self) -> None:
        self._lined = Lined(self.original, self.alike)
        self.table = self._lined.table

    def until(self, share: float = SEARCH_SHARE) -> float | None:
        return None if self.timeout is None else self.started + share * self.timeout

    def is_late(self, share: float = SEARCH_SHARE) -> bool:
        return (until := self.until(share)) is not None and time.time() >= until

    def smaller(self, path: Path | None, settings: Sequence[str]) -> "Bench | None":
        """The same model on a smaller torus, if it is large and allows that."""
        if path is None or self.original.operations < SMALLER_FROM:
            return None
        small = Trials(self.original, path, settings, None).on_smaller_torus()
        if small is None:
            return None
        return replace(self, original=small.table, torus=small.torus)

    def run(
        self, jobs: Sequence[tuple[str, Callable[[], T]]], failed: Callable[[str, str], T]
    ) -> list[T]:
        if jobs[1:] and not self.checks:  # so that workers inherit the compiled loops
            return self.run(jobs[:1], failed) + self.run(jobs[1:], failed)
        on = f" on {self.torus}" if self.torus else ""
        named = {f"{n}{on}: {name}": job for n, (name, job) in enumerate(jobs, self.checks + 1)}
        self.checks += len(jobs)
        parallel = len(jobs) > 1 and self.table.operations >= PARALLEL_FROM
        return list(run_jobs(named, parallel, self.progress, failed).values())

    def attempts(
        self, table: Table, trials: Sequence[Sequence[Change]], share: float = SEARCH_SHARE
    ) -> list[Result]:
        """The quick verdict on `table` with each list of changes."""
        job = partial(attempt, table, until=self.until(share))
        return self.run(
            [(describe(changes), partial(job, changes)) for changes in trials], not_done
        )

    def least(
        self, table: Table, sized: Callable[[int], Change], enough: int, guess: int, share: float
    ) -> Size | None:
        """The least size up to `enough` with which a change is proved."""

        @cache
        def trial(size: int) -> Trial:
            (result,) = self.attempts(table, [[change := sized(size)]], share)
            return as_trial(change.text, result, self.torus)

        return least_size(trial, enough, enough, guess)

    def prove(self, table: Table) -> tuple[Table, Result]:
        """A changed copy as it is to be saved, and the only verdict that may be reported of it."""
        self.progress("proving the changed table")
        final = self._lined.restore(table)
        return final, judge(self.original, lambda: final, self.until(1), fully=True)


def describe(changes: Sequence[Change]) -> str:
    if not changes:
        return "as it stands"
    others = f" (with {len(changes) - 1} more)" if changes[1:] else ""
    return f"{changes[-1].where}: {changes[-1].text}{others}"
