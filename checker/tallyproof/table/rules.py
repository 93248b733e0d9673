"""What makes a table well formed, beyond the types of its keys."""

from collections.abc import Callable

import numpy as np

from tallyproof.base import limits
from tallyproof.base.arrays import Array, number_keys
from tallyproof.errors import InputError
from tallyproof.table.flat import (
    CLEAR,
    POST,
    READ,
    RESET,
    SEND,
    UNKNOWN_CLIENT,
    WAIT,
    WRITE,
    Flat,
    flatten,
)
from tallyproof.table.ops import op_name
from tallyproof.table.schema import Table

PLAIN, ACCUMULATING, MESSAGE = range(3)
SORTS = ("plain", "accumulating", "message")


def check_rules(table: Table) -> list[str]:
    """Raise `InputError` unless the table is well formed, and return its warnings."""
    return find_warnings(checked_flat(table))


def checked_flat(table: Table) -> Flat:
    """The table's arrays, or `InputError` if it is not well formed."""
    _check_shape(table)
    flat = flatten(table)
    _check_references(flat)
    _check_fifos(flat)
    _check_resets(flat)
    _check_buffers(flat)
    return flat


def describe_place(flat: Flat, op: int) -> str:
    """Where an operation stands, in the table and in its model."""
    client, step, index = flat.locate(op)
    source = f", {flat.op(op).line}" if flat.op(op).line else ""
    return f"clients.{client}.steps[{step}][{index}] ({op_name(flat.op(op))}{source})"


def _check_shape(table: Table) -> None:
    period = table.period
    if period == 0:
        raise InputError("clients: no client is active: none has an operation")
    operations = 0
    for name, client in table.clients.items():
        if client.active and len(client.steps) != period:
            raise InputError(
                f"clients.{name}.steps: has {len(client.steps)} steps, but the first active "
                f"client has {period}; all must have the same period"
            )
        if client.fifo is not None and client.fifo < 1:
            raise InputError(f"clients.{name}.fifo: a depth must be at least 1")
        if min(client.start.values(), default=0) < 0:
            raise InputError(f"clients.{name}.start: a start value cannot be negative")
        operations += sum(map(len, client.steps))
    if table.counter_bits < 1:
        raise InputError("counter_bits: a width must be at least 1")
    for what, size, limit in (
        ("counter_bits", table.counter_bits, limits.MAX_COUNTER_BITS),
        ("clients", len(table.clients), limits.MAX_CLIENTS),
        ("steps in a round", period, limits.MAX_PERIOD),
        ("operations", operations, limits.MAX_OPERATIONS),
    ):
        if size > limit:
            raise InputError(f"{what}: {size:,} is past the limit of {limit:,}")


def _refuse(flat: Flat, ops: Array, cause: str | Callable[[int], str]) -> None:
    """Fail at the first of `ops`, if there is one."""
    if len(ops):
        op = int(ops[0])
        raise InputError(
            f"{describe_place(flat, op)}: {cause if isinstance(cause, str) else cause(op)}"
        )


def _check_references(flat: Flat) -> None:
    ops, copies = flat.ops, flat.copies

    def missing_client(op: int) -> str:
        named = [getattr(flat.op(op), key, None) for key in ("at", "from_", "to")]
        named += getattr(flat.op(op), "destinations", ())
        unknown = [n for n in named if isinstance(n, str) and n not in flat.table.clients]
        return f"there is no client {unknown[0]!r}"

    _refuse(flat, np.flatnonzero(flat.at == UNKNOWN_CLIENT), missing_client)
    _refuse(flat, copies.op[copies.to < 0], missing_client)
    fan_out = np.diff(ops.first_copy)
    _refuse(flat, np.flatnonzero((ops.kind == SEND) & (fan_out == 0)), "`to` is empty")
    multicast = fan_out[copies.op] > 1
    pairs = np.sort(copies.op[multicast].astype(np.int64) * len(flat.names) + copies.to[multicast])
    _refuse(flat, pairs[1:][np.diff(pairs) == 0] // len(flat.names), "`to` names a client twice")
    _refuse(flat, np.flatnonzero(flat.stray_keys), "`from`, `lag` and `done` need a `source`")
    counted = (ops.kind == SEND) | (ops.kind == WAIT) | (ops.kind == POST)
    _refuse(flat, np.flatnonzero(counted & (ops.amount < 1)), "a count must be at least 1")
    _refuse(flat, np.flatnonzero(ops.lag < 0), "`lag` cannot be negative")


def _check_fifos(flat: Flat) -> None:
    ops, copies = flat.ops, flat.copies
    lacks_fifo = np.array([client.fifo is None for client in flat.table.clients.values()])
    _refuse(
        flat,
        copies.op[(ops.kind[copies.op] == POST) & lacks_fifo[copies.to]],
        lambda op: f"posts to {flat.names[copies.to[ops.first_copy[op]]]!r}, which has no FIFO",
    )
    _refuse(flat, np.flatnonzero(ops.polls & lacks_fifo[ops.client]), "drains, but has no FIFO")


def _check_resets(flat: Flat) -> None:
    ops = flat.ops
    resets, waits = np.flatnonzero(ops.kind == RESET), np.flatnonzero(ops.kind == WAIT)
    if not len(resets):
        return
    lowest = np.full(len(flat.counter_keys), len(flat.names))
    highest = np.full(len(flat.counter_keys), -1)
    np.minimum.at(lowest, ops.counter[waits], ops.client[waits])
    np.maximum.at(highest, ops.counter[waits], ops.client[waits])
    counter, client = ops.counter[resets], ops.client[resets]
    _refuse(
        flat,
        resets[(lowest[counter] != client) | (highest[counter] != client)],
        lambda op: (
            f"only the one client that waits on counter "
            f"{flat.counter_name(ops.counter[op])[1]!r} may reset it"
        ),
    )


def _writes(flat: Flat) -> tuple[Array, Array, Array]:
    """The operation, buffer and sort of every write but the clears."""
    ops, copies = flat.ops, flat.copies
    stores, carried = np.flatnonzero(ops.kind == WRITE), copies.buffer >= 0
    op = np.concatenate([stores, copies.op[carried]])
    buffer = np.concatenate([ops.buffer[stores], copies.buffer[carried]])
    return op, buffer, np.where(ops.kind == POST, MESSAGE, ops.accumulate).astype(np.int8)[op]


def _check_buffers(flat: Flat) -> None:
    ops, period = flat.ops, flat.period
    writer, buffer, sort = _writes(flat)
    readers = np.flatnonzero((ops.buffer >= 0) & (ops.kind != WRITE))
    expected = (ops.step[readers] - ops.lag[readers]) % period
    written = buffer.astype(np.int64) * period + ops.step[writer]
    wanted = ops.buffer[readers].astype(np.int64) * period + expected
    versions, numbers = number_keys(np.concatenate([written, wanted]))
    written, wanted = numbers[: len(written)], numbers[len(written) :]
    sorts = np.zeros((len(SORTS), len(versions)), np.bool_)
    sorts[sort, written] = True
    variety = sorts.sum(axis=0)

    def unwritten(op: int) -> str:
        owner, name = flat.buffer_name(ops.buffer[op])
        step = (ops.step[op] - ops.lag[op]) % period
        return f"nothing writes buffer {name!r} at {owner!r} in step {step} of the round"

    _refuse(flat, readers[variety[wanted] == 0], unwritten)
    for clash in np.flatnonzero(variety[written] > 1)[:1]:
        other = np.flatnonzero((written == written[clash]) & (sort != sort[clash]))[0]
        owner, name = flat.buffer_name(buffer[clash])
        cause = (
            f"buffer {name!r} at {owner!r} gets both {SORTS[sort[clash]]} and "
            f"{SORTS[sort[other]]} writes in one step; the other is "
            f"{describe_place(flat, writer[other])}"
        )
        _refuse(flat, writer[clash : clash + 1], cause)


def find_warnings(flat: Flat) -> list[str]:
    """What is allowed but is probably a slip. Like names on many clients make one warning."""
    ops = flat.ops
    _, buffer, sort = _writes(flat)

    def among(count: int, numbers: Array) -> Array:
        present = np.zeros(count, np.bool_)
        present[numbers[numbers >= 0]] = True
        return present

    def report(keys: Array, text: str) -> list[str]:
        clients, words = np.divmod(keys, len(flat.words))
        found = zip(*np.unique(words, return_index=True, return_counts=True), strict=True)
        return [
            text.format(f"{flat.words[word]!r} at {flat.names[clients[first]]!r}")
            + (f" (and at {times - 1} more)" if times > 1 else "")
            for word, first, times in found
        ]

    buffers = len(flat.buffer_keys)
    waited = among(len(flat.counter_keys), ops.counter[ops.kind == WAIT])
    read = among(buffers, ops.buffer[(ops.kind == READ) | (ops.kind == SEND)])
    cleared = among(buffers, ops.buffer[ops.kind == CLEAR])
    grows = among(buffers, buffer[sort == ACCUMULATING]) & ~among(buffers, buffer[sort == PLAIN])
    waited_names = (
        set(map(flat.counter_name, np.flatnonzero(waited).tolist())) if _has_starts(flat) else ()
    )
    return [
        *report(flat.counter_keys[~waited], "nobody waits on counter {}"),
        *(
            f"nobody waits on counter {counter!r} at {name!r}, which has a start value"
            for name, client in flat.table.clients.items()
            for counter in client.start
            if (name, counter) not in waited_names
        ),
        *report(flat.buffer_keys[~read], "nobody reads buffer {}"),
        *report(flat.buffer_keys[grows & ~cleared], "accumulator {} is never cleared or stored to"),
    ]


def _has_starts(flat: Flat) -> bool:
    return any(client.start for client in flat.table.clients.values())
