"""The discrete-event simulation.

A send's packets travel as one train. Its head takes each link as soon as that is free, first come
first served, and holds it for the whole train's bytes; the counter rises when its tail arrives.
A unit runs one operation at a time, and then the ready client of highest priority.

An instance is one execution of a position: round × positions + position.
"""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.timing.costs import Costs
from tallyproof.timing.signals import ARRIVAL, PACKETS, STORE
from tallyproof.timing.workload import Arrays

# An event is a row of the heap: time, 4 × subject + what, instance, and the time of a train's tail.
_REACH, _ARRIVE, _FINISH, _DISPATCH = range(4)
_MOMENT = 1e-6  # ns; a unit chooses only after everything else that happens at the same time


class History(NamedTuple):
    """What happened, in ns. -1 stands for never and for nothing."""

    begin: Array  # by instance
    end: Array
    cause: Array  # the instance that it could not begin before
    closer: Array  # by round: the instance that ended it


def simulate(a: Arrays, costs: Costs, rounds: int, history: History) -> None:
    """Fill `history` until every client has done `rounds`, or nothing can move.

    A client that runs ahead stops at the end of the history's room.
    """
    begin, end, cause, closer = history
    clients, units, positions = len(a.unit), len(a.unit_first) - 1, len(a.amount)
    counts, tallies = a.start.copy(), a.taken.copy()
    free = np.zeros(len(costs.hop) + 2 * units)  # when each link, then each port, is next free
    at = a.first[:-1].copy()  # by client: its next instance
    ready = np.full(clients, np.inf)  # since when it could run
    blocked = np.full(len(counts), -1)  # by counter: a list of its blocked clients
    next_blocked = np.full(clients, -1)
    taken = np.zeros(units, np.bool_)  # running, or about to choose
    last = np.full(units, -1)  # the instance that a unit ran last
    running = np.full(units, -1)  # and its client
    finished = np.zeros(len(closer), np.int64)  # by round: clients that have done it
    woken = np.flatnonzero(a.first[:-1] < a.first[1:])  # clients to look at, `waking` of them
    active = waking = len(woken)
    most_pushed = units + 2 + (a.size.max() if len(a.size) else 0)  # by one pass of the loop
    heap, size = np.empty((2 * most_pushed, 4)), 0
    now, instance, choosing = 0.0, -1, -1

    while True:
        if size + most_pushed > len(heap):
            heap = np.concatenate((heap, np.empty_like(heap)))

        for k in range(waking):
            client = woken[k]
            op = at[client] % positions
            counter = a.counter[op]
            if counter >= 0 and counts[counter] - tallies[a.tally[op]] < a.amount[op]:
                next_blocked[client], blocked[counter] = blocked[counter], client
                continue
            ready[client], cause[at[client]] = now, instance
            if not taken[a.unit[client]]:
                taken[a.unit[client]] = True
                size = _push(heap, size, now + _MOMENT, _DISPATCH, a.unit[client], 0, now)
        waking = 0

        if choosing >= 0:
            unit, choosing = choosing, -1
            rivals = a.members[a.unit_first[unit] : a.unit_first[unit + 1]]
            client = _choose(rivals, a.priority, ready, running[unit])
            taken[unit] = client >= 0
            if client >= 0:
                instance = at[client]
                op = instance % positions
                if ready[client] < now and last[unit] >= 0:
                    cause[instance] = last[unit]
                ready[client], last[unit], running[unit] = np.inf, instance, client
                popped = now
                if a.fifo[op] >= 0:
                    popped, counts[a.fifo[op]] = now + counts[a.fifo[op]] * costs.pop, 0.0
                if a.counter[op] >= 0:
                    tallies[a.tally[op]] += a.amount[op]
                begin[instance], end[instance] = now, popped + costs.busy[op]
                size = _push(heap, size, end[instance], _FINISH, client, instance, 0.0)
                if a.tree[op] >= 0:
                    head, tail = popped + costs.lead[op], end[instance] + costs.lag[op]
                    size = _push(heap, size, head, _REACH, a.tree[op], instance, tail)
                elif a.end_counters[op, STORE] >= 0:
                    size = _push(heap, size, end[instance], _ARRIVE, op, instance, 0.0)

        if not size:
            return
        subject, what = divmod(int(heap[0, 1]), 4)
        instance, tail = int(heap[0, 2]), heap[0, 3]
        now = max(now, tail if what == _DISPATCH else heap[0, 0])
        size = _pop(heap, size)

        if what == _REACH:  # a train's head reaches the vertex `subject`
            op = instance % positions
            resource, latency, stop = a.resource[subject], 0.0, -1
            if resource >= 0:
                latency = costs.hop[resource]
                hold = costs.request_time if a.request[subject] else costs.link_time[op]
            else:
                stop = op if resource == -1 else a.first_end[op] - 2 - resource
                resource, hold = len(costs.hop) + a.end_port[stop], costs.port_time[op]
            head = max(now, free[resource])
            free[resource] = head + hold
            tail = max(tail, head + hold) + latency
            if stop >= 0 and _counts(a.end_counters, stop):
                size = _push(heap, size, tail, _ARRIVE, stop, instance, 0.0)
            child = subject + 1
            while child < subject + a.size[subject]:
                size = _push(heap, size, head + latency, _REACH, child, instance, tail)
                child += a.size[child]

        elif what == _ARRIVE:  # its tail reaches the end `subject`
            packets = a.amount[instance % positions] * a.end_copies[subject]
            for column in PACKETS, STORE, ARRIVAL:
                counter = a.end_counters[subject, column]
                if counter < 0:
                    continue
                counts[counter] += packets if column == PACKETS else 1
                while blocked[counter] >= 0:
                    client = blocked[counter]
                    woken[waking], blocked[counter] = client, next_blocked[client]
                    waking += 1

        elif what == _FINISH:  # the client `subject` completes an operation
            at[subject] += 1
            round_ = instance // positions
            if at[subject] - round_ * positions == a.first[subject + 1]:
                at[subject] = (round_ + 1) * positions + a.first[subject]
                finished[round_] += 1
                if finished[round_] == active:
                    closer[round_] = instance
                    if round_ + 1 == rounds:
                        return
            if at[subject] < len(begin):
                woken[0], waking = subject, 1
            choosing = a.unit[subject]

        else:
            choosing = subject


def _counts(counters: Array, end: int) -> bool:
    return bool(max(counters[end, PACKETS], counters[end, STORE], counters[end, ARRIVAL]) >= 0)


def _choose(rivals: Array, priority: Array, ready: Array, incumbent: int) -> int:
    """The ready client of highest priority; among equals the one that ran last, else the oldest."""
    best, best_since = -1, np.inf
    for client in rivals:
        if ready[client] < np.inf:
            since = -1.0 if client == incumbent else ready[client]
            if best < 0 or (priority[client], -since) > (priority[best], -best_since):
                best, best_since = client, since
    return best


# A heap with four children to a row, over one array: under numba, faster than heapq on tuples.
def _push(
    heap: Array, size: int, time: float, what: int, subject: int, instance: int, tail: float
) -> int:
    row = size
    while row and heap[(row - 1) >> 2, 0] > time:
        _move(heap, (row - 1) >> 2, row)
        row = (row - 1) >> 2
    heap[row, 0], heap[row, 1] = time, 4 * subject + what
    heap[row, 2], heap[row, 3] = instance, tail
    return size + 1


def _pop(heap: Array, size: int) -> int:
    size -= 1
    row, last = 0, heap[size, 0]
    while 4 * row + 1 < size:
        least = 4 * row + 1
        time = heap[least, 0]
        for child in range(least + 1, min(least + 4, size)):
            least = child if heap[child, 0] < time else least
            time = min(time, heap[child, 0])
        if time >= last:
            break
        _move(heap, least, row)
        row = least
    _move(heap, size, row)
    return size


def _move(heap: Array, source: int, target: int) -> None:
    for column in range(4):
        heap[target, column] = heap[source, column]
