"""Gives a table its versions, from one reference run.

If the numbered table is proved, every execution has the dataflow of that run. If the protocol has a
race, the prover finds the other order. So nothing here needs to be trusted.
"""

from collections.abc import Callable, Collection

import numpy as np
from msgspec.structs import replace

from tallyproof.base.arrays import Array
from tallyproof.base.memory import without_cycle_collection
from tallyproof.numbering.labels import Numbering, Numbers
from tallyproof.numbering.run import ReferenceRun
from tallyproof.table import Op, Table
from tallyproof.table.edit import read_keys
from tallyproof.table.effects import Place
from tallyproof.table.flat import Flat
from tallyproof.table.rules import runnable_flat


def with_versions(table: Table, buffers: Collection[Place] | None = None) -> Table:
    """The table with the least versions for `buffers`, by default all, that keep the run's order
    among the accesses that conflict. It becomes format 2 if it needs to.

    A read keeps the step that its lag names, and sees what that step has written by then. With the
    lag `LATEST`, a read of any buffer gets the lag of the latest write, as do the clears of
    `buffers`. The result may be ill formed only for what is wrong in every order.
    """
    return numbered(ReferenceRun(runnable_flat(table)), buffers)


def numbered(
    run: ReferenceRun, buffers: Collection[Place] | None, warn: Callable[[str], None] | None = None
) -> Table:
    flat, numbering = run.flat, Numbering(run, buffer_mask(run.flat, buffers))
    numbers = numbering.numbers(found := numbering.labels())
    if warn is not None:
        for op in _one_a_line(flat, numbering.early_reads(found, numbers)):
            warn(
                f"{flat.describe(op)}: reads a part of {flat.effects(op).reads!r} before its step "
                "writes it, and so gets older data there; if that is meant, read with `.latest()`"
            )
        for op in _one_a_line(flat, numbering.unread_sends()) if run.repeats else ():
            warn(
                f"{flat.describe(op)}: in the reference run, what it sends to "
                f"{flat.effects(op).writes!r} is overwritten before any read, and a repair keeps "
                "that; if it is meant to be read, make the next write wait for the reader"
            )
    return relabelled(flat, numbers)


def _one_a_line(flat: Flat, ops: Array) -> list[int]:
    return sorted({flat.op(op).line: op for op in reversed(ops.tolist())}.values())


def buffer_mask(flat: Flat, buffers: Collection[Place] | None) -> Array:
    """Which of the table's buffers are among `buffers`, and are no constants."""
    chosen = flat.declared(flat.buffer_keys, lambda it: dict.fromkeys(it.constants, 0), 1) > 0
    if buffers is None:
        return chosen
    wanted, names = set(buffers), map(flat.buffer_name, range(len(chosen)))
    return np.asarray(chosen & np.fromiter(map(wanted.__contains__, names), np.bool_, len(chosen)))


def relabelled(flat: Flat, numbers: Numbers) -> Table:
    """The table with these numbers. Steps and operations that are still equal stay shared."""
    table, rows = flat.table, np.stack([flat.row, *numbers], axis=1, dtype=np.int64)
    ops: dict[tuple[int, ...], Op] = {}
    steps: dict[bytes, list[Op]] = {}

    def relabel(key: tuple[int, ...]) -> Op:
        row, version, read_version, lag = key
        op = flat.distinct[row]
        changes = {} if lag < 0 else read_keys(op, version=read_version, lag=lag)
        if version >= 0:
            changes["version"] = version
        ops[key] = op = replace(op, **changes) if changes else op
        return op

    clients, begin = dict(table.clients), 0
    with without_cycle_collection():
        for name, client in table.clients.items():
            new = []
            for step in client.steps:
                own, begin = rows[begin : begin + len(step)], begin + len(step)
                if (key := own.tobytes()) not in steps:
                    steps[key] = [ops.get(it) or relabel(it) for it in map(tuple, own.tolist())]
                new.append(steps[key])
            clients[name] = replace(client, steps=new)
    versioned = max(numbers.version.max(), numbers.read_version.max()) > 0
    return replace(table, format=2 if versioned else table.format, clients=clients)
