"""A table as the numbers that ocaml/table_file.ml reads. Both are trusted, so both are short."""

from array import array
from collections import defaultdict
from functools import cache
from itertools import count
from typing import BinaryIO, assert_never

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
)
from tallyproof.table.kinds import OPERATIONS
from tallyproof.table.ops import Range

LARGEST = 2**62 - 1  # of OCaml's integers; what is safe with less capacity is safe with more
_TESTS = {"==": 1, ">=": 0}


@cache
def _number_of(kind: type) -> int:
    return OPERATIONS.index(kind.__name__.lower())


def encode_table(table: Table, out: BinaryIO) -> list[str]:
    """Write the table, and return the names of buffers, counters and flags by their numbers.

    Numbers are 64-bit integers in the byte order of this machine. What may be absent comes after
    a 1, or else is a 0.
    """
    client = {key: number for number, key in enumerate(table.clients)}
    name: dict[str, int] = defaultdict(count().__next__)

    def access(buffer: str, version: int, part: Range | None) -> tuple[int, ...]:
        return (name[buffer], version, 0) if part is None else (name[buffer], version, 1, *part)

    def at(stated: str | None, me: int) -> int:
        return me if stated is None else client[stated]

    def send(op: Send, me: int) -> tuple[int, ...]:
        to = [client[key] for key in op.destinations]
        how = (op.packets, at(op.from_, me), op.ordered, op.fence, op.drain, op.accumulate)
        writes = (0,) if op.buffer is None else (1, *access(op.buffer, op.version, op.range))
        reads: tuple[int, ...] = (0,)
        if op.source is not None:
            reads = (1, *access(op.source, op.source_version, op.source_range), op.lag or 0)
        counter = (0,) if op.counter is None else (1, name[op.counter])
        done = (0,) if op.done is None else (1, name[op.done])
        flag = (0,) if op.flag is None else (1, name[op.flag], op.value or 0)
        return (len(to), *to, *how, *writes, *reads, *counter, *done, *flag)

    def encode(op: Op, me: int) -> tuple[int, ...]:
        match op:
            case Send():
                return send(op, me)
            case Wait():
                return (at(op.at, me), name[op.counter], op.count, op.drain)
            case Read() | Clear():
                return (at(op.at, me), *access(op.buffer, op.version, op.range), op.lag)
            case Compute() | Drain():
                return ()
            case Post():
                written = access(op.buffer, op.version, op.range)
                return (client[op.to], *written, op.max, op.ordered, op.drain)
            case Write():
                return (at(op.at, me), *access(op.buffer, op.version, op.range), op.accumulate)
            case Reset():
                return (at(op.at, me), name[op.counter])
            case Store():
                return (at(op.at, me), name[op.flag], op.value)
            case Await():
                return (at(op.at, me), name[op.flag], op.value, _TESTS[op.test], op.drain)
            case Quiet():
                return (op.drain,)
            case _:
                assert_never(op)

    capacity = min(table.counter_capacity, LARGEST)
    out.write(array("q", [table.period, capacity, table.backpressure == "pair", len(client)]))
    for me, program in enumerate(table.clients.values()):
        numbers = [program.fifo or 0]
        starts = {key: flag.start for key, flag in program.flags.items()}
        strides = {key: flag.stride for key, flag in program.flags.items()}
        for declared in program.start, program.limits, starts, strides:
            numbers.append(len(declared))
            for key, value in declared.items():
                numbers += (name[key], value)
        distinct = program.distinct_ops()
        numbers.append(len(distinct))
        for op in distinct:
            numbers += (_number_of(type(op)), *encode(op, me))
        position = dict(zip(map(id, distinct), count()))
        numbers.append(len(program.steps))
        for step in program.steps:
            numbers.append(len(step))
            numbers += map(position.__getitem__, map(id, step))
        out.write(array("q", numbers))
    return list(name)
