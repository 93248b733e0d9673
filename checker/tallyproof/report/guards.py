"""Why a write cannot come before a read: hold the read back, and see where everyone else stops.

Packets land at once here and FIFOs never fill, so a client can only be stopped by a wait.
"""

import msgspec
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import FETCHED, Schedule


class Hop(msgspec.Struct, frozen=True):
    """A count that `sender` causes and `waiter` waits for."""

    sender: str
    sent_in_step: int
    owner: str  # of the counter
    counter: str
    waiter: str
    waited_in_step: int

    @property
    def signal(self) -> str:
        return self.counter if self.owner == self.waiter else f"{self.counter} at {self.owner}"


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

    def chain(self, client: int) -> list[Hop]:
        senders, counters, ops, rounds = self._due
        messages = []
        while client != self._root:
            counter = int(self._before[client]) - len(self._flat.names)
            sender = int(self._before[self._before[client]])
            k = int(np.argmax((senders == sender) & (counters == counter)))
            send = self._flat.locate(ops[k], int(rounds[k]))
            wait = self._flat.locate(self._at[client], int(self._rounds[client]))
            messages.append(Hop(*send[:2], *self._flat.counter_name(counter), *wait[:2]))
            client = sender
        return messages[::-1]
