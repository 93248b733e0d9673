"""Everything that a client can wait for, as counts: the simulator knows only counters.

After the table's own counters come one for each client's FIFO, one for the arrivals of each
client's packets, which a quiet waits on, and one for each store to a flag. An await waits on the
store that the prover takes it to wait for.
"""

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.base.deadline import Deadline
from tallyproof.errors import InputError
from tallyproof.prover.awaits import awaited_stores
from tallyproof.prover.flags import Edges, tabulate_flags
from tallyproof.prover.schedule import Schedule
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.flat import ABSENT, MESSAGE, Flat

PACKETS, STORE, ARRIVAL = range(3)  # the counters that one end raises


class Signals:
    """An end is an operation, or after those a copy."""

    def __init__(self, flat: Flat) -> None:
        ops, copies, flags = flat.ops, flat.copies, tabulate_flags(flat)
        fifos, clients = len(flat.starts), len(flat.names)
        arrivals, stores = fifos + clients, fifos + 2 * clients
        self.start = np.concatenate([flat.starts, np.zeros(2 * clients + len(flags.site_op))])
        self.raised = np.full((flat.size + len(copies.op), 3), ABSENT, np.int32)  # by end
        counted = np.where(ops.sort[copies.op] == MESSAGE, fifos + copies.to, copies.counter)
        self.raised[:, PACKETS] = np.concatenate([ops.done, counted])
        ends = np.where(flags.site_copy < 0, flags.site_op, flat.size + flags.site_copy)
        self.raised[ends, STORE] = stores + np.arange(len(ends))

        # By operation: what it waits on, for how many, and with which tally.
        self.fifo = np.where(ops.polls, fifos + ops.client, ABSENT)
        self.counter, self.amount = np.where(ops.waits, ops.counter, ABSENT), ops.amount.copy()
        own = np.flatnonzero(ops.awaits | ops.quiets)
        self.tally, tallies = flat.tallies.of_op.copy(), len(flat.tallies.client)
        self.tally[own] = tallies + np.arange(len(own))
        self.taken = np.zeros(tallies + len(own))  # by tally, at the start

        if len(awaits := flags.await_op):
            site, back = _awaited_stores(flat)
            self.counter[awaits], self.amount[awaits] = np.where(site < 0, ABSENT, stores + site), 1
            self.taken[self.tally[awaits]] = -back
        quiets = np.flatnonzero(ops.quiets)
        sender = ops.client[quiets]
        self.counter[quiets], first = arrivals + sender, ops.first_copy[flat.first_op]
        self.amount[quiets] = np.diff(first)[sender]
        self.taken[self.tally[quiets]] = ops.first_copy[quiets] - first[sender + 1]
        watched: Array = np.flatnonzero(np.isin(ops.client[copies.op], sender))
        self.raised[flat.size + watched, ARRIVAL] = arrivals + ops.client[copies.op[watched]]


def _awaited_stores(flat: Flat) -> Edges:
    try:
        return awaited_stores(Schedule(flat, Deadline(None)))
    except Suspicion as cause:
        raise InputError(
            f"cannot estimate the time: {cause}; `tallyproof check` looks for the cause"
        ) from None
