"""The flat form as arrays of the structs in native/machine.h."""

import numpy as np

from tallyproof.base.arrays import Array, group_starts, sort_order
from tallyproof.table import op_name
from tallyproof.table.flat import ABSENT, PLAIN, ZEROS, Flat
from tallyproof.table.kinds import OPERATIONS


def native_table(flat: Flat) -> tuple[tuple[int, ...], tuple[Array, ...]]:
    """The integers of a `Program`, and the arrays that it points to."""
    table, ops, copies, tallies = flat.table, flat.ops, flat.copies, flat.tallies
    active = np.diff(flat.first_op) > 0
    first_step = np.where(active, (np.cumsum(active) - 1) * flat.period, ABSENT)
    steps = group_starts(first_step[ops.client] + ops.step, int(active.sum()) * flat.period)
    kinds = flat.column(lambda op: OPERATIONS.index(op_name(op)), np.int8)
    op_records = _records(
        int64=[ops.amount, ops.lag],
        int32=[
            ops.read,
            ops.stored,
            np.maximum(ops.counter, ops.done),
            tallies.of_op,
            ops.first_copy[:-1],
            np.diff(ops.first_copy),
        ],
        int8=[kinds, ops.waits, ops.polls, ops.sort == PLAIN],
    )
    op, buffer = flat.writes()
    client, step = ops.client[op], ops.step[op]
    delay = np.where(ops.sort[op] == ZEROS, ops.lag[op] - 1, 0)
    phase, index = (step - delay) % flat.period, op - steps[first_step[client] + step]
    order = sort_order(buffer.astype(np.int64) * flat.period + phase)
    integers = (
        *(flat.period, min(table.counter_capacity, 2**63 - 1), table.backpressure == "network"),
        *(len(flat.names), len(flat.buffer_keys), len(flat.counter_keys), len(tallies.client)),
        int(flat.lane.max(initial=ABSENT)) + 1,
    )
    return integers, (
        _records(int64=[first_step, flat.depths]),
        steps,
        op_records,
        _records(int32=[copies.to, copies.buffer, copies.counter, flat.lane]),
        group_starts(buffer, len(flat.buffer_keys)),
        _records(int64=[delay], int32=[phase, client, index])[order],
        _records(int64=[flat.starts, tallies.first[:-1], np.diff(tallies.first)]),
    )


def _records(**runs: list[Array]) -> Array:
    """An array of C structs, from the columns of its fields of each type, in order."""
    types = [kind for kind, columns in runs.items() for _ in columns]
    layout = np.dtype([(f"f{index}", kind) for index, kind in enumerate(types)], align=True)
    return np.rec.fromarrays([column for columns in runs.values() for column in columns], layout)
