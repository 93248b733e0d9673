"""The one lowering: operations with numbers for names, for the C and for the hardware's tables."""

from itertools import count
from typing import NamedTuple, assert_never

from tallyproof.layout.memory import Layout, Placed
from tallyproof.table import Table, op_name
from tallyproof.table.effects import Effects
from tallyproof.table.kinds import OPERATIONS

NONE = -1


class Target(NamedTuple):
    """Where an operation's data and counts go."""

    client: int
    buffer: int
    offset: int  # of its slot in the buffer
    counter: int
    flag: int


class Instruction(NamedTuple):
    kind: int
    buffer: int  # that it reads
    counter: int  # that it waits on or resets, or that its fetches raise
    flag: int  # that it awaits, or stores in at once
    targets: list[Target]


class Lowering:
    """Clients are numbered in the table's order, and what they own by owner and name."""

    def __init__(self, table: Table) -> None:
        self.table, self.layout = table, Layout(table)
        self.clients = {name: number for number, name in enumerate(table.clients)}
        self.buffers = {
            (c, n): it for c, own in self.layout.buffers.items() for n, it in own.items()
        }
        self.counters = {
            (c, n): it for c, own in self.layout.counters.items() for n, it in own.items()
        }
        self.flags = {(c, n): it for c, own in self.layout.flags.items() for n, it in own.items()}
        self.buffer: dict[tuple[str, str | None], int] = dict(zip(self.buffers, count()))
        self.counter: dict[tuple[str, str | None], int] = dict(zip(self.counters, count()))
        self.flag: dict[tuple[str, str | None], int] = dict(zip(self.flags, count()))
        self.instructions = {it: self._lower(it) for it in self.layout.placed}

    def _lower(self, placed: Placed) -> Instruction:
        op, slots = placed.op, placed.slots
        targets = [
            Target(
                self.clients[owner],
                self.buffer.get((owner, op.writes), NONE),
                slots[index].offset if slots else 0,
                self.counter.get((owner, op.counts), NONE),
                self.flag.get((owner, op.flag), NONE),
            )
            for index, owner in enumerate(op.receivers if slots or op.injects else ())
        ]
        return Instruction(
            OPERATIONS.index(op_name(op.op)),
            self.buffer.get((op.at, op.reads), NONE),
            self.counter.get((op.at, op.done if op.tally is None else op.tally), NONE),
            NONE if op.injects else self.flag.get((op.at, op.flag), NONE),
            targets,
        )


def passes_above(op: Effects) -> bool:
    """The bit that stands for an await's test."""
    match op.test:
        case "==":
            return False
        case ">=":
            return True
        case _:
            assert_never(op.test)
