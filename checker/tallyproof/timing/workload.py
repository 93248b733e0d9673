"""The operations of a flat table that take time, with their routes. It depends on a machine's
shape, not on its costs."""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array, group_starts
from tallyproof.table import Compute, Table
from tallyproof.table.flat import ABSENT, Flat
from tallyproof.timing.machine_file import MachineFile
from tallyproof.timing.network import Network
from tallyproof.timing.signals import Signals


class Arrays(NamedTuple):
    """A position is one operation of one client's round. An end is a send's source, by position,
    or after those a destination, by copy."""

    first: Array  # by client, its first position, and at the end the number of positions
    unit: Array  # by client
    priority: Array
    amount: Array  # by position: packets sent, count waited for, or items of work
    tree: Array  # a send's first vertex
    first_end: Array  # of its destinations
    counter: Array  # that it waits on
    tally: Array
    fifo: Array  # the counter of the FIFO that it pops
    end_port: Array  # by end; unit u sends on port 2u, and takes on 2u + 1
    end_counters: Array  # see signals.py
    end_copies: Array  # counts for each packet
    resource: Array  # by vertex, as in Network
    size: Array
    request: Array
    start: Array  # by counter
    taken: Array  # by tally
    unit_first: Array  # by unit, where its clients begin in `members`
    members: Array


class Workload:
    """Access to a unit's own memory takes no time, and is left out."""

    def __init__(self, table: Table, machine: MachineFile, flat: Flat | None = None) -> None:
        self.table, self.network, self.flat = table, Network(table, machine), flat or Flat(table)
        flat, ops, copies = self.flat, self.flat.ops, self.flat.copies
        unit = np.array(table.units())
        hooks: dict[str, int] = {}
        hook = flat.column(
            lambda op: (
                hooks.setdefault(op.hook or "", len(hooks)) if isinstance(op, Compute) else ABSENT
            ),
            np.int64,
        )
        remote = (unit[ops.at] != unit[ops.client]) & ~ops.injects
        signals, polls = Signals(flat), ops.waits | ops.awaits | ops.quiets
        timed = ops.injects | polls | ops.drains | remote | (hook >= 0) | (ops.flag >= 0)
        self.op = op = np.flatnonzero(timed)
        self.positions, self.remote = len(op), remote[op]
        self.hooks, self.hook = list(hooks), hook[op]
        self.bytes = flat.column(lambda op: getattr(op, "bytes", 0), np.float64)[op]
        self.sends, self.polls = ops.injects[op], polls[op]
        node, trees = self.network.node_of, np.full(len(flat.distinct), ABSENT)
        rows, first = np.unique(flat.row[ops.injects], return_index=True)
        for row, sender in zip(rows, np.flatnonzero(ops.injects)[first].tolist(), strict=True):
            send = flat.effects(sender)
            trees[row] = self.network.tree(
                node[send.client], node[send.at], [node[to] for to in send.to]
            )
        work = flat.column(lambda op: getattr(op, "work", 0), np.float64)
        self.arrays = Arrays(
            first=group_starts(ops.client[op], len(unit)).astype(np.int64),
            unit=unit,
            priority=np.array([client.priority for client in table.clients.values()], np.float64),
            amount=(signals.amount + work)[op],
            tree=trees[flat.row[op]],
            first_end=len(op) + ops.first_copy[op].astype(np.int64),
            counter=signals.counter[op],
            tally=signals.tally[op],
            fifo=signals.fifo[op],
            end_port=np.concatenate([2 * unit[ops.at[op]], 2 * unit[copies.to] + 1]),
            end_counters=np.concatenate([signals.raised[op], signals.raised[flat.size :]]),
            end_copies=np.concatenate([np.diff(ops.first_copy)[op], np.ones_like(copies.op)]),
            resource=np.array(self.network.resource, np.int64),
            size=np.array(self.network.size, np.int64),
            request=np.array(self.network.request, np.int64),
            start=signals.start,
            taken=signals.taken,
            unit_first=group_starts(unit, unit.max() + 1),
            members=np.argsort(unit, kind="stable"),
        )
