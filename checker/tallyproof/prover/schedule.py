"""What every part of the prover knows about the table."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from tallyproof.base.arrays import Array, sort_order
from tallyproof.base.compiled import Kernel, compiled_if
from tallyproof.base.deadline import Deadline
from tallyproof.prover.counters import tabulate_counters
from tallyproof.table.flat import Flat

LARGE = 8_000  # operations and copies; from here on, compiled loops repay loading numba
MUCH_WORK = 1_000_000  # operations looked at; so they do for many runs of a smaller table
NEVER = 2**62  # a stamp or round that no run reaches

# An event is 4 * index + tag. DONE is of an operation, and the rest are of a copy.
DONE, FETCHED, ARRIVED, POPPED = range(4)


class Schedule:
    def __init__(
        self, flat: Flat, deadline: Deadline, progress: Callable[[str], None] = lambda stage: None
    ) -> None:
        self.flat, self.deadline, self.progress = flat, deadline, progress
        self.ops, self.copies = flat.ops, flat.copies
        self.size = len(flat.ops.kind)
        self.counters = tabulate_counters(flat)
        self.active = np.diff(flat.first_op) > 0
        self.large = self.size + len(flat.copies.op) > LARGE
        self._work = 0

    @property
    def balanced(self) -> bool:
        """Whether each waiter takes, in a round, just the counts that a round brings."""
        counters = self.counters
        return bool((counters.consumed == counters.raised[counters.tally_counter]).all())

    def fast(self, kernel: Kernel) -> Kernel:
        self.deadline.remaining()
        self._work += self.size
        return compiled_if(self.large or self._work > MUCH_WORK, kernel)

    def op_of(self, events: Array) -> Array:
        """The operation that each event belongs to."""
        ops = events >> 2
        of_copy = events & 3 != DONE
        ops[of_copy] = self.copies.op[ops[of_copy]]
        return ops

    def client_at(self, stamp: int) -> int:
        return int(self.ops.client[stamp % self.size])

    def before(self, stamp: int) -> int:
        """The stamp of the client's previous operation, which is negative at its very first."""
        client, first_op = self.client_at(stamp), self.flat.first_op
        if stamp % self.size > first_op[client]:
            return stamp - 1
        return stamp - 1 - self.size + int(first_op[client + 1] - first_op[client])

    def next_stamp(self, stamps: Array, among: Array) -> Array:
        """The next instance of one of the sorted operations `among`, after each stamp and in its
        client, or NEVER."""
        rounds, op = np.divmod(stamps, self.size)
        client = self.ops.client[op]
        first = np.searchsorted(among, self.flat.first_op[client])
        end = np.searchsorted(among, self.flat.first_op[client + 1])
        index = np.searchsorted(among, op, side="right")
        found = np.append(among, 0)[np.where(index < end, index, first)]
        return np.where(first < end, (rounds + (index >= end)) * self.size + found, NEVER)

    def previous_stamp(self, stamps: Array, among: Array) -> Array:
        """Like `next_stamp`, looking back; the stamp itself where there is none."""
        rounds, op = np.divmod(stamps, self.size)
        client = self.ops.client[op]
        first = np.searchsorted(among, self.flat.first_op[client])
        end = np.searchsorted(among, self.flat.first_op[client + 1])
        index = np.searchsorted(among, op) - 1
        found = np.append(among, 0)[np.where(index >= first, index, end - 1)]
        return np.where(first < end, (rounds - (index < first)) * self.size + found, stamps)

    @cached_property
    def lane(self) -> Array:
        """For each copy, a number for its ordered lane, or -1 if it is not ordered."""
        op = self.copies.op
        pair = self.ops.client[op].astype(np.int64) * len(self.flat.names) + self.copies.to
        return np.where(self.ops.ordered[op], pair, -1)

    @cached_property
    def by_lane(self) -> Array:
        """The ordered copies, by lane and then in program order."""
        ordered = np.flatnonzero(self.lane >= 0)
        return ordered[sort_order(self.lane[ordered])]
