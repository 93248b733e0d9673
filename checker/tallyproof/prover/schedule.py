"""What every part of the prover knows about the table."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np

from tallyproof.base.arrays import Array, sort_order
from tallyproof.base.compiled import Kernel, compiled_if
from tallyproof.base.deadline import Deadline
from tallyproof.prover.counters import tabulate_counters
from tallyproof.prover.flags import tabulate_flags
from tallyproof.table.flat import Flat

LARGE = 8_000  # operations and copies; from here on, compiled loops repay loading numba
MUCH_WORK = 1_000_000  # operations looked at; so they do for many runs of a smaller table
FEW_PASSES = 32  # for a short cut, so that one that fails has cost linear time
NEVER = 2**62  # a stamp or round that no run reaches

# An event is 4 * index + tag. DONE is of an operation, and the rest are of a copy.
DONE, FETCHED, ARRIVED, POPPED = range(4)


class Unsettled(Exception):
    """A run neither stopped nor fell into a cycle within the passes that it was allowed."""


class Schedule:
    def __init__(
        self,
        flat: Flat,
        deadline: Deadline,
        progress: Callable[[str], None] = lambda stage: None,
        compiled: bool = False,
    ) -> None:
        self.flat, self.deadline, self.progress = flat, deadline, progress
        self.ops, self.copies, self.tallies = flat.ops, flat.copies, flat.tallies
        self.size = flat.size
        self.counters = tabulate_counters(flat)
        self.flags = tabulate_flags(flat)
        self.active = np.diff(flat.first_op) > 0
        self.large = self.size + len(flat.copies.op) > LARGE
        self._work, self._passes = MUCH_WORK if compiled else 0, NEVER

    def attempt(self, flat: Flat) -> "Schedule":
        """The same for a strand of the table, or the table itself, with only a few passes."""
        other = (
            copy.copy(self) if flat is self.flat else Schedule(flat, self.deadline, self.progress)
        )
        other.large, other._work, other._passes = self.large, self._work, FEW_PASSES
        return other

    def spend(self, passes: int) -> None:
        """Take note of work that may go over the whole table so many times."""
        self._passes -= passes
        if self._passes < 0:
            raise Unsettled

    @property
    def balanced(self) -> bool:
        """Whether each waiter takes, in a round, just the counts that a round brings."""
        return bool((self.counters.consumed == self.counters.raised[self.tallies.counter]).all())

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

    def nearest_stamp(self, stamps: Array, among: Array, direction: Literal[1, -1]) -> Array:
        """The next, or the previous, instance of one of the sorted operations `among` in each
        stamp's client. Where there is none: NEVER looking on, and the stamp itself looking back."""
        rounds, op = np.divmod(stamps, self.size)
        first, end = (
            np.searchsorted(among, self.flat.first_op[self.ops.client[op] + k]) for k in (0, 1)
        )
        index = np.searchsorted(among, op + (direction > 0)) - (direction < 0)
        laps, place = np.divmod(index - first, np.maximum(end - first, 1))
        found = (rounds + laps) * self.size + np.append(among, 0)[first + place]
        return np.where(first < end, found, NEVER if direction > 0 else stamps)

    @cached_property
    def pair(self) -> Array:
        """For each copy, a number for its sender and destination."""
        return self.ops.client[self.copies.op].astype(np.int64) * len(self.active) + self.copies.to

    def next_of_pair(self, copies: Array, among: Array) -> Array:
        """For each of `copies`, the next in the mask `among` with the same sender and destination,
        which may be of the next round; or -1."""
        chosen = np.flatnonzero(among)
        chosen = chosen[sort_order(self.pair[chosen])]
        pairs = np.append(self.pair[chosen], -1)
        begin = pairs[:-1].searchsorted(self.pair[copies])
        keys = pairs[:-1].searchsorted(pairs[:-1]) * len(among) + chosen
        later = keys.searchsorted(begin * len(among) + copies, side="right")
        choice = np.where(pairs[later] == self.pair[copies], later, begin)
        return np.where(pairs[choice] == self.pair[copies], np.append(chosen, -1)[choice], -1)

    def follows_from(self, ahead: Array, behind: Array) -> Array:
        """The first round in which the copy `behind` cannot arrive before the copy `ahead` of round
        0 has, or NEVER. It is fenced, or ordered after that copy or after an ordered fence."""
        ops, op = self.ops, self.copies.op
        ordered, first = ops.ordered[op[behind]], np.asarray(behind <= ahead, np.int64)
        found = np.where(ops.fence[op[behind]] | (ordered & ops.ordered[op[ahead]]), first, NEVER)
        if ops.fence.any():
            relay = self.next_of_pair(ahead, (ops.fence & ops.ordered)[op])
            relayed = np.asarray(relay <= ahead, np.int64) + (behind <= relay)
            found = np.where(ordered & (relay >= 0), np.minimum(found, relayed), found)
        same = (ops.client[op[ahead]] == ops.client[op[behind]]) & (
            self.copies.to[ahead] == self.copies.to[behind]
        )
        return np.where(same, found, NEVER)

    def stays_behind(self, events: Array, rivals: Array, rounds: Array) -> Array:
        """Whether the network keeps each rival, of that round, from landing before its event."""
        travels = np.isin(events & 3, (FETCHED, ARRIVED)) & (rivals >= 0) & (rivals & 3 != DONE)
        rows = np.flatnonzero(travels)
        travels[rows] = self.follows_from(events[rows] >> 2, rivals[rows] >> 2) <= rounds[rows]
        return np.asarray(travels)

    def next_quiet(self, copies: Array) -> Array:
        """The stamp of the first quiet that waits for each copy of round 0, or NEVER."""
        return self.nearest_stamp(
            self.copies.op[copies].astype(np.int64), np.flatnonzero(self.ops.quiets), 1
        )
