"""Why a write cannot come before a read: hold the read back, and see where everyone else stops.

Packets land at once here and FIFOs never fill, so a client can only be stopped by a wait.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import FETCHED, Schedule


class Message(NamedTuple):
    """A count from an instance of a send, and the instance of the wait that needs it."""

    send: int
    send_round: int
    counter: int
    wait: int
    wait_round: int


class Guards:
    """Where each client stops while a read or a fetch is held back, and the shortest chain of
    missing counts that stops it. No client goes past `rounds`."""

    def __init__(self, schedule: Schedule, held: int, round_: int, rounds: int) -> None:
        flat, ops, counters = schedule.flat, schedule.ops, schedule.counters
        run = GreedyRun(schedule)
        run.stop[schedule.active] = rounds * flat.size
        run.hold(4 * ops.first_copy[held] + FETCHED if ops.injects[held] else 4 * held, round_)
        while run.one_more_round():
            run.stretches.clear()
        self._flat, self.has_done = flat, run.has_done
        self._rounds, self._at = in_round, at = np.divmod(run.state.position, flat.size)
        clients = len(flat.names)
        stopped = np.flatnonzero(schedule.active & ops.waits[at])
        missing = np.isin(counters.increment_counter, ops.counter[at[stopped]])
        op, counter = counters.increment_op[missing], counters.increment_counter[missing]
        sender = ops.client[op].astype(np.int64)
        sent_in = in_round[sender] + (op < at[sender])
        # Vertices are the clients, then the counters, then a held fetch.
        self._root = int(ops.client[held])
        if ops.injects[held]:
            self._root = clients + len(flat.starts)
            sender[op == held], sent_in[op == held] = self._root, round_
        # A counter is short of its earliest missing counts, not of those of later steps.
        step = sent_in * flat.period + ops.step[op]
        earliest = np.full(len(flat.starts), step.max(initial=0))
        np.minimum.at(earliest, counter, step)
        due = step == earliest[counter]
        self._due = sender[due], counter[due], op[due], sent_in[due]
        tails = np.concatenate([sender[due], clients + ops.counter[at[stopped]]])
        heads = np.concatenate([clients + counter[due], stopped])
        size = clients + len(flat.starts) + 1
        edges = (np.ones(len(tails)), (tails.astype(np.int32), heads.astype(np.int32)))
        self._before = breadth_first_order(coo_array(edges, (size, size)).tocsr(), self._root)[1]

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
