"""A table as the numbers that ocaml/table_file.ml reads. Both are trusted, so both are short."""

from array import array
from collections import defaultdict
from itertools import count
from typing import BinaryIO, assert_never

from tallyproof.errors import InputError
from tallyproof.table import (
    Await,
    Clear,
    Compute,
    Drain,
    Op,
    Post,
    Quiet,
    Read,
    Reset,
    Send,
    Store,
    Table,
    Wait,
    Write,
    op_name,
)
from tallyproof.table.kinds import OPERATIONS

LARGEST = 2**62 - 1  # of OCaml's integers; what is safe with less capacity is safe with more


def encode_table(table: Table, out: BinaryIO) -> list[str | None]:
    """Write the table, and return the names of buffers and counters in the order of their numbers.

    Numbers are 64-bit integers in the byte order of this machine. -1 stands for no name.
    """
    if table.format > 1:
        raise InputError("format 2 is not supported here yet")
    client = {key: number for number, key in enumerate(table.clients)}
    name: dict[str | None, int] = defaultdict(count().__next__, {None: -1})

    def encode(op: Op, me: int) -> tuple[int, ...]:
        def at(stated: str | None) -> int:
            return me if stated is None else client[stated]

        match op:
            case Send():
                to = [client[key] for key in op.destinations]
                send = (len(to), *to, name[op.buffer], name[op.counter], op.packets)
                send += (op.ordered, op.accumulate, op.drain, op.source is not None)
                fetch = (at(op.from_), name[op.source], op.lag or 0, name[op.done])
                return send if op.source is None else send + fetch
            case Post():
                return (client[op.to], name[op.buffer], op.max, op.ordered, op.drain)
            case Wait():
                return (at(op.at), name[op.counter], op.count, op.drain)
            case Read() | Clear():
                return (at(op.at), name[op.buffer], op.lag)
            case Write():
                return (at(op.at), name[op.buffer], op.accumulate)
            case Reset():
                return (at(op.at), name[op.counter])
            case Drain() | Compute():
                return ()
            case Store() | Await() | Quiet():
                raise InputError("format 2 is not supported here yet")
            case _:
                assert_never(op)

    capacity = min(table.counter_capacity, LARGEST)
    out.write(array("q", [table.period, capacity, table.backpressure == "pair", len(client)]))
    for me, program in enumerate(table.clients.values()):
        numbers = [program.fifo or 0, len(program.start)]
        for counter, value in program.start.items():
            numbers += (name[counter], value)
        distinct = program.distinct_ops()
        numbers.append(len(distinct))
        for op in distinct:
            numbers += (OPERATIONS.index(op_name(op)), *encode(op, me))
        position = dict(zip(map(id, distinct), count()))
        numbers.append(len(program.steps))
        for step in program.steps:
            numbers.append(len(step))
            numbers += map(position.__getitem__, map(id, step))
        out.write(array("q", numbers))
    return list(name)[1:]
