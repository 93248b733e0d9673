"""What each operation does, who writes each buffer, and who raises and waits on each counter."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from tallyproof.table import Client, Table
from tallyproof.table.effects import Effects, Label, Place, effects, overlap
from tallyproof.table.ops import Range

Route = Literal["free", "ordered", "fenced"]
Span = tuple[Place, Range | None]  # a range of a buffer, or all of it


class Site(NamedTuple):
    """An operation of a client, at one index of the given steps of the round."""

    phases: list[int]
    position: int
    op: Effects


class Wiring:
    """The fixed facts about a table that the interpreter looks up."""

    def __init__(self, table: Table) -> None:
        self.table, self.period = table, table.period
        self.steps: dict[str, list[list[Effects]]] = {}
        self.waiters: dict[Place, dict[str, None]] = defaultdict(dict)
        self.writers: dict[Place, list[Site]] = defaultdict(list)
        self.storers: dict[Place, list[Site]] = defaultdict(list)  # by flag
        self.watchers: dict[Place, dict[str, None]] = defaultdict(dict)  # by flag
        self._spans: dict[Span, list[Span]] = {}
        self._last_writes: dict[tuple[Span, Label], list[tuple[str, int, int]]] = {}
        for name, client in table.clients.items():
            self._add_client(name, client)

    def _add_client(self, name: str, client: Client) -> None:
        known = {id(op): effects(op, name) for op in client.distinct_ops()}
        self.steps[name] = steps = client.map_steps(lambda step: [known[id(op)] for op in step])
        phases_of: dict[int, list[int]] = defaultdict(list)
        for phase, step in enumerate(steps):
            phases_of[id(step)].append(phase)
        for phases in phases_of.values():
            for position, op in enumerate(steps[phases[0]]):
                if op.writes is not None:
                    site = Site(phases, position, op)
                    for owner in op.receivers:
                        self.writers[owner, op.writes].append(site)
                if op.flag is not None:
                    for flag in op.flagged:
                        self.storers[flag].append(Site(phases, position, op))
                if op.watched:
                    self.watchers[op.watched][name] = None
                if op.tally is not None:
                    self.waiters[op.at, op.tally][name] = None

    def round_of(self, client: str) -> Iterator[Effects]:
        """The client's operations, once for all the steps that share them."""
        return (
            op for step in {id(step): step for step in self.steps[client]}.values() for op in step
        )

    def value(self, op: Effects, step: int, flag: Place) -> int:
        """What an operation stores in a flag, or awaits there, in some step."""
        return op.value + step // self.period * self.table.clients[flag[0]].flags[flag[1]].stride

    def helpers(self, op: Effects) -> list[str]:
        """The clients that count or store what `op` waits for."""
        feeders = self.feeders.get((op.at, op.tally or ""), ())
        stores = self.storers.get((op.at, op.flag or ""), ())
        return [client for client, _ in feeders] + [store.client for _, _, store in stores]

    def overlapping(self, span: Span) -> list[Span]:
        """The spans that writes have, and that overlap this one."""
        if span not in self._spans:
            ranges = {site.op.range: None for site in self.writers.get(span[0], ())}
            self._spans[span] = [(span[0], it) for it in ranges if overlap(it, span[1])]
        return self._spans[span]

    def last_writes(self, span: Span, expected: Label) -> list[tuple[str, int, int]]:
        """For each writer to the span, its last write with a label up to `expected`, as (client,
        step less the expected one, index in the step). That step may lie before step 0."""
        key = span, (expected[0] % self.period, expected[1])
        if key not in self._last_writes:
            last: dict[str, tuple[int, int]] = {}
            for phases, position, op in self.writers.get(span[0], ()):
                if not overlap(op.range, span[1]):
                    continue
                shift, version = op.label(0)
                latest = -shift - (version > expected[1])
                back = min([(expected[0] + latest - phase) % self.period for phase in phases])
                write = (latest - back, position)
                last[op.client] = max(write, last.get(op.client, write))
            self._last_writes[key] = [(client, *write) for client, write in last.items()]
        return self._last_writes[key]

    @cached_property
    def feeders(self) -> dict[Place, set[tuple[str, Route]]]:
        """For each counter, the clients that raise it, and what their counts stay behind."""
        feeders: dict[Place, set[tuple[str, Route]]] = defaultdict(set)
        for op in (op for name in self.steps for op in self.round_of(name) if op.injects):
            for counter in op.counted:
                feeders[counter].add((op.client, route(op)))
            if op.done is not None:
                feeders[op.at, op.done].add((op.client, "free"))
        return feeders


def route(op: Effects) -> Route:
    return "fenced" if op.fence else "ordered" if op.ordered else "free"
