"""Why a write cannot come before a read: hold the read back, and see where everyone else stops.

Packets land at once here and FIFOs never fill, so a client can only be stopped by a wait, an await
or a quiet.
"""

from itertools import chain

import msgspec
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from tallyproof.prover.flags import Edges
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import FETCHED, Schedule


class Hop(msgspec.Struct, frozen=True):
    """A count, or a store to a flag, that `sender` causes and `waiter` waits for."""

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

    def __init__(
        self, schedule: Schedule, edges: Edges, held: int, round_: int, rounds: int
    ) -> None:
        flat, ops, counters = schedule.flat, schedule.ops, schedule.counters
        run = GreedyRun(schedule, edges)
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
        # Vertices are the clients, the counters, the flags, a quiet, and a held fetch.
        quiet = len(flat.starts) + len(flat.flag_keys)
        self._root = clients + quiet + 1 if ops.injects[held] else int(ops.client[held])
        # A counter is short of its earliest missing counts, not of those of later steps.
        if ops.injects[held]:
            sender[op == held], sent_in[op == held] = self._root, round_
        step = sent_in * flat.period + ops.step[op]
        earliest = np.full(len(flat.starts), step.max(initial=0))
        np.minimum.at(earliest, counter, step)
        due = step == earliest[counter]
        self._due = list(
            zip(*(it[due].tolist() for it in (sender, counter, op, sent_in)), strict=True)
        )
        waiting = list(zip(ops.counter[at[stopped]].tolist(), stopped.tolist(), strict=True))
        for client in np.flatnonzero(schedule.active & ops.awaits[at]).tolist():
            row, flag = schedule.flags.await_of[at[client]], len(flat.starts) + ops.flag[at[client]]
            if edges.site[row] >= 0:
                store = schedule.flags.site_op[edges.site[row]]
                storer = self._root if store == held else ops.client[store]
                self._due.append((storer, flag, store, in_round[client] - edges.back[row]))
                waiting.append((flag, client))
        if ops.injects[held] and ops.quiets[at[ops.client[held]]]:
            self._due.append((self._root, quiet, held, round_))
            waiting.append((quiet, ops.client[held]))
        pairs = [(it[0], clients + it[1]) for it in self._due]
        pairs += [(clients + it, to) for it, to in waiting]
        tails, heads = np.fromiter(chain(*pairs), np.int32).reshape(-1, 2).T
        size = clients + quiet + 2
        arcs = (np.ones(len(tails)), (tails, heads))
        self._before = breadth_first_order(coo_array(arcs, (size, size)).tocsr(), self._root)[1]

    def distance(self, client: int) -> int:
        """The number of messages from the held operation to a client; -1 if there is no chain."""
        hops = 0
        while client != self._root:
            if self._before[client] < 0:
                return -1
            client, hops = self._before[self._before[client]], hops + 1
        return hops

    def chain(self, client: int) -> list[Hop]:
        messages = []
        while client != self._root:
            counter = int(self._before[client]) - len(self._flat.names)
            sender = int(self._before[self._before[client]])
            op, round_ = next(it[2:] for it in self._due if it[:2] == (sender, counter))
            send = self._flat.locate(op, int(round_))
            wait = self._flat.locate(self._at[client], int(self._rounds[client]))
            messages.append(Hop(*send[:2], *self._name(counter, wait[0]), *wait[:2]))
            client = sender
        return messages[::-1]

    def _name(self, counter: int, waiter: str) -> tuple[str, str]:
        flat, flag = self._flat, counter - len(self._flat.starts)
        if flag < 0:
            return flat.counter_name(counter)
        return flat.flag_name(flag) if flag < len(flat.flag_keys) else (waiter, "its quiet")
