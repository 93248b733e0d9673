"""What makes a table well formed, beyond the types of its keys."""

from operator import attrgetter

import numpy as np

from tallyproof.base import limits
from tallyproof.base.arrays import number_keys
from tallyproof.errors import InputError
from tallyproof.table.buffer_rules import check_buffers, check_data
from tallyproof.table.flat import MESSAGE, Flat
from tallyproof.table.ops import Op, Send
from tallyproof.table.schema import Table
from tallyproof.table.warnings import find_warnings


def check_rules(table: Table) -> list[str]:
    """Raise `InputError` unless the table is well formed, and return its warnings."""
    return find_warnings(checked_flat(table))


def checked_flat(table: Table) -> Flat:
    """The table's arrays, or `InputError` if it is not well formed."""
    check_data(flat := provable_flat(table))
    return flat


def provable_flat(table: Table, suited: Flat | None = None) -> Flat:
    """The same without the rules about slots and hooks, which the prover does not rest on."""
    check_buffers(flat := runnable_flat(table, suited))
    return flat


def runnable_flat(table: Table, suited: Flat | None = None) -> Flat:
    """The same without the rules about buffers, which a table that lacks its versions breaks."""
    _check_shape(table)
    flat = suited.of(table) if suited else Flat(table)
    _check_references(flat)
    _check_format(flat)
    _check_fifos(flat)
    _check_flags(flat)
    _check_resets(flat)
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
        if min(client.limits.values(), default=1) < 1:
            raise InputError(f"clients.{name}.limits: a limit must be at least 1")
        if any(flag.stride < 0 for flag in client.flags.values()):
            raise InputError(f"clients.{name}.flags: a stride cannot be negative")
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


def _check_references(flat: Flat) -> None:
    ops, copies = flat.ops, flat.copies

    def missing_client(op: int) -> str:
        named = flat.effects(op).at, *flat.effects(op).to
        return f"there is no client {next(n for n in named if n not in flat.table.clients)!r}"

    def stray_keys(op: Op) -> str | None:
        if type(op) is not Send:
            return None
        if op.source is None and (op.from_, op.lag, op.done) != (None, None, None):
            return "`from`, `lag` and `done` need a `source`"
        if op.source is None and (op.source_version or op.source_range):
            return "`source_version` and `source_range` need a `source`"
        if op.buffer is None and (op.version or op.range):
            return "`version` and `range` need a `buffer`"
        return "`flag` and `value` go together" if (op.flag is None) != (op.value is None) else None

    flat.refuse(ops.at < 0, missing_client)
    flat.refuse(copies.op[copies.to < 0], missing_client)
    fan_out = np.diff(ops.first_copy)
    flat.refuse(ops.injects & (fan_out == 0), "`to` is empty")
    multicast = fan_out[copies.op] > 1
    pairs = np.sort(copies.op[multicast].astype(np.int64) * len(flat.names) + copies.to[multicast])
    flat.refuse(pairs[1:][np.diff(pairs) == 0] // len(flat.names), "`to` names a client twice")
    flat.refuse(flat.column(stray_keys, np.bool_), lambda op: stray_keys(flat.op(op)) or "")
    flat.refuse((ops.injects | ops.waits) & (ops.amount < 1), "a count must be at least 1")
    flat.refuse(ops.lag < 0, "`lag` cannot be negative")


def _check_fifos(flat: Flat) -> None:
    ops, copies = flat.ops, flat.copies
    astray = copies.op[(ops.sort[copies.op] == MESSAGE) & (flat.depths[copies.to] == 0)]
    flat.refuse(astray, lambda op: f"posts to {flat.effects(op).to[0]!r}, which has no FIFO")
    flat.refuse(ops.polls & (flat.depths[ops.client] == 0), "drains, but has no FIFO")


def _check_resets(flat: Flat) -> None:
    ops, tallies, resets = flat.ops, flat.tallies, np.flatnonzero(flat.ops.resets)
    waiting, _ = number_keys(tallies.of_op[ops.waits])
    waiters = np.bincount(tallies.counter[waiting], minlength=len(flat.counter_keys))
    alone = (waiters[ops.counter[resets]] == 1) & np.isin(
        tallies.of_op[resets], tallies.of_op[ops.waits]
    )
    cause = "only the one client that waits on counter {!r} may reset it"
    flat.refuse(resets[~alone], lambda op: cause.format(flat.effects(op).tally))


def _check_format(flat: Flat) -> None:
    if flat.table.format > 1:
        return
    ops, cause = flat.ops, 'needs "format": 2'
    for name, client in flat.table.clients.items():
        for key in ("constants", "flags", "limits"):
            if getattr(client, key):
                raise InputError(f"clients.{name}.{key}: {cause}")
    flat.refuse((ops.flag >= 0) | ops.quiets | ops.fence, cause)
    flat.refuse(flat.copies.op[flat.copies.flag >= 0], cause)
    for field in sorted(flat.extras):
        flat.refuse(
            flat.effect_column(np.arange(flat.size), attrgetter(field), np.object_).astype(
                np.bool_
            ),
            f"a version or a range {cause}",
        )


def _check_flags(flat: Flat) -> None:
    ops, copies = flat.ops, flat.copies
    declared = flat.declared(flat.flag_keys, lambda client: dict.fromkeys(client.flags, 1), 0)
    for flag in np.flatnonzero(declared == 0)[:1]:
        users = np.concatenate([np.flatnonzero(ops.flag == flag), copies.op[copies.flag == flag]])
        flat.refuse(users, "{!r} declares no flag {!r}".format(*flat.flag_name(flag)))
    signals = copies.op[copies.flag >= 0]
    flat.refuse(signals[ops.amount[signals] > 1], "a send with a `flag` has one packet")
    stored = np.concatenate(
        [ops.flag[(ops.flag >= 0) & ~ops.awaits], copies.flag[copies.flag >= 0]]
    )
    awaits = np.flatnonzero(ops.awaits)
    flat.refuse(
        awaits[~np.isin(ops.flag[awaits], stored)],
        lambda op: "nothing stores in flag {1!r} at {0!r}".format(*flat.flag_name(ops.flag[op])),
    )
