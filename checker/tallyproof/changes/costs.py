"""What a table takes of the machine."""

import msgspec

from tallyproof.errors import InputError
from tallyproof.layout.memory import Layout
from tallyproof.table import Table
from tallyproof.timing.estimate import estimate


class Cost(msgspec.Struct, frozen=True, order=True):
    """Of the whole machine. Costs compare by their first field, then their second, and so on."""

    packets: float  # in a mean step, one for each destination; a post counts at its maximum
    bytes: int  # of buffers
    buffers: int
    fifo_entries: int
    counters: int  # and flags
    counter_bits: int  # of the widest

    def __sub__(self, other: "Cost") -> "Cost":
        mine, others = msgspec.structs.astuple(self), msgspec.structs.astuple(other)
        return Cost(*(round(a - b, 6) for a, b in zip(mine, others, strict=True)))


WORDS = {
    "packets": "packets a step",
    "bytes": "bytes",
    "buffers": "buffers",
    "fifo_entries": "FIFO entries",
    "counters": "counters and flags",
    "counter_bits": "counter bits",
}


def cost_of(table: Table) -> Cost:
    layout, clients = Layout(table), table.clients.values()
    packets = sum(it.op.amount * len(it.op.to) * it.phases.bit_count() for it in layout.placed)
    buffers = [buffer for own in layout.buffers.values() for buffer in own.values()]
    counters = [(owner, name) for owner, own in layout.counters.items() for name in own]
    return Cost(
        packets=packets / table.period,
        bytes=sum(buffer.size for buffer in buffers),
        buffers=len(buffers),
        fifo_entries=sum(client.fifo or 0 for client in clients),
        counters=len(counters) + sum(len(client.flags) for client in clients),
        counter_bits=max(
            map(table.capacity, counters), default=table.counter_capacity
        ).bit_length(),
    )


def latency_of(table: Table) -> float | None:
    """The estimate of a step in µs, unless the table cannot be simulated."""
    try:
        return estimate(table).latency_us
    except InputError:
        return None
