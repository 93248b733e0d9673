"""The machine's vocabulary: what each operation reads, writes, counts, blocks on and polls.

Analyses ask `effects`, and do not look at an operation's kind. So an operation made of these
effects needs no change in them, and one that is missing here is refused by all of them.
"""

from collections.abc import Iterator
from typing import Literal, Never, NoReturn, assert_never

import msgspec

from tallyproof.errors import InputError
from tallyproof.table.ops import (
    Await,
    Clear,
    Compute,
    Drain,
    Op,
    Post,
    Quiet,
    Range,
    Read,
    Reset,
    Send,
    Store,
    Test,
    Wait,
    Write,
)
from tallyproof.table.schema import Table

Place = tuple[str, str]  # a buffer or a counter: its client and its name
Sort = Literal["plain", "accumulating", "message", "zeros"]  # of a write
# What holds an operation up: a jam, a counter that is short, messages in the client's FIFO, a
# flag's value, or the client's own packets in flight.
Block = Literal["nothing", "network", "counter", "fifo", "flag", "arrivals"]
Label = tuple[int, int]  # a step, and a version doubled so that a clear's half is whole


class Effects(msgspec.Struct, frozen=True, gc=False):
    """What `op` does when `client` runs it.

    An operation that injects has its effects later, once for each packet and destination: it
    reads when the packet fetches, and writes and counts when it lands. Any other has them at once.
    """

    op: Op
    client: str
    at: str  # whose buffers and counters it names, but for those at `to`
    blocks: Block = "nothing"
    polls: bool = False  # the client pops its FIFO while it is here
    amount: int = 0  # packets, the most messages, or counts waited for
    to: tuple[str, ...] = ()
    ordered: bool = False
    reads: str | None = None
    lag: int = 0
    writes: str | None = None
    sort: Sort = "plain"
    counts: str | None = None  # the counter that a landing raises
    done: str | None = None  # the counter that a fetch raises
    tally: str | None = None  # the counter that it waits on or resets
    resets: bool = False
    bytes: int = 0  # of one packet, message or store
    slot: int | None = None
    version: int = 0  # of its write
    range: Range | None = None
    read_version: int = 0
    read_range: Range | None = None
    fence: bool = False
    flag: str | None = None  # that it awaits, or else stores in as it would write
    value: int = 0
    test: Test = "=="

    @property
    def injects(self) -> bool:
        return self.blocks == "network"

    @property
    def posts(self) -> bool:
        """Whether the data chooses how many it injects, and they land when they are popped."""
        return self.sort == "message"

    @property
    def plain(self) -> bool:
        """Whether its write replaces what was there."""
        return self.sort in ("plain", "zeros")

    def label(self, step: int) -> Label:
        """Of its write, when it is issued in `step`."""
        zeros = self.sort == "zeros"
        return step - zeros * self.lag, 2 * self.version + zeros

    def expects(self, step: int) -> Label:
        return step - self.lag, 2 * self.read_version

    def passes(self, held: int, wanted: int) -> bool:
        """Whether its await is satisfied when the flag holds `held`."""
        match self.test:
            case "==":
                return held == wanted
            case ">=":
                return held >= wanted
            case _:
                assert_never(self.test)

    @property
    def receivers(self) -> tuple[str, ...]:
        """The clients at which it writes or counts."""
        return self.to if self.injects or self.writes is None else (self.at,)

    @property
    def read(self) -> Place | None:
        return None if self.reads is None else (self.at, self.reads)

    @property
    def written(self) -> list[Place]:
        return [] if self.writes is None else [(owner, self.writes) for owner in self.receivers]

    @property
    def counted(self) -> list[Place]:
        """The counters that its packets raise by landing."""
        return [] if self.counts is None else [(owner, self.counts) for owner in self.to]

    @property
    def raised(self) -> list[Place]:
        """Those, and the one that they raise by fetching."""
        return self.counted + ([] if self.done is None else [(self.at, self.done)])

    @property
    def awaited(self) -> Place | None:
        return (
            (self.at, self.tally) if self.blocks == "counter" and self.tally is not None else None
        )

    @property
    def watched(self) -> Place | None:
        """The flag that it awaits."""
        return (self.at, self.flag) if self.blocks == "flag" and self.flag is not None else None

    @property
    def waits_on(self) -> Place | None:
        """That counter or flag."""
        return self.awaited or self.watched

    @property
    def flagged(self) -> list[Place]:
        """The flags that it stores in."""
        if self.flag is None or self.blocks == "flag":
            return []
        return [(owner, self.flag) for owner in (self.to if self.injects else (self.at,))]


def overlap(one: Range | None, other: Range | None) -> bool:
    """None is the whole buffer."""
    return one is None or other is None or (one[0] < other[1] and other[0] < one[1])


def effects(op: Op, client: str) -> Effects:
    stated = getattr(op, "at", None)
    at = client if stated is None else stated
    match op:
        case Send():  # the commonest, and so first; with keywords it takes three times as long
            return Effects(
                op,
                client,
                client if op.from_ is None else op.from_,
                "network",
                op.drain,
                op.packets,
                op.destinations,
                op.ordered,
                op.source,
                op.lag or 0,
                op.buffer,
                "accumulating" if op.accumulate else "plain",
                op.counter,
                op.done,
                None,  # no tally
                False,  # and no reset
                op.bytes,
                op.slot,
                op.version,
                op.range,
                op.source_version,
                op.source_range,
                op.fence,
                op.flag,
                op.value or 0,
            )
        case Read():
            return Effects(
                op,
                client,
                at,
                reads=op.buffer,
                lag=op.lag,
                read_version=op.version,
                read_range=op.range,
            )
        case Wait():
            return Effects(op, client, at, "counter", op.drain, op.count, tally=op.counter)
        case Compute():
            return Effects(op, client, at)
        case Write():
            return Effects(
                op,
                client,
                at,
                writes=op.buffer,
                sort="accumulating" if op.accumulate else "plain",
                bytes=op.bytes,
                slot=op.slot,
                version=op.version,
                range=op.range,
            )
        case Post():
            return Effects(
                op,
                client,
                at,
                "network",
                op.drain,
                op.max,
                (op.to,),
                op.ordered,
                writes=op.buffer,
                sort="message",
                bytes=op.bytes,
                version=op.version,
                range=op.range,
            )
        case Clear():
            return Effects(
                op,
                client,
                at,
                reads=op.buffer,
                lag=op.lag,
                writes=op.buffer,
                sort="zeros",
                version=op.version,
                range=op.range,
                read_version=op.version,
                read_range=op.range,
            )
        case Reset():
            return Effects(op, client, at, tally=op.counter, resets=True)
        case Drain():
            return Effects(op, client, at, "fifo", polls=True)
        case Store():
            return Effects(op, client, at, flag=op.flag, value=op.value)
        case Await():
            return Effects(
                op, client, at, "flag", op.drain, flag=op.flag, value=op.value, test=op.test
            )
        case Quiet():
            return Effects(op, client, at, "arrivals", op.drain)
        case _:
            _refuse(op, client)


def _refuse(op: Never, client: str) -> NoReturn:
    """`assert_never`, with an error for users."""
    raise InputError(f"clients.{client}: the machine has no operation {op!r}")


def polls(op: Op) -> bool:
    """Whether a client pops its FIFO while it is at this operation."""
    return effects(op, "").polls


def all_effects(table: Table) -> Iterator[Effects]:
    """Those of each client's operations, once for all the steps that share one."""
    for name, client in table.clients.items():
        for op in client.distinct_ops():
            yield effects(op, name)
