"""What a protocol has said about one client so far."""

import sys
from collections.abc import Mapping
from operator import index
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from tallyproof.base.limits import MAX_COUNT
from tallyproof.model.numbers import Number
from tallyproof.model.steps import Calendar, When
from tallyproof.table import Op, Wait
from tallyproof.table.schema import Element, Membership

if TYPE_CHECKING:
    from tallyproof.model.places import Part


def whole(name: str, value: int, least: int = 0) -> int:
    """`value` as a plain int, if it is in the range that a table allows."""
    if type(value) is int and least <= value <= MAX_COUNT:
        return value
    if not hasattr(value, "__index__") or not least <= index(value) <= MAX_COUNT:
        raise ValueError(f"{name} must be a whole number from {least} to 2^53, not {value!r}")
    return index(value)


def truth(name: str, value: bool) -> bool:
    """`value` as a plain bool. Text such as "no" would otherwise count as true."""
    if value is True or value is False:
        return value
    if value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


class DerivedWait(msgspec.Struct, frozen=True):
    """A wait for whatever was sent to a counter of `owner`, `lag` steps ago."""

    wait: Wait
    owner: "Program"
    lag: int


class Pending(msgspec.Struct, frozen=True, gc=False):
    """An operation that lacks its ranges, or its flag's value."""

    op: Op
    read: "Part"
    written: "Part"
    value: Number | None
    numbers: tuple[Number, ...]  # its value and its indices, where they depend on the step


class Fence(NamedTuple):
    line: str


Statement = Op | Pending | Fence


class Buffer(NamedTuple):
    """A declared buffer. An array has `length` items of `item` bytes."""

    reused: bool
    constant: bool
    type: Element | None
    length: int | None = None
    item: int = 0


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
        self.runs: list[tuple[When, list[Statement] | DerivedWait]] = []
        self.buffers: dict[str, Buffer] = {}
        self.flags: dict[str, int] = {}  # their start values
        self.limits: dict[str, int] = {}
        self.barriers: dict[str, int] = {}  # their arrivals a phase
        self.waits: dict[tuple[Wait, int], Wait] = {}  # so that those of a loop are one object
        self.pending: list[Pending] = []
        self.fences = False
        self.asks_latest = False
        self.orders = False  # it has a quiet, or a send with a fence
        self.arrivals: dict[str, dict[When, int]] = {}  # by counter
        self.collectives: list[tuple[When, Membership]] = []  # their steps are filled in later
        self._calendar = calendar
        self._when: When | None = None
        self._ops: list[Statement] = []

    def declare(
        self, unit: str, priority: int, fifo: int | None, polls: bool, start: Mapping[str, int]
    ) -> None:
        if self.unit is not None:
            raise ValueError(f"client {self.name} is declared twice")
        self.polls = truth("polls", polls)
        if polls and fifo is None:
            raise ValueError(f"client {self.name} polls, but has no fifo")
        self.unit, self.priority = sys.intern(unit), index(priority)
        self.fifo = None if fifo is None else whole("fifo", fifo, 1)
        self.start = {sys.intern(name): whole("start", count) for name, count in start.items()}

    def add(self, op: Statement) -> None:
        if self._when is not self._calendar.now:
            self._when, self._ops = self._calendar.now, []
            self.runs.append((self._when, self._ops))
        self._ops.append(op)

    def add_pending(self, pending: Pending) -> None:
        if self._calendar.now.mask:
            self.pending.append(pending)
        self.add(pending)

    @property
    def needs_format_2(self) -> bool:
        declared = any(it.reused or it.constant for it in self.buffers.values())
        declared |= any(member.kind for _, member in self.collectives)
        return declared or self.orders or self.fences or bool(self.flags or self.limits)

    def add_derived(self, wait: DerivedWait) -> None:
        self._when = None
        self.runs.append((self._calendar.now, wait))

    def join(self, membership: Membership) -> None:
        self.collectives.append((self._calendar.now, membership))

    def expect(self, counter: str, count: int) -> None:
        """Note that `counter` goes up by `count` in each of the current steps."""
        now = self._calendar.now
        if counter not in self.arrivals:
            self.arrivals[counter] = {now: count}
            return
        try:
            self.arrivals[counter][now] += count
        except KeyError:
            self.arrivals[counter][now] = count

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
