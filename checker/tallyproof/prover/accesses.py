"""The precedences that keep buffers safe: the obligations of docs/certificate.md.

Buffers are taken a cell at a time, and labels as *ticks*: step * versions + version.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, expand, group_starts, number_keys, sort_order
from tallyproof.prover.schedule import ARRIVED, DONE, FETCHED, POPPED, Schedule
from tallyproof.prover.search import cyclic_minimum
from tallyproof.table.cells import Accesses, Cells
from tallyproof.table.flat import MESSAGE, PLAIN, ZEROS

LONG_LAG = 4  # rounds; no such lag is safe where a round can run by itself


class Races(NamedTuple):
    """Each `event` of round 0 has to precede the start of the stamp `deadline`."""

    event: Array
    deadline: Array
    rival: Array  # the event that completes the write at `deadline`, or -1 if that is a read
    loser: Array  # the stamp of the operation that would find the damage

    def select(self, rows: Array) -> "Races":
        return Races._make(column[rows] for column in self)


class _Accesses(NamedTuple):
    event: Array  # that completes it
    op: Array
    cell: Array
    tick: Array  # that a read expects, or the first that includes a write


class _Sizes(NamedTuple):
    cells: int
    ticks: int  # in a round


def races(schedule: Schedule, longest_lag: int = LONG_LAG) -> Iterator[Races]:
    """Everything that has to hold, in a few batches. Lags are cut to `longest_lag` rounds."""
    cells = Cells(schedule.flat)
    reads, writes = _accesses(schedule, cells, longest_lag)
    sizes = _Sizes(len(cells.buffer), schedule.flat.period * len(cells.versions))
    del cells
    long_lag = schedule.ops.lag.max() >= LONG_LAG * schedule.flat.period
    yield from _around_reads(schedule, sizes, reads, writes, overwrites_first=bool(long_lag))
    yield _between_writes(schedule, sizes, reads, writes)


def _accesses(schedule: Schedule, cells: Cells, longest_lag: int) -> tuple[_Accesses, _Accesses]:
    ops, period = schedule.ops, schedule.flat.period

    def timed(rows: Accesses, tag: Array | int, lags: Array | bool) -> _Accesses:
        lag = ops.lag[rows.op] * lags
        step = ops.step[rows.op] - np.minimum(lag, longest_lag * period + lag % period)
        event = np.where(rows.copy < 0, 4 * rows.op + DONE, 4 * rows.copy + tag).astype(np.int32)
        tick = step * len(cells.versions) + rows.version
        return _Accesses(event, rows.op.astype(np.int32), rows.cell, tick)

    fetches = ops.injects[cells.reads.op]
    row, copy = expand(ops.first_copy, cells.reads.op)  # each copy fetches for itself
    reads = cells.reads.select(np.concatenate([np.flatnonzero(~fetches), row]))
    reads.copy[len(reads.copy) - len(copy) :] = copy
    sort = ops.sort[cells.writes.op]
    writes = timed(cells.writes, np.where(sort == MESSAGE, POPPED, ARRIVED), sort == ZEROS)
    writes.tick[sort == ZEROS] += 1
    return timed(reads, FETCHED, True), writes


def _around_reads(
    schedule: Schedule, sizes: _Sizes, reads: _Accesses, writes: _Accesses, overwrites_first: bool
) -> Iterator[Races]:
    """Each write lands before the reads that expect it, and after those that do not.

    A *reader* is a client's own reads of one buffer, or one fetching copy.
    """
    ops, period, size = schedule.ops, sizes.ticks, schedule.size
    clients = len(schedule.active)
    who = np.where(reads.event & 3 == DONE, ops.client[reads.op], clients + (reads.event >> 2))
    span = clients + len(schedule.copies.op)
    readers, reader = number_keys(reads.cell.astype(np.int64) * span + who)
    rounds, phase = np.divmod(reads.tick, period)
    key = reader.astype(np.int64) * period + phase
    order = sort_order(key)
    key, stamp = key[order], (reads.op - rounds.astype(np.int64) * size)[order]
    starts = group_starts(reader, len(readers))
    first_from, _ = cyclic_minimum(schedule, stamp, starts)
    mirrored, _ = cyclic_minimum(schedule, -stamp[::-1], len(stamp) - starts[::-1])
    last_until = -mirrored[::-1]

    write, reader = expand(group_starts(readers // span, sizes.cells), writes.cell)
    rounds, phase = np.divmod(writes.tick[write], period)
    offset = rounds.astype(np.int64) * size
    split = np.searchsorted(key, reader.astype(np.int64) * period + phase).astype(np.int32)
    begin, end = starts[reader], starts[reader + 1]
    event, op = writes.event[write], writes.op[write]

    def landings() -> Races:
        wraps = split == end
        first = first_from[np.where(wraps, begin, split)] + offset + wraps * size
        return Races(event, first, np.broadcast_to(-1, len(first)), first)

    def overwrites() -> Races:
        wraps = split == begin
        last = last_until[np.where(wraps, end, split) - 1] + offset - wraps * size
        guard = last.copy()
        fetch = readers[reader] % span - clients
        messages = np.flatnonzero((event & 3 == POPPED) & (fetch < 0))
        own = messages[
            schedule.copies.to[event[messages] >> 2] == ops.client[last[messages] % size]
        ]
        own = own[~ops.polls[last[own] % size]]
        guard[own] = schedule.nearest_stamp(last[own], np.flatnonzero(ops.polls), -1)
        guard_op = guard % size
        before = np.where(fetch < 0, 4 * guard_op + DONE, 4 * fetch + FETCHED)
        found = Races(before, op - (guard - guard_op), event, last - (guard - guard_op))
        return found.select((last != op) | ops.injects[op])  # or it is one action

    for batch in (overwrites, landings) if overwrites_first else (landings, overwrites):
        yield batch()


def _between_writes(
    schedule: Schedule, sizes: _Sizes, reads: _Accesses, writes: _Accesses
) -> Races:
    """Writes of different labels land in order, where no read between them sees to that."""
    ops, (buffers, period) = schedule.ops, sizes
    read_keys, _ = number_keys(reads.cell.astype(np.int64) * period + reads.tick % period)
    first_read = group_starts(read_keys // period, buffers)
    write_keys = writes.cell.astype(np.int64) * period + writes.tick % period
    versions, version = number_keys(write_keys)
    buffer = versions // period
    unread = first_read[buffer] == first_read[buffer + 1]
    following = np.searchsorted(read_keys, versions)
    following = np.where(following == first_read[buffer + 1], first_read[buffer], following)
    lead = (np.append(read_keys, 0)[following] - versions) % period  # steps until the next read
    gap = np.where(unread, len(read_keys) + buffer, following)  # writes with no read between
    crowded = unread | (np.bincount(gap)[gap] > 1)

    rows = np.flatnonzero(crowded[version] & (ops.sort[writes.op] != ZEROS))
    rows = rows[sort_order(gap[version[rows]])]
    plain = ops.sort[writes.op[rows]] == PLAIN
    gaps = gap[version[rows]]
    one, other = expand(group_starts(gaps, len(read_keys) + buffers), gaps[plain])
    one, mixed = np.flatnonzero(plain)[one], ~plain[other]
    older = rows[np.concatenate([one, other[mixed]])]
    newer = rows[np.concatenate([other, one[mixed]])]

    keep = unread[version[older]] | (lead[version[newer]] < lead[version[older]])
    older, newer = older[keep], newer[keep]
    deadline = writes.op[newer] + (writes.tick[newer] <= writes.tick[older]) * schedule.size
    found = Races(writes.event[older], deadline, writes.event[newer], writes.op[older])
    return found.select(~schedule.stays_behind(found.event, found.rival, deadline // schedule.size))
