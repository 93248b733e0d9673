"""Guesses which wait counts which packet, from the order of one run.

The guess is right for a *tight* wait: one that has passed before any count beyond its threshold is
issued. The prover assumes that of every wait that the run allows, and then checks it.
"""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, expand, group_starts, offsets, running_totals, sort_order
from tallyproof.prover.counters import require_small
from tallyproof.prover.schedule import ARRIVED, DONE, Schedule
from tallyproof.prover.search_loops import COUNT, TIGHT


class BaseFacts(NamedTuple):
    event: Array
    target: Array
    rule: Array
    increment: Array  # the rows of one that are not of DONE events are consecutive

    def joined(self, other: "BaseFacts") -> "BaseFacts":
        if not len(self.event) or not len(other.event):
            return other if len(other.event) else self
        both = BaseFacts._make(map(np.concatenate, zip(self, other, strict=True)))
        order = sort_order(np.where(both.event & 3 == DONE, 0, both.increment + 1))
        return BaseFacts._make(column[order] for column in both)


class Counting:
    """One *row* for each increment and each tally of its counter, by counter and order of issue."""

    def __init__(self, schedule: Schedule, rank: Array) -> None:
        self.schedule, self.rank = schedule, rank
        counters, ops = schedule.counters, schedule.ops
        counter_count = len(schedule.flat.starts)
        order = sort_order(
            counters.increment_counter.astype(np.int64) * schedule.size
            + rank[counters.increment_op]
        )
        counter, op = counters.increment_counter[order], counters.increment_op[order]
        weight = ops.amount[op]
        count = running_totals(weight, group_starts(counter, counter_count))
        count += schedule.flat.starts[counter]
        self.source, self.tally = expand(schedule.tallies.first, counter)  # the row's increment
        self.counter, self.op = counter[self.source], op[self.source]
        self.increment = counters.increment[order][self.source]

        rounds, within = np.divmod(count[self.source] - 1, counters.raised[self.counter])
        require_small(float(rounds.max(initial=0)) * schedule.size, 52)
        first_mark = counters.first_mark[self.tally]
        waited = np.concatenate([[0], np.cumsum(ops.amount[counters.mark_op])])
        mark = np.searchsorted(waited, waited[first_mark] + within + 1) - 1
        self.wait = rounds * schedule.size + counters.mark_op[mark]  # the stamp that counts it
        marks = counters.first_mark[self.tally + 1] - first_mark
        self.gate = rounds * marks + (mark - first_mark) - 1  # the mark before, as Gates numbers it

        # A gate is decisive if it has the highest threshold below the increment, of any waiter.
        below = count[self.source] - 1 - within + waited[mark] - waited[first_mark]
        highest = np.zeros(len(op), np.int64)
        np.maximum.at(highest, self.source, below)
        self.decisive = (below == highest[self.source]) & (self.gate < marks)
        self._first_mark, self._marks = first_mark, marks
        self._mark_counter = schedule.tallies.counter[counters.mark_tally]

        # The waits of a counter with several waiters or a reset are tight together, or not at all.
        self.together = np.diff(schedule.tallies.first) > 1
        self.together[ops.counter[ops.resets]] = True
        self._may_be_tight = np.ones(counter_count, np.bool_)  # in all of its waits
        self._may_be_tight[counter[highest > count - weight]] = False  # a threshold splits a send
        self._may_be_tight[self.counter[self._uncovered(self.decisive)]] = False
        before = first_mark + self.gate % marks
        opens = self.decisive & (below == (count - weight)[self.source])
        opens &= (self.gate < 0) | (rank[counters.mark_op[before]] < rank[self.op])
        self.tight = (self.together & self._may_be_tight)[self._mark_counter]  # by mark: assumed
        self.tight[before[opens & ~self.together[self.counter]]] = True

        self._pigeonholes()
        self.tight[self._by_pigeonhole[self._mark_counter]] = False

    def _pigeonholes(self) -> None:
        """What a wait shows without tightness, on a counter with one sender."""
        schedule, ops, copy = self.schedule, self.schedule.ops, self.increment >> 1
        lane = np.where(self.increment & 1, -1, schedule.flat.lane[copy])
        self._in_order = self._same_throughout(lane) & (lane >= 0)
        one_sender = self._same_throughout(ops.client[self.op])
        next_source = np.searchsorted(self.source, self.source, side="right")
        following = np.minimum(next_source, len(lane) - 1)
        ends_op = (next_source == len(lane)) | (self.op[following] != self.op)
        self._issued = one_sender & (ends_op | (self.counter[following] != self.counter))
        bare = ~(ops.ordered | ops.fence)[self.op] & (ops.read[self.op] < 0)
        bare &= (schedule.copies.buffer[copy] < 0) & (schedule.copies.flag[copy] < 0)
        self._by_pigeonhole = np.ones(len(self.together), np.bool_)  # tightness shows no more
        self._by_pigeonhole[self.counter[~(self._in_order | (one_sender & bare))]] = False

    def cuts(self) -> tuple[Array, Array, Array]:
        """The rows of counters with a tight wait, with the gate of the last tight mark before each,
        and the stamp of the first from its own wait on."""
        counters, tight = self.schedule.counters, np.flatnonzero(self.tight)
        before = offsets(self.tight)  # by mark: how many tight ones come before it
        first, marks = self._first_mark, self._marks
        rows = np.flatnonzero(before[first + marks] > before[first])
        first, marks = first[rows], marks[rows]
        rounds, place = np.divmod(self.gate[rows] + 1, marks)
        low, count = before[first], before[first + marks] - before[first]

        def nearest(step: int) -> tuple[Array, Array]:
            laps, index = np.divmod(before[first + place] - low + step, count)
            return rounds + laps, tight[low + index]

        (earlier, gate), (later, wait) = nearest(-1), nearest(0)
        stamp = later * self.schedule.size + counters.mark_op[wait]
        return rows, earlier * marks + gate - first, stamp

    def refute(self, rows: Array, gates: Array) -> None:
        """These rows do not follow their gates."""
        self.tight[self._first_mark[rows] + gates % self._marks[rows]] = False
        loose = self.counter[rows]
        self.tight[np.isin(self._mark_counter, loose[self.together[loose]])] = False

    def _uncovered(self, gated: Array) -> Array:
        """By row: whether its increment has no decisive row among the `gated`."""
        covered = np.zeros(len(self.source), np.bool_)
        covered[self.source[gated & self.decisive]] = True
        return np.asarray(~covered[self.source])

    def tight_anyway(self, gates: Array) -> Array:
        """By counter: whether the gates show all of its waits tight, though nothing assumed it."""
        tight = self._may_be_tight & self._by_pigeonhole
        tight[self.counter[self._uncovered(gates == self.gate)]] = False
        return tight

    def base_facts(self) -> BaseFacts:
        """Edges into waits: into tight ones, and by pigeonhole where a counter has one sender."""
        event = 4 * (self.increment >> 1) + ARRIVED - (self.increment & 1)
        rows, _, wait = self.cuts()
        tight = BaseFacts(
            event[rows], wait, np.full(len(rows), TIGHT, np.int8), self.increment[rows]
        )
        counted = self._in_order | self._issued
        counted[rows[wait == self.wait[rows]]] = False
        rows = np.flatnonzero(counted)
        event = np.where(self._in_order[rows], event[rows], 4 * self.op[rows] + DONE)
        rule = np.full(len(rows), COUNT, np.int8)
        return tight.joined(BaseFacts(event, self.wait[rows], rule, self.increment[rows]))

    def _same_throughout(self, values: Array) -> Array:
        """For each row, whether all rows of its counter have one value."""
        varies = np.zeros(len(self.together), np.bool_)
        varies[self.counter[1:][(np.diff(values) != 0) & (np.diff(self.counter) == 0)]] = True
        return np.asarray(~varies[self.counter])
