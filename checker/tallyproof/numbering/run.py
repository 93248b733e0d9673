"""The reference run: one order in which a table's reads and writes can happen."""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, sort_order
from tallyproof.base.deadline import Deadline
from tallyproof.errors import InputError
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import Schedule, Unsettled
from tallyproof.table.cells import Cells
from tallyproof.table.flat import MESSAGE, Flat

# A read may go back a round for its data, and that may be a message of the round before.
ROUNDS = 3


class History(NamedTuple):
    """Accesses to cells as they happen, in `ROUNDS` rounds. An operation reads before it writes."""

    op: Array
    step: Array  # in which it was issued, counted from the first round
    cell: Array
    writes: Array


class ReferenceRun:
    """The first round of a greedy run, taken for the pattern of all rounds. Operations that a
    deadlock keeps from running come last."""

    def __init__(self, flat: Flat) -> None:
        self.flat = flat
        try:
            self.schedule = schedule = Schedule(flat, Deadline(None))
            run = GreedyRun(schedule)
            in_step = run.first_round_in_step()
            ends = flat.first_op[1:][schedule.active]
            for end in () if in_step else ends.tolist():
                if not (run.has_done(end - 1) or run.reach(end - 1)):
                    break
        except (TooLarge, Unsettled):
            raise InputError("the counts are too large for the reference run") from None
        self.repeats = in_step and schedule.balanced  # so the pattern is an execution
        self.all_stuck = bool((run.state.position[schedule.active] < ends).all())  # in round 0
        ran = np.concatenate([np.zeros(0, np.int64), *(it.stamps for it in run.stretches)])
        ran = ran[ran < flat.size]
        self._time = flat.size + sort_order(sort_order(flat.ops.step)).astype(np.int64)
        self._time[ran] = np.arange(len(ran))

    def history(self, cells: Cells, buffers: Array) -> History:
        """Of the `buffers` in a mask."""
        flat = self.flat
        reads, writes = (
            it.select(buffers[cells.buffer[it.cell]]) for it in (cells.reads, cells.writes)
        )
        landed, late = self._landings(writes.op)
        times = np.concatenate([self._time[reads.op], landed])
        op = np.concatenate([reads.op, writes.op])
        is_write = np.arange(len(op)) >= len(reads.op)
        late = np.concatenate([np.zeros(len(reads.op), np.bool_), late])
        popped = is_write & (flat.ops.sort[op] == MESSAGE)  # before the operation that polls
        order = np.lexsort((is_write, self._time[op], ~late, ~popped, times))
        rows = np.tile(order, ROUNDS)
        rounds = np.repeat(np.arange(ROUNDS), len(order)) - late[rows]
        rows, rounds = rows[rounds >= 0], rounds[rounds >= 0]
        step = rounds * flat.period + flat.ops.step[op[rows]]
        cell = np.concatenate([reads.cell, writes.cell])
        return History(op[rows], step, cell[rows].astype(np.int64), is_write[rows])

    def _landings(self, writers: Array) -> tuple[Array, Array]:
        """When each writes, and whether that is in the next round. A packet lands at once, and a
        message when its receiver next polls."""
        ops, span = self.flat.ops, 2 * self.flat.size
        time, late = self._time[writers], np.zeros(len(writers), np.bool_)
        rows = np.flatnonzero(ops.sort[writers] == MESSAGE)
        receiver = self.flat.copies.to[ops.first_copy[writers[rows]]].astype(np.int64)
        polls = np.sort(ops.client[ops.polls].astype(np.int64) * span + self._time[ops.polls])
        first, end = polls.searchsorted(receiver * span), polls.searchsorted((receiver + 1) * span)
        following = polls.searchsorted(receiver * span + time[rows], side="right")
        polled, wraps = first < end, following == end
        time[rows[polled]] = polls[np.where(wraps, first, following)[polled]] % span
        late[rows] = polled & wraps
        return time, late
