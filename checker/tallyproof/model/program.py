"""What a protocol has said about one client so far."""

import sys
from collections.abc import Mapping
from operator import index
from typing import NamedTuple

from tallyproof.base.limits import MAX_COUNT
from tallyproof.model.steps import Calendar, When
from tallyproof.table import Op, Wait
from tallyproof.table.schema import Membership


def whole(name: str, value: int, least: int = 0) -> int:
    """`value` as a plain int, if it is in the range that a table allows."""
    if type(value) is int and least <= value <= MAX_COUNT:
        return value
    if not hasattr(value, "__index__") or not least <= index(value) <= MAX_COUNT:
        raise ValueError(f"{name} must be a whole number from {least} to 2^53, not {value!r}")
    return index(value)


def flag(name: str, value: bool) -> bool:
    """`value` as a plain bool. Text such as "no" would otherwise count as true."""
    if value is True or value is False:
        return value
    if value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


class DerivedWait(NamedTuple):
    """A wait for whatever was sent to a counter of `owner`, `lag` steps ago."""

    wait: Wait
    owner: "Program"
    lag: int


class Program:
    """A client's operations, in runs that apply to the same steps, and what is sent to it."""

    def __init__(self, role: str, node: tuple[int, ...], line: str, calendar: Calendar) -> None:
        self.role = role
        self.node = node
        self.name = sys.intern(f"{role}@{','.join(map(str, node))}")
        self.line = line  # of its first mention
        self.unit: str | None = None  # until it is declared
        self.priority = 0
        self.fifo: int | None = None
        self.polls = False
        self.start: dict[str, int] = {}
        self.runs: list[tuple[When, list[Op] | DerivedWait]] = []
        self.arrivals: dict[str, dict[When, int]] = {}  # by counter
        self.collectives: list[tuple[When, Membership]] = []  # their steps are filled in later
        self._calendar = calendar
        self._when: When | None = None
        self._ops: list[Op] = []

    def declare(
        self, unit: str, priority: int, fifo: int | None, polls: bool, start: Mapping[str, int]
    ) -> None:
        if self.unit is not None:
            raise ValueError(f"client {self.name} is declared twice")
        self.polls = flag("polls", polls)
        if polls and fifo is None:
            raise ValueError(f"client {self.name} polls, but has no fifo")
        self.unit, self.priority = sys.intern(unit), index(priority)
        self.fifo = None if fifo is None else whole("fifo", fifo, 1)
        self.start = {sys.intern(name): whole("start", count) for name, count in start.items()}

    def add(self, op: Op) -> None:
        if self._when is not self._calendar.now:
            self._when, self._ops = self._calendar.now, []
            self.runs.append((self._when, self._ops))
        self._ops.append(op)

    def add_derived(self, wait: DerivedWait) -> None:
        self._when = None
        self.runs.append((self._calendar.now, wait))

    def join(self, membership: Membership) -> None:
        self.collectives.append((self._calendar.now, membership))

    def expect(self, counter: str, count: int) -> None:
        """Note that `counter` goes up by `count` in each of the current steps."""
        now = self._calendar.now
        counts = self.arrivals.get(counter)
        if counts is None:
            self.arrivals[counter] = {now: count}
        else:
            counts[now] = counts.get(now, 0) + count

    def operations(self) -> int:
        """How many operations it has in a round, as long as the round is so far."""
        period = self._calendar.period
        return sum(
            (len(run) if isinstance(run, list) else 1)
            * when.mask.bit_count()
            * period
            // when.period
            for when, run in self.runs
        )
