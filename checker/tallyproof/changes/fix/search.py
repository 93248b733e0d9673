"""Finds lists of changes that are proved: try what a counterexample suggests, and go on from the
changed tables whose own counterexamples look most like progress."""

from collections import Counter
from contextlib import suppress
from heapq import heappop, heappush
from typing import NamedTuple

from tallyproof.changes.bench import Bench, Change, changed
from tallyproof.changes.costs import Cost, cost_of
from tallyproof.changes.fix.proposals import AMPLE, Clues, proposals
from tallyproof.errors import InputError
from tallyproof.result import Result, Verdict
from tallyproof.table import Table
from tallyproof.table.codec import digest

MOST_CHANGES = 8
# Checks until a first repair, and after it for cheaper ones: this many operations' worth, within
# these bounds.
FIRST_EFFORT = 30_000_000, 60, 600
LATER_EFFORT = 2_000_000, 0, 100
# How far back in the queue a change puts its table, by the counterexample that is left.
ELSEWHERE, RELATED, THE_SAME, NEW_DEADLOCK = 0, 1, 3, 4

Changes = tuple[Change, ...]


class _Open(NamedTuple):
    rank: int
    order: int
    changes: Changes
    result: Result


class Search:
    def __init__(self, bench: Bench, tried: Counter[tuple[str, Verdict]]) -> None:
        self.bench, self.tried = bench, tried
        self.found: dict[str, tuple[Cost, Changes]] = {}  # by the digest of the repaired table
        self.undecided: list[Changes] = []
        self._open: list[_Open] = []
        self._seen = {digest(bench.table)}

    def run(self, result: Result) -> None:
        """From the counterexample of the bench's table."""
        bench, unchanged = self.bench, cost_of(self.bench.table)
        self._open.append(_Open(0, 0, (), result))
        end = self._after(*FIRST_EFFORT)
        while self._open and bench.checks < end and not bench.is_late():
            rank, _, changes, result = heappop(self._open)
            table = changed(bench.table, changes)
            if not self.found:
                self._expand(rank, changes, table, result)
                end = self._after(*LATER_EFFORT) if self.found else end
            elif max(cost_of(table), unchanged) < min(cost for cost, _ in self.found.values()):
                self._expand(rank, changes, table, result)

    def _after(self, work: int, least: int, most: int) -> int:
        return self.bench.checks + min(max(work // self.bench.table.operations, least), most)

    def _expand(self, rank: int, changes: Changes, table: Table, result: Result) -> None:
        clues = Clues(table, result)
        new = [change for change in proposals(clues) if self._is_new(table, change)]
        results = self.bench.attempts(table, [[change] for change in new])
        for change, outcome in zip(new, results, strict=True):
            self.tried[change.kind, outcome.verdict] += 1
            if outcome.verdict == "proved":
                self._keep((*changes, change))
            elif outcome.verdict == "unknown":
                self.undecided.append((*changes, change))
            elif outcome.kind not in (None, "wrong-result") and len(changes) + 1 < MOST_CHANGES:
                behind = _setback(clues, Clues(changed(table, [change]), outcome))
                order = self.tried.total()
                heappush(self._open, _Open(rank + behind, order, (*changes, change), outcome))

    def _is_new(self, table: Table, change: Change) -> bool:
        known = len(self._seen)
        with suppress(InputError):
            if not self.bench.is_late() and (new := changed(table, [change])) != table:
                self._seen.add(digest(new))
        return len(self._seen) > known

    def _keep(self, changes: Changes) -> None:
        """Without the changes that later ones have made needless."""
        for k in reversed(range(len(changes) - 1)):
            fewer = changes[:k] + changes[k + 1 :]
            if self.bench.attempts(self.bench.table, [fewer])[0].verdict == "proved":
                changes = fewer
        table = changed(self.bench.table, tightened(self.bench, changes))
        self.found.setdefault(digest(table), (cost_of(table), changes))


def _setback(before: Clues, after: Clues) -> int:
    if after.kind == "deadlock" != before.kind:
        return NEW_DEADLOCK
    if after.complaint == before.complaint:
        return THE_SAME
    lines = [{event.site.line for event in clues.events} for clues in (before, after)]
    return RELATED if lines[0] & lines[1] else ELSEWHERE


def tightened(bench: Bench, changes: Changes) -> Changes:
    """With the least size that is proved in place of each ample one. These changes go last."""
    others = tuple(change for change in changes if change.kind not in AMPLE)
    sized = [change for change in changes if change.kind in AMPLE]
    for k, change in enumerate(sized):

        def with_size(size: int, it: Change = change) -> Change:
            return it._replace(text=f"{it.text} {size:,}", arguments=(*it.arguments[:-1], size))

        rest = changed(bench.table, [*others, *sized[:k], *sized[k + 1 :]])
        stats = bench.attempts(rest, [[change]], share=1)[0].stats
        guess = stats.get("fifo_backlog" if change.kind == "fifo" else "counter_backlog", 1)
        guess = guess.bit_length() if change.kind == "width" else guess
        least = bench.least(rest, with_size, AMPLE[change.kind], guess, share=1)
        sized[k] = with_size(least.value if least else AMPLE[change.kind])
    return (*others, *sized)
