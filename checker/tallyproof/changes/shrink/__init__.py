"""The least synchronisation and memory that a proved table needs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from tallyproof.changes.bench import SEARCH_SHARE, Bench
from tallyproof.changes.costs import Cost, cost_of, latency_of
from tallyproof.changes.mutate import CONCLUSIONS, Conclusion
from tallyproof.changes.shrink.pooling import fewer_copies
from tallyproof.changes.shrink.removals import removals
from tallyproof.changes.shrink.search import Outcome, Shrinker
from tallyproof.changes.sizes import Size
from tallyproof.check import SEARCHABLE_OPS, check
from tallyproof.result import Result, Verdict
from tallyproof.table import Table

SMALLER_SHARE = 1 / 3  # of a time limit, for the search on a smaller torus


class Made(msgspec.Struct, frozen=True):
    """One change to make in the model."""

    kind: str
    where: str
    change: str


class Kept(Made, frozen=True, kw_only=True):
    """A change that was not made. `result` is its check, on top of those that were."""

    conclusion: Conclusion
    result: Result
    torus: str | None  # if that was on a smaller torus than the design's


class Figures(msgspec.Struct, frozen=True):
    cost: Cost
    latency_us: float | None


class Shrunk(msgspec.Struct, frozen=True, kw_only=True):
    """`verdict` is that of the shrunk table, or of the original if that is not proved."""

    format: Literal[1] = 1
    verdict: Verdict
    original: Result
    proof: Result | None = None
    before: Figures | None = None
    after: Figures | None = None
    made: list[Made] = []
    kept: list[Kept] = []
    sizes: dict[str, Size] = {}  # "counter_bits", and the FIFO's depth by kind of client
    # At full size and on the shrunk table, no single removal is safe.
    minimal: bool = False
    searched_on: str | None = None  # a smaller torus
    timed_out: bool = False


def shrink(
    table: Table,
    path: Path | None = None,
    settings: Sequence[str] = (),
    *,
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> tuple[Shrunk, Table | None]:
    """What can be saved, and the shrunk table if it is proved. Given the `path` and `settings` that
    a large table was built from, the search is on a smaller torus. `timeout` is for all work."""
    bench = Bench(table, timeout, progress, alike=table.operations > SEARCHABLE_OPS)
    original = check(table, certify=False, timeout=timeout, progress=progress).without_trace()
    if original.verdict != "proved":
        return Shrunk(verdict=original.verdict, original=original), None
    full = Shrinker(bench, original, SEARCH_SHARE)
    search = _on_smaller_torus(bench, path, settings) or full
    search.search(resize=search is full)
    timed_out, torus = search.is_late(), search.bench.torus
    kept = [
        _kept(outcome, torus)
        for offer in (removals, fewer_copies, search.merges)
        for outcome in search.refused[offer]
    ]
    if search is not full:
        kept += [_kept(outcome, None) for outcome in full.repeat(search.made)]
        full.resize()
    timed_out |= full.is_late()
    small, proof = bench.prove(full.table)
    if proof.verdict != "proved":  # so the quick check and the full one disagree, or time is up
        return Shrunk(verdict="unknown", original=original, proof=proof, timed_out=timed_out), None
    progress("estimating")
    decided = all(result.verdict != "unknown" for _, result in search.refused[removals])
    outcome = Shrunk(
        verdict="proved",
        original=original,
        proof=proof,
        before=Figures(cost_of(table), latency_of(table)),
        after=Figures(cost_of(small), latency_of(small)),
        made=[Made(*change[:3]) for change in full.made],
        kept=kept,
        sizes=full.sizes,
        minimal=full.settled is full.table and decided,
        searched_on=torus,
        timed_out=timed_out,
    )
    return outcome, small


def _on_smaller_torus(full: Bench, path: Path | None, settings: Sequence[str]) -> Shrinker | None:
    if bench := full.smaller(path, settings):
        (result,) = bench.attempts(bench.table, [[]])
        return Shrinker(bench, result, SMALLER_SHARE) if result.verdict == "proved" else None
    return None


def _kept(outcome: Outcome, torus: str | None) -> Kept:
    change, result = outcome
    return Kept(*change[:3], conclusion=CONCLUSIONS[result.verdict], result=result, torus=torus)
