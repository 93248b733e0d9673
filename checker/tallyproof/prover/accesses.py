"""The precedences that keep buffers safe: the obligations of docs/prover.md.

Buffers are taken a cell at a time, and labels as *ticks*: step * versions + version. Order is
transitive, so an access is paired only with its neighbours in time. That does not hold across a
post, which may send nothing; in a cell that has one, all are paired.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, expand, group_starts, number_keys, offsets, sort_order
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
    all_pairs: Array  # by cell


class _Gaps(NamedTuple):
    """Of a cell's time, cut at some of its accesses. A gap is numbered as the cut that ends it."""

    cuts: Array  # cell * ticks + tick, in order
    first: Array  # by cell

    @classmethod
    def at(cls, accesses: _Accesses, sizes: _Sizes) -> "_Gaps":
        cuts, _ = number_keys(_keys(accesses, sizes))
        return cls(cuts, group_starts(cuts // sizes.ticks, sizes.cells))

    def around(self, cell: Array, place: Array) -> Array:
        """The cut at a place in `cuts` that may be one outside the cell's; -1 if it has none."""
        first, count = self.first[cell], np.diff(self.first)[cell]
        return np.where(count > 0, first + (place - first) % np.maximum(count, 1), -1)


def _keys(accesses: _Accesses, sizes: _Sizes) -> Array:
    return np.asarray(accesses.cell.astype(np.int64) * sizes.ticks + accesses.tick % sizes.ticks)


def races(
    schedule: Schedule, longest_lag: int = LONG_LAG, all_pairs: bool = False
) -> Iterator[Races]:
    """Everything that has to hold, in a few batches. Lags are cut to `longest_lag` rounds."""
    cells = Cells(schedule.flat)
    reads, writes = _accesses(schedule, cells, longest_lag)
    posted = np.full(len(cells.buffer), all_pairs)
    posted[writes.cell[writes.event & 3 == POPPED]] = True
    sizes = _Sizes(len(cells.buffer), schedule.flat.period * len(cells.versions), posted)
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

    A *reader* is a client's own reads in one gap between writes, or one fetching copy.
    """
    ops, period, size = schedule.ops, sizes.ticks, schedule.size
    clients = len(schedule.active)
    who = np.where(reads.event & 3 == DONE, ops.client[reads.op], clients + (reads.event >> 2))
    span = clients + len(schedule.copies.op)
    gaps, read_keys = _Gaps.at(writes, sizes), _keys(reads, sizes)
    gap = gaps.around(reads.cell, gaps.cuts.searchsorted(read_keys, side="right"))
    gap = np.where(sizes.all_pairs[reads.cell] & (gap >= 0), gaps.first[reads.cell], gap) + 1
    readers, reader = number_keys(gap.astype(np.int64) * span + who)
    read_at = _Gaps.at(reads, sizes)
    gap_at = np.zeros(len(read_at.cuts) + 1, np.int32)  # the last is for none; so is gap 0
    gap_at[read_at.cuts.searchsorted(read_keys)] = gap
    next_read = read_at.cuts.searchsorted(_keys(writes, sizes))
    rounds, phase = np.divmod(reads.tick, period)
    key = reader.astype(np.int64) * period + phase
    order = sort_order(key)
    key, stamp = key[order], (reads.op - rounds.astype(np.int64) * size)[order]
    starts = group_starts(reader, len(readers))
    first_from, _ = cyclic_minimum(schedule, stamp, starts)
    mirrored, _ = cyclic_minimum(schedule, -stamp[::-1], len(stamp) - starts[::-1])
    last_until = -mirrored[::-1]

    first_reader = group_starts(readers // span, len(gaps.cuts) + 1)

    def pairs(read: Array) -> tuple[Array, ...]:
        """Each write with the readers in the gap of a read beside it."""
        gap = gap_at[read_at.around(writes.cell, read)]
        write, reader = expand(first_reader, gap[rows := np.flatnonzero(gap)])
        write = rows[write]
        rounds, phase = np.divmod(writes.tick[write], period)
        split = np.searchsorted(key, reader.astype(np.int64) * period + phase).astype(np.int32)
        return writes.event[write], writes.op[write], rounds.astype(np.int64) * size, reader, split

    def landings() -> Races:
        event, _, offset, reader, split = pairs(next_read)
        begin, end = starts[reader], starts[reader + 1]
        wraps = split == end
        first = first_from[np.where(wraps, begin, split)] + offset + wraps * size
        return Races(event, first, np.broadcast_to(-1, len(first)), first)

    def overwrites() -> Races:
        event, op, offset, reader, split = pairs(next_read - 1)
        begin, end = starts[reader], starts[reader + 1]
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
    ops, gaps, keys = schedule.ops, _Gaps.at(reads, sizes), _keys(writes, sizes)
    gap = gaps.around(writes.cell, gaps.cuts.searchsorted(keys))
    unread = gap < 0
    origin, plain = np.zeros(sizes.cells, np.int64), ops.sort[writes.op] == PLAIN
    origin[writes.cell[plain]] = keys[plain]  # with no read, time begins at some plain write
    time = (
        keys - np.where(unread, origin[writes.cell], np.append(gaps.cuts, 0)[gap] + 1)
    ) % sizes.ticks
    gap = np.where(unread, len(gaps.cuts) + writes.cell, gap)
    rows = np.flatnonzero(ops.sort[writes.op] != ZEROS)
    labels, label = number_keys(gap[rows].astype(np.int64) * sizes.ticks + time[rows])
    crowded = (np.bincount(labels // sizes.ticks)[gap[rows]] > 1) | unread[rows]
    rows, label = rows[crowded], label[crowded]
    rows, label = rows[order := sort_order(label)], label[order]

    # A layer is the plain writes of one label, or a run of others.
    plain, new_gap = plain[rows], np.diff(gap[rows], prepend=-1) != 0
    begins = new_gap | ((np.diff(label, prepend=-1) != 0) & (plain | np.roll(plain, 1)))
    first_row = np.append(np.flatnonzero(begins), len(rows))
    layer, first_layer = (
        np.cumsum(begins) - 1,
        np.append(np.flatnonzero(new_gap[begins]), begins.sum()),
    )
    in_gap = np.cumsum(new_gap) - 1
    first, count = first_layer[in_gap], np.diff(first_layer)[in_gap]
    reach = np.where(unread[rows], count, first + count - 1 - layer)
    reach = np.where(sizes.all_pairs[writes.cell[rows]] | (count < 3), reach, np.minimum(reach, 1))
    one, ahead = expand(starts := offsets(reach), np.arange(len(rows)))
    later = first[one] + (layer[one] + ahead - starts[one] + 1 - first[one]) % count[one]
    ordered = plain[one] | plain[first_row[later]]
    pair, other = expand(first_row, later[ordered])
    older, newer = rows[one[ordered][pair]], rows[other]
    deadline = writes.op[newer] + (writes.tick[newer] <= writes.tick[older]) * schedule.size
    found = Races(writes.event[older], deadline, writes.event[newer], writes.op[older])
    return found.select(~schedule.stays_behind(found.event, found.rival, deadline // schedule.size))
