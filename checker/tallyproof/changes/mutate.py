"""Finds the synchronisation that a schedule needs, by trying to do without each piece."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Literal

import msgspec

from tallyproof.base.jobs import Jobs, run_jobs
from tallyproof.changes.faults import Fault, packet_faults
from tallyproof.changes.mutations import Merge, Mutation, Sort, mutations
from tallyproof.changes.sharing import NotShared
from tallyproof.changes.trials import check_changed
from tallyproof.check import check
from tallyproof.result import Result, Verdict, not_done
from tallyproof.table import Table

Conclusion = Literal["needed", "can-go", "unknown", "ill-formed"]
CONCLUSIONS: dict[Verdict, Conclusion] = {
    "violated": "needed",
    "proved": "can-go",
    "unknown": "unknown",
    "error": "ill-formed",
}
PARALLEL_FROM = 5_000  # operations


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """One change, taken alone. `result` is the check of the changed table, without its trace."""

    sort: Sort
    where: str
    change: str
    conclusion: Conclusion
    result: Result


class Mutated(msgspec.Struct, frozen=True, kw_only=True):
    """There are findings only if the table is proved as it stands."""

    format: Literal[1] = 1
    verdict: Verdict
    original: Result
    findings: list[Finding] = []
    faults: list[Fault] = []


def mutate(
    table: Table,
    merge: Collection[Merge] = (),
    *,
    packets: bool = False,
    certify: bool = True,
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> Mutated:
    """Check each weakening of the table, and with `packets` each drop and duplicate of a packet.
    `timeout` is for each check."""
    original = check(table, certify=certify, timeout=timeout, progress=progress)
    if original.verdict != "proved":
        return Mutated(verdict=original.verdict, original=original)
    changes = mutations(table, merge)
    jobs: Jobs = {
        f"{number}/{len(changes)} {change.where}: {change.change}": partial(
            _try, change.apply, certify, timeout
        )
        for number, change in enumerate(changes, 1)
    }
    parallel = original.stats["operations"] > PARALLEL_FROM
    results = run_jobs(jobs, parallel, progress, not_done).values()
    findings = list(map(_finding, changes, results))
    faults = packet_faults(table, timeout, parallel, progress) if packets else []
    return Mutated(verdict="proved", original=original, findings=findings, faults=faults)


def _try(make: Callable[[], Table], certify: bool, timeout: float | None) -> Result:
    try:
        return check_changed(make, certify, timeout)
    except NotShared as refusal:
        return refusal.result


def _finding(mutation: Mutation, result: Result) -> Finding:
    return Finding(
        sort=mutation.sort,
        where=mutation.where,
        change=mutation.change,
        conclusion=CONCLUSIONS[result.verdict],
        result=result,
    )
