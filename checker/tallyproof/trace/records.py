"""A table as arrays of the structs in native/machine.h."""

import numpy as np

from tallyproof.base.arrays import Array, group_starts, number_keys, sort_order
from tallyproof.table.flat import CLEAR, OP_TYPES, POST, RESET, SEND, WAIT, WRITE, Flat
from tallyproof.trace.reader import ACTIONS

NONE = -1
_FIRST_ACTIONS = {SEND: "inject", POST: "choose"}
_ACTION_OF_KIND = [
    ACTIONS.index(_FIRST_ACTIONS.get(kind, op.__name__.lower())) for kind, op in enumerate(OP_TYPES)
]


def program(flat: Flat) -> tuple[tuple[int, ...], tuple[Array, ...]]:
    """The integers of a `Program`, and the arrays that it points to."""
    table, ops, copies, clients = flat.table, flat.ops, flat.copies, len(flat.names)

    active = np.diff(flat.first_op) > 0
    first_step = np.where(active, (np.cumsum(active) - 1) * flat.period, NONE)
    steps = group_starts(first_step[ops.client] + ops.step, int(active.sum()) * flat.period)
    depths = [client.fifo or 0 for client in table.clients.values()]

    # Each counter's waiters have consecutive tallies. A counter's resetter is its waiter.
    waits = np.flatnonzero((ops.kind == WAIT) | (ops.kind == RESET))
    waiters, numbers = number_keys(
        ops.counter[waits].astype(np.int64) * clients + ops.client[waits]
    )
    tally = np.full(len(ops.kind), NONE, np.int32)
    tally[waits] = numbers
    first_tally = group_starts(waiters // clients, len(flat.counter_keys))

    ordered = np.flatnonzero(ops.ordered[copies.op])
    senders = ops.client[copies.op[ordered]].astype(np.int64)
    lanes, numbers = number_keys(senders * clients + copies.to[ordered])
    lane = np.full(len(copies.op), NONE, np.int32)
    lane[ordered] = numbers

    op_records = _records(
        int64=[ops.amount, ops.lag],
        int32=[ops.buffer, ops.counter, tally, ops.first_copy[:-1], np.diff(ops.first_copy)],
        int8=[np.array(_ACTION_OF_KIND, np.int8)[ops.kind], ops.polls, ~ops.accumulate],
    )
    integers = (
        *(flat.period, min(table.counter_capacity, 2**63 - 1), table.backpressure == "network"),
        *(clients, len(flat.buffer_keys), len(flat.counter_keys), len(waiters), len(lanes)),
    )
    return integers, (
        _records(int64=[first_step, np.array(depths)]),
        steps,
        op_records,
        _records(int32=[copies.to, copies.buffer, copies.counter, lane]),
        *_writers(flat, steps, first_step),
        _records(int64=[_starts(flat), first_tally[:-1], np.diff(first_tally)]),
    )


def _writers(flat: Flat, steps: Array, first_step: Array) -> tuple[Array, Array]:
    """Where each buffer's writers start, and the writers, by buffer and then by phase."""
    ops, copies = flat.ops, flat.copies
    stores = np.flatnonzero((ops.kind == WRITE) | (ops.kind == CLEAR))
    sent = copies.buffer != NONE
    op = np.concatenate([stores, copies.op[sent]])
    buffer = np.concatenate([ops.buffer[stores], copies.buffer[sent]])
    client, step = ops.client[op], ops.step[op]
    delay = np.where(ops.kind[op] == CLEAR, ops.lag[op] - 1, 0)
    phase = (step - delay) % flat.period
    index = op - steps[first_step[client] + step]
    order = sort_order(buffer.astype(np.int64) * flat.period + phase)
    writers = _records(int64=[delay[order]], int32=[phase[order], client[order], index[order]])
    return group_starts(buffer, len(flat.buffer_keys)), writers


def _starts(flat: Flat) -> Array:
    starts = np.zeros(len(flat.counter_keys), np.int64)
    owners = [bool(client.start) for client in flat.table.clients.values()]
    for counter in np.flatnonzero(np.array(owners)[flat.counter_keys // len(flat.words)]):
        owner, name = flat.counter_name(int(counter))
        starts[counter] = flat.table.clients[owner].start.get(name, 0)
    return starts


def _records(**runs: list[Array]) -> Array:
    """An array of C structs, from the columns of its fields of each type, in order."""
    fields = [(kind, column) for kind, columns in runs.items() for column in columns]
    layout = np.dtype([(f"f{i}", kind) for i, (kind, _) in enumerate(fields)], align=True)
    records = np.zeros(len(fields[0][1]), layout)
    for i, (_, column) in enumerate(fields):
        records[f"f{i}"] = column
    return records
