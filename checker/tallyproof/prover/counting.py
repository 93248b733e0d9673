"""Guesses which wait counts which packet, from the order of one run.

The guess is right for a *tight* counter: one whose every increment is caused by some waiter having
passed the threshold before it. The prover assumes that, and then checks it.
"""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, expand, group_starts, running_totals, sort_order
from tallyproof.prover.counters import require_small
from tallyproof.prover.schedule import ARRIVED, DONE, Schedule
from tallyproof.prover.search_loops import COUNT, TIGHT


class BaseFacts(NamedTuple):
    event: Array
    target: Array
    rule: Array
    increment: Array  # the rows of one that are not of DONE events are consecutive

    def joined(self, other: "BaseFacts") -> "BaseFacts":
        if not len(other.event):
            return self
        both = BaseFacts._make(map(np.concatenate, zip(self, other, strict=True)))
        order = sort_order(np.where(both.event & 3 == DONE, 0, both.increment + 1))
        return BaseFacts._make(column[order] for column in both)


class Counting:
    """One *row* for each increment and each tally of its counter, by counter and order of issue."""

    def __init__(self, schedule: Schedule, rank: Array) -> None:
        self.schedule = schedule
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
        self.assumed = np.ones(counter_count, np.bool_)  # by counter: taken to be tight
        self.assumed[counter[highest > count - weight]] = False  # a threshold splits a send
        self.assumed[self.counter[self.uncovered(self.decisive)]] = False

    def uncovered(self, gated: Array) -> Array:
        """The rows of assumed counters whose increment has no decisive row among the `gated`."""
        covered = np.zeros(len(self.source), np.bool_)
        covered[self.source[gated & self.decisive]] = True
        return np.flatnonzero(~covered[self.source] & self.assumed[self.counter])

    def base_facts(self) -> BaseFacts:
        """Edges into waits: for tight counters, and by pigeonhole for those with one sender."""
        event = 4 * (self.increment >> 1) + ARRIVED - (self.increment & 1)
        keep = self.assumed[self.counter]
        rule = np.where(keep, TIGHT, COUNT).astype(np.int8)
        if not keep.all():
            lane = np.where(self.increment & 1, -1, self.schedule.flat.lane[self.increment >> 1])
            in_order = self._same_throughout(lane) & (lane >= 0)
            next_source = np.searchsorted(self.source, self.source, side="right")
            following = np.minimum(next_source, len(keep) - 1)
            ends_op = (next_source == len(keep)) | (self.op[following] != self.op)
            ends_op |= self.counter[following] != self.counter
            issued = self._same_throughout(self.schedule.ops.client[self.op]) & ends_op
            event = np.where(keep | in_order, event, 4 * self.op + DONE)
            keep |= in_order | issued
        return BaseFacts(event[keep], self.wait[keep], rule[keep], self.increment[keep])

    def _same_throughout(self, values: Array) -> Array:
        """For each row, whether all rows of its counter have one value."""
        varies = np.zeros(len(self.assumed), np.bool_)
        varies[self.counter[1:][(np.diff(values) != 0) & (np.diff(self.counter) == 0)]] = True
        return np.asarray(~varies[self.counter])
