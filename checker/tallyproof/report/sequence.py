"""Message sequence charts: what the clients of one node send, wait for and compute in a step."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from tallyproof.base.arrays import Array
from tallyproof.prover.schedule import NEVER
from tallyproof.report.order import kinds_of_step
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import Effects, Place
from tallyproof.table.flat import Flat
from tallyproof.table.ops import Compute, op_name
from tallyproof.table.words import describe_op, subject
from tallyproof.timing.export import node_name

MOST_CLIENTS = 10  # in one chart
MOST_ROWS = 150  # of one chart
MOST_OPERATIONS = 600_000  # looked at; further nodes get no chart
MOST_DIFFERENT_ROWS = 12_000  # likewise
MOST_NAMES = 2  # more partners are counted by kind
FEWEST_TURNS = 4  # of a loop that is folded
LONGEST_LOOP = 12  # rows
NAMES = ("reads", "writes", "counts", "done", "tally", "flag")

Action = Literal["send", "fetch", "wait", "work"]


class Row(msgspec.Struct, frozen=True, gc=False):
    """An arrow from the column `tail` to the columns `heads`, or with no heads a box. Column 0
    stands for senders elsewhere, and the one after the clients' for receivers elsewhere."""

    action: Action
    tail: int
    heads: tuple[int, ...]
    label: str
    count: int  # packets sent, or counts waited for
    who: str
    text: str
    turns: int = 1  # of the loop that it is in; `count` is of them all
    reached: bool = True  # false if the execution that is drawn stops before it


class Chart(msgspec.Struct):
    steps: list[int]  # of the round
    rows: list[int]  # in `Sequences.rows`
    left_out: int  # rows past the limit


class NodeCharts(msgspec.Struct):
    name: str
    clients: list[str]  # from column 1 on
    charts: list[Chart]


class Sequences(msgspec.Struct, frozen=True):
    nodes: list[NodeCharts]
    rows: list[Row]  # each once, for all the charts that have it
    nodes_left_out: int
    steps_left_out: int


class _Run(NamedTuple):
    """Like operations of one client, which share a row."""

    places: list[int]  # in the step
    tick: int
    turns: int


_When = tuple[int, int, int]  # a row's tick, column and first operation
_Timed = tuple[_When, Row]


def message_sequences(flat: Flat, ticks: Array) -> Sequences:
    """A chart for each node and each kind of step, with its rows in the order of `ticks`."""
    alike = kinds_of_step(flat)
    drawer, nodes = _Drawer(flat, ticks), list[NodeCharts]()
    numbers: dict[Row, int] = {}
    for node, (name, clients) in enumerate(drawer.nodes):
        if drawer.looked_at > MOST_OPERATIONS or len(numbers) > MOST_DIFFERENT_ROWS:
            break
        charts: dict[Hashable, Chart] = {}
        for steps in alike:
            rows = drawer.rows(node, steps[0])
            shown = [numbers.setdefault(row, len(numbers)) for row in rows[:MOST_ROWS]]
            chart = charts.setdefault(tuple(rows), Chart([], shown, len(rows) - len(shown)))
            chart.steps = sorted(chart.steps + steps)
        nodes.append(NodeCharts(name, [drawer.short[c] for c in clients], list(charts.values())))
    steps_left_out = flat.period - sum(map(len, alike))
    return Sequences(nodes, list(numbers), len(drawer.nodes) - len(nodes), steps_left_out)


def _nodes(flat: Flat) -> Iterator[tuple[str, list[str]]]:
    """The clients of each node. One with too many for a chart is drawn in parts."""
    members = defaultdict(list)
    for name, client in flat.table.clients.items():
        members[node_name(client)].append(name)
    for node, clients in members.items():
        for first in range(0, len(clients), MOST_CLIENTS):
            part = clients[first : first + MOST_CLIENTS]
            yield node if part == clients else f"{node}, from {part[0]} on", part


class _Drawer:
    def __init__(self, flat: Flat, ticks: Array) -> None:
        self.flat, self.ticks, self.kinds = flat, ticks, client_kinds(flat.table)
        self.nodes, self.looked_at = list(_nodes(flat)), 0
        self.home: dict[str, int] = {}  # by client, as are the next two
        self.column: dict[str, int] = {}
        self.short: dict[str, str] = {}
        for node, (_, clients) in enumerate(self.nodes):
            roles = [flat.table.clients[name].role or name for name in clients]
            self.short.update(
                zip(clients, roles if len({*roles}) == len(roles) else clients, strict=True)
            )
            for column, name in enumerate(clients, 1):
                self.home[name], self.column[name] = node, column
        self._number = {name: number for number, name in enumerate(flat.names)}
        self._ops, self._shapes = flat.distinct_effects, self._number_shapes()
        self._actions = list(map(self._action, self._ops))
        # Steps share operations, and so rows.
        self._own_row, self._incoming_row = cache(self._draw_own), cache(self._draw_incoming)
        ops, copies = flat.ops, flat.copies
        self._own = ops.client.astype(np.int64) * flat.period + ops.step
        home = np.array([self.home[name] for name in flat.names])
        stores = np.flatnonzero(~ops.injects & ~ops.awaits & ((ops.stored >= 0) | (ops.flag >= 0)))
        op, to = np.concatenate([copies.op, stores]), np.concatenate([copies.to, ops.at[stores]])
        far = home[to] != home[ops.client[op]]
        keys = home[to[far]] * flat.period + ops.step[op[far]]
        order = np.argsort(keys, kind="stable")
        self._incoming, self._arrivals = keys[order], np.stack([op[far], to[far]], axis=1)[order]

    def rows(self, node: int, phase: int) -> list[Row]:
        timed: list[_Timed] = []
        waits: dict[Place | None, list[tuple[int, _When]]] = defaultdict(list)
        for client in self.nodes[node][1]:
            key = self._number[client] * self.flat.period + phase
            first, end = self._own.searchsorted([key, key + 1]).tolist()
            ops, ticks = self.flat.row[first:end].tolist(), self.ticks[first:end].tolist()
            self.looked_at += len(ops)
            kinds = [
                ((self._actions[ops[run.places[0]]], run.turns), run)
                for run in _runs([self._shapes[op] for op in ops], ticks)
            ]
            for (action, turns), group in groupby(kinds, itemgetter(0)):
                runs = [run for _, run in group]
                for part in [runs] if action == "work" else [[run] for run in runs]:
                    places, tick, _ = part[0]
                    when = tick, self.column[client], first + places[0]
                    groups = tuple([tuple(map(ops.__getitem__, run.places)) for run in part])
                    timed.append((when, self._own_row(action, groups, turns, tick < NEVER, node)))
                    for at in places if action == "wait" else ():
                        waits[self._ops[ops[at]].waits_on].append((ticks[at], when))
        for due in waits.values():
            due.sort()
        timed[:0] = self._incoming_rows(node, phase, waits)
        return [row for _, row in sorted(timed, key=itemgetter(0))]

    def _number_shapes(self) -> list[int]:
        """By distinct operation, a number that like ones share."""
        shapes, seen = dict[Hashable, int](), dict[Hashable, int]()
        names, manner = attrgetter(*NAMES), attrgetter("sort", "ordered", "fence", "value", "test")
        numbers = []
        for op in self.flat.distinct_effects:
            hook = op.op.hook if isinstance(op.op, Compute) else None
            place = op.at == op.client, self.home[op.at] == self.home[op.client]
            key = type(op.op), hook, manner(op), place, names(op)
            if (number := seen.get(key)) is None:
                folded = (name and family(name) for name in names(op))
                shape = *key[:3], self._action(op), *folded
                number = seen[key] = shapes.setdefault(shape, len(shapes))
            numbers.append(number)
        return numbers

    def _action(self, op: Effects) -> Action:
        if op.waits_on:
            return "wait"
        far = self.home[op.at] != self.home[op.client]
        if op.injects:
            return "fetch" if far else "send"
        if op.flagged and op.at != op.client:
            return "send"
        return "work" if not far else "fetch" if op.writes is None else "send"

    def _draw_own(
        self,
        action: Action,
        runs: tuple[tuple[int, ...], ...],
        turns: int,
        reached: bool,
        node: int,
    ) -> Row:
        groups = [[self._ops[op] for op in run] for run in runs]
        merged = [self._merged(ops, node) for ops in groups]
        client, beyond = groups[0][0].client, len(self.nodes[node][1]) + 1
        tail, targets = self.column[client], set[str]()
        if action == "fetch":
            tail, targets = 0, {to for op in groups[0] for to in op.to or [client]}
        elif action == "send":
            targets = {to for op in groups[0] for to in op.to or [op.at]}
        heads = {self.column[to] if self.home[to] == node else beyond for to in targets}
        stages = [subject(op) for op in merged if isinstance(op.op, Compute)]
        label = subject(merged[0]) or merged[0].reads or op_name(merged[0].op)
        if action == "work":
            verbs = (op_name(op.op) for op in merged)
            label = ", ".join(dict.fromkeys([*filter(None, stages)] or verbs))
        return Row(
            action,
            tail,
            tuple(sorted(heads)),
            label,
            0 if merged[0].watched else merged[0].amount,
            self.short[client],
            "; ".join(dict.fromkeys(map(_words, merged))),
            turns,
            reached,
        )

    def _incoming_rows(
        self, node: int, phase: int, waits: dict[Place | None, list[tuple[int, _When]]]
    ) -> Iterator[_Timed]:
        """What comes from elsewhere stands just above the wait for it, if the step has one."""
        key = node * self.flat.period + phase
        arrivals = self._arrivals[slice(*self._incoming.searchsorted([key, key + 1]))]
        groups: dict[tuple[str, int, _When], list[int]] = defaultdict(list)
        sent, receivers = arrivals.T
        columns = self.flat.row[sent].tolist(), receivers.tolist(), self.ticks[sent].tolist()
        for number, receiver, tick in zip(*columns, strict=True):
            op, to = self._ops[number], self.flat.names[receiver]
            due = waits.get((to, op.counts or op.flag or ""), ())
            later = bisect_left(due, (tick + 1,))
            when = due[later][1] if later < len(due) else (tick, 0, 0)
            groups[to, self._shapes[number], when].append(number)
        for (to, _, when), numbers in groups.items():
            yield when, self._incoming_row(tuple(numbers), to, when[0] < NEVER, node)

    def _draw_incoming(self, numbers: tuple[int, ...], to: str, reached: bool, node: int) -> Row:
        ops = [self._ops[number] for number in numbers]
        merged, senders = self._merged(ops, node, to), {op.client for op in ops}
        text = _words(merged)
        text = re.sub(r"s\b", "", text, count=1) if len(senders) > 1 else text  # "send"
        label, who = subject(merged) or op_name(merged.op), self._partners(senders, node)
        return Row("send", 0, (self.column[to],), label, merged.amount, who, text, reached=reached)

    def _merged(self, ops: list[Effects], node: int, to: str | None = None) -> Effects:
        """One operation that stands for them all, with its partners in words."""
        first, changes = ops[0], dict[str, object]()
        if len(ops) == 1 and to is None and not first.to and first.at == first.client:
            return first
        for key in (*NAMES, "range", "read_range") if ops[1:] else ():
            if (value := getattr(first, key)) and {*map(attrgetter(key), ops)} != {value}:
                changes[key] = family(value) if key in NAMES else None
        changes["amount"] = sum(op.amount for op in ops)
        if to is not None:
            changes["to"] = (self.short[to],)
        elif first.to[1:] and all(op.to == first.to for op in ops):
            changes["to"] = ("each of " + self._partners(first.to, node),)
        elif first.to:
            targets = {name for op in ops for name in op.to}
            total = sum(op.amount * len(op.to) for op in ops)
            own = sum(op.amount for op in ops for name in op.to if self.home[name] == node)
            staying = f" ({own:,} within the node)" * (0 < own < total)
            changes |= {"to": (self._partners(targets, node) + staying,), "amount": total}
        if any(op.at != op.client for op in ops):
            changes |= {"client": "", "at": self._partners({op.at for op in ops}, node)}
        return replace(first, **changes)

    def _partners(self, clients: Iterable[str], node: int) -> str:
        names = sorted(clients)
        if len(names) <= MOST_NAMES:
            return " and ".join(self.short[c] if self.home[c] == node else c for c in names)
        kinds = Counter(self.kinds[name] for name in names)
        return ", ".join(f"{count:,} × " * (count > 1) + kind for kind, count in kinds.items())


def _words(op: Effects) -> str:
    same = f" {op.writes}, counted on {op.writes}"
    text = describe_op(op)
    return text.replace(same, f" {op.writes} and its counter") if op.counts == op.writes else text


def _runs(of_ops: list[int], ticks: list[int]) -> Iterator[_Run]:
    """Given a step's shapes. A loop's body stands once, at the time of its first turn."""
    grouped = [(shape, [*its]) for shape, its in groupby(range(len(of_ops)), of_ops.__getitem__)]
    shapes, at = [shape for shape, _ in grouped], 0
    while at < len(shapes):
        length, turns = _loop_at(shapes, at)
        for first in range(at, at + length):
            body = grouped[first : at + length * turns : length]
            yield _Run([op for _, group in body for op in group], ticks[body[0][1][-1]], turns)
        at += length * turns


def _loop_at(shapes: list[int], at: int) -> tuple[int, int]:
    """The length of the shortest body that loops from here, and its turns."""
    for length, shape in enumerate(shapes[at + 2 : at + LONGEST_LOOP + 1], 2):
        if shape != shapes[at]:
            continue
        body, turns = shapes[at : at + length], 1
        while shapes[at + turns * length : at + (turns + 1) * length] == body:
            turns += 1
        if turns >= FEWEST_TURNS:
            return length, turns
    return 1, 1
