"""Takes changes one after another, each proved on top of those before it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter

from msgspec.structs import replace

from tallyproof.changes import flips
from tallyproof.changes.bench import LATE, Bench, Change, changed
from tallyproof.changes.shrink.pooling import fewer_copies, kept_apart, merges
from tallyproof.changes.shrink.removals import removals, signals, widened
from tallyproof.changes.sizes import Size
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.alike import client_kinds
from tallyproof.table.effects import all_effects

BATCH = 4  # merges that are tried side by side, of which one is taken

Offer = Callable[[Table], Iterable[Change]]
Outcome = tuple[Change, Result]


class Shrinker:
    """`table` is always proved, by the quick check. It stops at `share` of the time limit."""

    def __init__(self, bench: Bench, proof: Result, share: float) -> None:
        self.bench, self.share, self.table, self._stats = bench, share, bench.table, proof.stats
        self.merges: Offer = partial(merges, apart=kept_apart(bench.table))
        self.made: list[Change] = []
        self.refused: dict[Offer, list[Outcome]] = {}  # in the last pass through each
        self.sizes: dict[str, Size] = {}
        self.settled: Table | None = None  # from which every removal was tried, and none is proved

    def search(self, resize: bool) -> None:
        """It ends with a pass through all removals on the final table."""
        self._take(signals, None)
        self._take(removals, None)
        self._take(fewer_copies, BATCH)
        self._take(self.merges, BATCH)
        while not self.is_late():
            if resize:
                self.resize()
            if self.settled is self.table:
                return
            table = self.table
            self._take(removals, None)
            if self.table is table:
                return

    def is_late(self) -> bool:
        return self.bench.is_late(self.share)

    def _take(self, offer: Offer, batch: int | None) -> None:
        """All that is offered and proved. What has been refused once is not tried again."""
        start = self.table
        refused: dict[tuple[str, ...], Outcome] = {}
        while not self.is_late() and (
            untried := [*islice((it for it in offer(self.table) if it[:3] not in refused), batch)]
        ):
            outcomes = dict(zip((it[:3] for it in untried), self._try(untried), strict=True))
            refused |= {key: it for key, it in outcomes.items() if it[1].verdict != "proved"}
            if proved := [it for it in outcomes.values() if it[1].verdict == "proved"]:
                self._adopt_most(proved[:1] if batch else proved)
        offered = {change[:3] for change in offer(self.table)}
        self.refused[offer] = [it for key, it in refused.items() if key in offered]
        if offer is removals and self.table is start and offered <= refused.keys():
            self.settled = start

    def _try(self, changes: Sequence[Change]) -> list[Outcome]:
        """Each alone, or widened to what has to go with it, if that is decided."""
        results = self.bench.attempts(self.table, [[change] for change in changes], self.share)
        outcomes = list(zip(changes, results, strict=True))
        wider = {k: it for k, pair in enumerate(outcomes) if (it := widened(self.table, *pair))}
        for k, outcome in zip(wider, self._try([*wider.values()]) if wider else (), strict=True):
            if outcome[1].verdict in ("proved", "violated"):
                outcomes[k] = outcome
        return outcomes

    def _adopt_most(self, proved: list[Outcome]) -> None:
        """Of changes that are each proved alone: all, or else the first half, and so on."""
        changes, result = [change for change, _ in proved], proved[0][1]
        while changes[1:]:
            (together,) = self.bench.attempts(self.table, [changes], self.share)
            if together.verdict == "proved":
                result = together
                break
            changes = changes[: len(changes) // 2]
        self._adopt(changes, result)

    def _adopt(self, changes: Sequence[Change], proof: Result) -> None:
        for change in changes:
            if (table := changed(self.table, [change])) != self.table:
                self.table = table
                self.made.append(change)
        self._stats, self.sizes = proof.stats, {}

    def repeat(self, changes: Sequence[Change]) -> list[Outcome]:
        """Make what was found at another size. Returns what does not hold at this one."""
        (result,) = self.bench.attempts(self.table, [changes], self.share) if changes else [LATE]
        if result.verdict == "proved":
            self._adopt(changes, result)
            return []
        if len(changes) <= 1:
            return [(change, result) for change in changes]
        half = len(changes) // 2
        return self.repeat(changes[:half]) + self.repeat(changes[half:])

    def resize(self) -> None:
        """All FIFOs at once, which is quicker, then each kind's, and then the counters' width."""
        kinds = client_kinds(self.table)
        owners = {kinds[name]: None for name, client in self.table.clients.items() if client.fifo}
        for kind in [None] * (len(owners) > 1) + [*owners]:
            change = Change("fifo", kind or "every FIFO", "a FIFO depth of", _shallower, (kind,))
            self._lower(change, partial(_depth, kind=kind), self._stats.get("fifo_backlog", 1))
        self.sizes.pop("every FIFO", None)
        if any(op.awaited for op in all_effects(self.table)):
            change = Change("width", "counter_bits", "a width of", flips.with_counter_bits, ())
            guess = self._stats.get("counter_backlog", 1).bit_length()
            self._lower(change, attrgetter("counter_bits"), guess)

    def _lower(self, change: Change, size_of: Callable[[Table], int], guess: int) -> None:
        def sized(size: int) -> Change:
            text = f"use {change.text} {size:,}"
            return change._replace(text=text, arguments=(*change.arguments, size))

        present = size_of(self.table)
        if size := self.bench.least(self.table, sized, present, max(guess, 1), self.share):
            self.sizes[change.where] = replace(size, declared=size_of(self.bench.table))
            if size.value < present:
                self.table = changed(self.table, [sized(size.value)])
                self.made = [it for it in self.made if it[:2] != change[:2]] + [sized(size.value)]


def _depth(table: Table, kind: str | None) -> int:
    kinds = client_kinds(table)
    return max(c.fifo or 0 for name, c in table.clients.items() if kind in (None, kinds[name]))


def _shallower(table: Table, kind: str | None, depth: int) -> Table:
    kinds = client_kinds(table)
    deeper = (name for name, client in table.clients.items() if (client.fifo or 0) > depth)
    return flips.with_fifo_depth(table, depth, {it for it in deeper if kind in (None, kinds[it])})
