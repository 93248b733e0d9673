"""What makes a table well formed, beyond the types of its keys."""

from collections.abc import Callable

import numpy as np

from tallyproof.base import limits
from tallyproof.base.arrays import Array, number_keys
from tallyproof.errors import InputError
from tallyproof.table.flat import ACCUMULATING, MESSAGE, PLAIN, SORTS, ZEROS, Flat
from tallyproof.table.ops import Op, Send
from tallyproof.table.schema import Table


def check_rules(table: Table) -> list[str]:
    """Raise `InputError` unless the table is well formed, and return its warnings."""
    return find_warnings(checked_flat(table))


def checked_flat(table: Table) -> Flat:
    """The table's arrays, or `InputError` if it is not well formed."""
    _check_shape(table)
    flat = Flat(table)
    _check_references(flat)
    _check_fifos(flat)
    _check_resets(flat)
    _check_buffers(flat)
    return flat


def _check_shape(table: Table) -> None:
    period = table.period
    if period == 0:
        raise InputError("clients: no client is active: none has an operation")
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
    if table.counter_bits < 1:
        raise InputError("counter_bits: a width must be at least 1")
    for what, size, limit in (
        ("counter_bits", table.counter_bits, limits.MAX_COUNTER_BITS),
        ("clients", len(table.clients), limits.MAX_CLIENTS),
        ("steps in a round", period, limits.MAX_PERIOD),
        ("operations", table.operations, limits.MAX_OPERATIONS),
    ):
        if size > limit:
            raise InputError(f"{what}: {size:,} is past the limit of {limit:,}")


def _refuse(flat: Flat, ops: Array, cause: str | Callable[[int], str]) -> None:
    """Fail at the first of `ops`, if there is one. They are numbers, or a mask."""
    for op in (np.flatnonzero(ops) if ops.dtype == np.bool_ else ops)[:1].tolist():
        raise InputError(f"{flat.describe(op)}: {cause if isinstance(cause, str) else cause(op)}")


def _check_references(flat: Flat) -> None:
    ops, copies = flat.ops, flat.copies

    def missing_client(op: int) -> str:
        named = flat.effects(op).at, *flat.effects(op).to
        return f"there is no client {next(n for n in named if n not in flat.table.clients)!r}"

    def lacks_source(op: Op) -> bool:
        return type(op) is Send and op.source is None and {op.from_, op.lag, op.done} != {None}

    _refuse(flat, ops.at < 0, missing_client)
    _refuse(flat, copies.op[copies.to < 0], missing_client)
    fan_out = np.diff(ops.first_copy)
    _refuse(flat, ops.injects & (fan_out == 0), "`to` is empty")
    multicast = fan_out[copies.op] > 1
    pairs = np.sort(copies.op[multicast].astype(np.int64) * len(flat.names) + copies.to[multicast])
    _refuse(flat, pairs[1:][np.diff(pairs) == 0] // len(flat.names), "`to` names a client twice")
    _refuse(flat, flat.column(lacks_source, np.bool_), "`from`, `lag` and `done` need a `source`")
    _refuse(flat, (ops.injects | ops.waits) & (ops.amount < 1), "a count must be at least 1")
    _refuse(flat, ops.lag < 0, "`lag` cannot be negative")


def _check_fifos(flat: Flat) -> None:
    ops, copies = flat.ops, flat.copies
    astray = copies.op[(ops.sort[copies.op] == MESSAGE) & (flat.depths[copies.to] == 0)]
    _refuse(flat, astray, lambda op: f"posts to {flat.effects(op).to[0]!r}, which has no FIFO")
    _refuse(flat, ops.polls & (flat.depths[ops.client] == 0), "drains, but has no FIFO")


def _check_resets(flat: Flat) -> None:
    ops, tallies, resets = flat.ops, flat.tallies, np.flatnonzero(flat.ops.resets)
    waiters = np.bincount(
        tallies.counter[np.unique(tallies.of_op[ops.waits])], minlength=len(flat.counter_keys)
    )
    alone = (waiters[ops.counter[resets]] == 1) & np.isin(
        tallies.of_op[resets], tallies.of_op[ops.waits]
    )
    cause = "only the one client that waits on counter {!r} may reset it"
    _refuse(flat, resets[~alone], lambda op: cause.format(flat.effects(op).tally))


def _check_buffers(flat: Flat) -> None:
    ops, period = flat.ops, flat.period
    writer, buffer = flat.writes()
    data = ops.sort[writer] != ZEROS
    writer, buffer, readers = writer[data], buffer[data], np.flatnonzero(ops.read >= 0)
    sort, expected = ops.sort[writer], (ops.step[readers] - ops.lag[readers]) % period
    written = buffer.astype(np.int64) * period + ops.step[writer]
    wanted = ops.read[readers].astype(np.int64) * period + expected
    versions, numbers = number_keys(np.concatenate([written, wanted]))
    written, wanted = numbers[: len(written)], numbers[len(written) :]
    sorts = np.zeros((len(SORTS), len(versions)), np.bool_)
    sorts[sort, written] = True
    variety = sorts.sum(axis=0)

    def unwritten(op: int) -> str:
        owner, name = flat.buffer_name(ops.read[op])
        step = (ops.step[op] - ops.lag[op]) % period
        return f"nothing writes buffer {name!r} at {owner!r} in step {step} of the round"

    _refuse(flat, readers[variety[wanted] == 0], unwritten)
    for clash in np.flatnonzero(variety[written] > 1)[:1]:
        other = np.flatnonzero((written == written[clash]) & (sort != sort[clash]))[0]
        owner, name = flat.buffer_name(buffer[clash])
        cause = (
            f"buffer {name!r} at {owner!r} gets both {SORTS[sort[clash]]} and "
            f"{SORTS[sort[other]]} writes in one step; the other is {flat.describe(writer[other])}"
        )
        _refuse(flat, writer[clash : clash + 1], cause)


def find_warnings(flat: Flat) -> list[str]:
    """What is allowed but is probably a slip. Like names on many clients make one warning."""
    ops, (writer, buffer) = flat.ops, flat.writes()

    def among(numbers: Array) -> Array:
        return np.isin(np.arange(len(flat.buffer_keys)), numbers)

    def report(keys: Array, text: str) -> list[str]:
        clients, words = np.divmod(keys, len(flat.words))
        found = zip(*np.unique(words, return_index=True, return_counts=True), strict=True)
        return [
            text.format(f"{flat.words[word]!r} at {flat.names[clients[first]]!r}")
            + (f" (and at {times - 1} more)" if times > 1 else "")
            for word, first, times in found
        ]

    waited, sort = np.diff(flat.tallies.first) > 0, ops.sort[writer]
    grows = among(buffer[sort == ACCUMULATING]) & ~among(buffer[(sort == PLAIN) | (sort == ZEROS)])
    starts = [(name, k) for name, client in flat.table.clients.items() for k in client.start]
    waited_names = set(map(flat.counter_name, np.flatnonzero(waited).tolist() if starts else ()))
    return [
        *report(flat.counter_keys[~waited], "nobody waits on counter {}"),
        *(
            f"nobody waits on counter {counter!r} at {name!r}, which has a start value"
            for name, counter in starts
            if (name, counter) not in waited_names
        ),
        *report(flat.buffer_keys[~among(ops.read[ops.sort != ZEROS])], "nobody reads buffer {}"),
        *report(flat.buffer_keys[grows], "accumulator {} is never cleared or stored to"),
    ]
