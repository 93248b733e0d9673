"""A table lowered to arrays for the simulator. It depends on a machine's shape, not its costs."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallyproof.table import Compute, Drain, Op, Post, Send, Table, Wait, polls
from tallyproof.timing.machine_file import MachineFile
from tallyproof.timing.network import Network

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
NONE = -1


class Kind(IntEnum):
    """The classes of operation that take time. Access to a unit's own memory takes none."""

    SEND = 0
    WAIT = 1
    REMOTE_WAIT = 2
    REMOTE_ACCESS = 3
    DRAIN = 4
    COMPUTE = 5


class Arrays(NamedTuple):
    """A position is one operation of one client's round; positions in equal steps share an op."""

    first: Ints  # by client, its first position, and at the end the number of positions
    unit: Ints  # by client
    priority: Floats
    op_at: Ints  # by position
    amount: Floats  # by op: packets sent, count waited for, or items of work
    tree: Ints  # by op: a send's first vertex
    ends: Ints  # by op: where a send's ends begin, the source first
    counter: Ints  # by op: what it waits on
    tally: Ints  # by op: the waiter's tally
    fifo: Ints  # by op: the counter of the FIFO that it pops
    end_port: Ints  # by end
    end_counter: Ints
    end_copies: Ints  # counts for each packet
    resource: Ints  # by vertex, as in Network
    size: Ints
    request: Ints
    start: Floats  # by counter
    unit_first: Ints  # by unit, where its clients begin in `members`
    members: Ints


class Workload:
    """The arrays, and what is needed to speak of them in the table's words."""

    def __init__(self, table: Table, machine: MachineFile) -> None:
        self.table = table
        self.network = Network(table, machine)
        self.clients = list(table.clients)
        units: dict[object, int] = {}
        self._unit = {
            name: units.setdefault(name if c.unit is None else (c.node, c.unit), len(units))
            for name, c in table.clients.items()
        }
        self.units = len(units)
        self.ops: list[Op] = []
        self._rows: list[int] = []  # seven for each op, as `_lower` gives them
        self._ends: list[int] = []  # three for each end
        self._counters: dict[tuple[str, str | None], int] = {}  # None names a FIFO
        self._tallies: dict[tuple[str, int], int] = {}
        spans = [span for name in self.clients for span in self._lower_client(name)]
        self._pack(np.array(spans, np.int64).reshape(-1, 2))

    def _lower_client(self, name: str) -> list[tuple[int, int]]:
        """For each step, its range of ops."""
        spans: dict[int, tuple[int, int]] = {}
        steps = self.table.clients[name].steps
        for ops in steps:
            if id(ops) not in spans:
                begin = len(self.ops)
                for op in ops:
                    row = self._lower(name, op)
                    if row is not None:
                        self.ops.append(op)
                        self._rows += row
                        self._rows.append(self._counter(name, None) if polls(op) else NONE)
                spans[id(ops)] = begin, len(self.ops)
        if not any(steps):
            return [(0, 0)] * self.table.period
        return [spans[id(ops)] for ops in steps]

    def _lower(self, name: str, op: Op) -> tuple[int, ...] | None:
        """Kind, amount, tree, ends, counter and tally; None if the operation takes no time."""
        if isinstance(op, Send | Post):
            ends = len(self._ends) // 3
            packets = op.packets if isinstance(op, Send) else op.max
            return Kind.SEND, packets, self._lower_ends(name, op), ends, NONE, NONE
        if isinstance(op, Compute):
            return Kind.COMPUTE, op.work, NONE, NONE, NONE, NONE
        if isinstance(op, Drain):
            return Kind.DRAIN, 0, NONE, NONE, NONE, NONE
        owner = name if op.at is None else op.at
        remote = self._unit[owner] != self._unit[name]
        if isinstance(op, Wait):
            counter = self._counter(owner, op.counter)
            tally = self._tallies.setdefault((name, counter), len(self._tallies))
            return Kind.REMOTE_WAIT if remote else Kind.WAIT, op.count, NONE, NONE, counter, tally
        return (Kind.REMOTE_ACCESS, 0, NONE, NONE, NONE, NONE) if remote else None

    def _lower_ends(self, name: str, op: Send | Post) -> int:
        """Note a send's ends and return its tree. Unit u sends on port 2u and takes on 2u + 1."""
        holder, done = name, NONE
        if isinstance(op, Send):
            targets, counted, counter = op.destinations, op.counter is not None, op.counter
            holder = name if op.from_ is None else op.from_
            done = NONE if op.done is None else self._counter(holder, op.done)
        else:
            targets, counted, counter = (op.to,), True, None
        self._ends += 2 * self._unit[holder], done, len(targets)
        for target in targets:
            port = 2 * self._unit[target] + 1
            self._ends += port, self._counter(target, counter) if counted else NONE, 1
        node = self.network.node_of
        return self.network.tree(node[name], node[holder], [node[target] for target in targets])

    def _counter(self, owner: str, name: str | None) -> int:
        return self._counters.setdefault((owner, name), len(self._counters))

    def _pack(self, spans: Ints) -> None:
        period = self.table.period
        lengths = spans[:, 1] - spans[:, 0]
        step_first = np.concatenate(([0], np.cumsum(lengths)))
        self.positions = int(step_first[-1])
        self.client_at, self.step_at = np.divmod(np.repeat(np.arange(len(spans)), lengths), period)
        self.kind, amount, tree, ends, counter, tally, fifo = _columns(self._rows, 7)
        end_port, end_counter, end_copies = _columns(self._ends, 3)
        self._rows, self._ends = [], []
        self.bytes = np.array([getattr(op, "bytes", 0) for op in self.ops], np.float64)
        hooks: dict[str, int] = {}
        self.hook = np.array(
            [
                hooks.setdefault(op.hook or "", len(hooks)) if isinstance(op, Compute) else NONE
                for op in self.ops
            ],
            np.int64,
        )
        self.hooks = list(hooks)
        clients = self.table.clients
        unit = np.array(list(self._unit.values()), np.int64)
        members = np.argsort(unit, kind="stable")
        self.arrays = Arrays(
            first=step_first[::period].copy(),
            unit=unit,
            priority=np.array([client.priority for client in clients.values()], np.float64),
            op_at=np.arange(self.positions) + np.repeat(spans[:, 0] - step_first[:-1], lengths),
            amount=amount.astype(np.float64),
            tree=tree,
            ends=ends,
            counter=counter,
            tally=tally,
            fifo=fifo,
            end_port=end_port,
            end_counter=end_counter,
            end_copies=end_copies,
            resource=np.array(self.network.resource, np.int64),
            size=np.array(self.network.size, np.int64),
            request=np.array(self.network.request, np.int64),
            start=np.array(
                [0 if c is None else clients[at].start.get(c, 0) for at, c in self._counters],
                np.float64,
            ),
            unit_first=np.searchsorted(unit[members], np.arange(self.units + 1)),
            members=members,
        )


def _columns(values: list[int], width: int) -> Ints:
    return np.ascontiguousarray(np.array(values, np.int64).reshape(-1, width).T)
