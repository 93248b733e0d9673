"""Why a write cannot come before a read: hold the read back, and see where everyone else stops.

Packets land at once here and FIFOs never fill, so a client can only be stopped by a wait.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from tallyproof.base.arrays import Array, number_keys
from tallyproof.base.compiled import compiled_if
from tallyproof.table.flat import SEND, WAIT, Flat

MOST_INTERPRETED = 5_000  # operations; more are worth loading numba for


class Message(NamedTuple):
    """A count from an instance of a send, and the instance of the wait that needs it."""

    send: int
    send_round: int
    counter: int
    wait: int
    wait_round: int


class Counting(NamedTuple):
    first_op: Array  # by client
    amount: Array  # by op
    waits_on: Array  # a counter, or -1
    tally: Array
    first_count: Array  # where an op's increments begin
    counted: Array  # by increment: its counter
    start: Array  # by counter


class HoldBack:
    """Runs of one table, each with one operation held."""

    def __init__(self, flat: Flat) -> None:
        self.flat, ops, copies = flat, flat.ops, flat.copies
        sends = ops.kind[copies.op] == SEND
        counted = np.stack([copies.counter, np.where(sends, ops.counter[copies.op], -1)], 1).ravel()
        self.counting_op = np.repeat(copies.op, 2)[counted >= 0]
        waits_on = np.where(ops.kind == WAIT, ops.counter, -1)
        pairs = ops.client.astype(np.int64) * (len(flat.counter_keys) + 1) + waits_on + 1
        starts = map(flat.counter_name, range(len(flat.counter_keys)))
        self.counting = Counting(
            first_op=flat.first_op.astype(np.int64),
            amount=ops.amount.astype(np.float64),
            waits_on=waits_on.astype(np.int64),
            tally=number_keys(pairs)[1].astype(np.int64),
            first_count=np.searchsorted(self.counting_op, np.arange(len(ops.kind) + 1)),
            counted=counted[counted >= 0].astype(np.int64),
            start=np.array([flat.table.clients[c].start.get(n, 0) for c, n in starts], np.float64),
        )

    def hold(self, op: int, round_: int, rounds: int) -> "Standstill":
        """Hold a read, or a send's fetch, while no client goes past `rounds`."""
        fetch = bool(self.flat.ops.kind[op] == SEND)
        run = compiled_if(len(self.flat.ops.kind) > MOST_INTERPRETED, _run)
        return Standstill(self, op, round_, *run(self.counting, op, round_, fetch, rounds))


class Standstill:
    """Where each client stopped, and the shortest chain of missing counts that stops it."""

    def __init__(self, runs: HoldBack, held: int, round_: int, at: Array, rounds: Array) -> None:
        flat, counting = runs.flat, runs.counting
        self._flat, self._at, self._rounds = flat, at, rounds
        clients = len(flat.names)
        stopped = np.flatnonzero(np.diff(flat.first_op) > 0)
        stopped = stopped[counting.waits_on[at[stopped]] >= 0]
        wanted = np.zeros(len(counting.start), np.bool_)
        wanted[counting.waits_on[at[stopped]]] = True
        missing = np.flatnonzero(wanted[counting.counted])
        op, counter = runs.counting_op[missing], counting.counted[missing]
        sender = flat.ops.client[op].astype(np.int64)
        sent_in = rounds[sender] + (op < at[sender])
        # Vertices are the clients, then the counters, then a held fetch.
        self._root = int(flat.ops.client[held])
        if flat.ops.kind[held] == SEND:
            self._root = clients + len(wanted)
            sender[op == held], sent_in[op == held] = self._root, round_
        # A counter is short of its earliest missing counts, not of those of later steps.
        step = sent_in * flat.period + flat.ops.step[op]
        earliest = np.full(len(wanted), step.max(initial=0))
        np.minimum.at(earliest, counter, step)
        due = step == earliest[counter]
        self._due = sender[due], counter[due], op[due], sent_in[due]
        tails = np.concatenate([sender[due], clients + counting.waits_on[at[stopped]]])
        heads = np.concatenate([clients + counter[due], stopped])
        size = clients + len(wanted) + 1
        edges = (np.ones(len(tails)), (tails.astype(np.int32), heads.astype(np.int32)))
        self._before = breadth_first_order(coo_array(edges, (size, size)).tocsr(), self._root)[1]

    def reached(self, op: int, round_: int) -> bool:
        """Whether an operation was done all the same."""
        client = self._flat.ops.client[op]
        return bool((self._rounds[client], self._at[client]) > (round_, op))

    def distance(self, client: int) -> int:
        """The number of messages from the held operation to a client; -1 if there is no chain."""
        hops = 0
        while client != self._root:
            if self._before[client] < 0:
                return -1
            client, hops = self._before[self._before[client]], hops + 1
        return hops

    def chain(self, client: int) -> list[Message]:
        senders, counters, ops, rounds = self._due
        messages = []
        while client != self._root:
            counter = int(self._before[client]) - len(self._flat.names)
            sender = int(self._before[self._before[client]])
            k = int(np.argmax((senders == sender) & (counters == counter)))
            waiting = int(self._at[client]), int(self._rounds[client])
            messages.append(Message(int(ops[k]), int(rounds[k]), counter, *waiting))
            client = sender
        return messages[::-1]


def _run(c: Counting, held: int, held_round: int, fetch: bool, limit: int) -> tuple[Array, Array]:
    """Each client's next operation, and its round, when nothing more can happen."""
    clients = len(c.first_op) - 1
    at, rounds = c.first_op[:-1].copy(), np.zeros(clients, np.int64)
    counts, tallies = c.start.copy(), np.zeros(len(c.tally))
    blocked, next_blocked = np.full(len(counts), -1), np.full(clients, -1)
    runnable = [client for client in range(clients) if at[client] < c.first_op[client + 1]]
    while runnable:
        client = runnable.pop()
        while rounds[client] < limit:
            op = at[client]
            is_held = op == held and rounds[client] == held_round
            if is_held and not fetch:
                break
            counter = c.waits_on[op]
            if counter >= 0:
                if counts[counter] - tallies[c.tally[op]] < c.amount[op]:
                    next_blocked[client], blocked[counter] = blocked[counter], client
                    break
                tallies[c.tally[op]] += c.amount[op]
            if not is_held:
                for counter in c.counted[c.first_count[op] : c.first_count[op + 1]]:
                    counts[counter] += c.amount[op]
                    while blocked[counter] >= 0:
                        runnable.append(blocked[counter])
                        blocked[counter] = next_blocked[blocked[counter]]
            at[client] += 1
            if at[client] == c.first_op[client + 1]:
                at[client] = c.first_op[client]
                rounds[client] += 1
    return at, rounds
