"""A table summed over its nodes, by source line."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tallyproof.layout.memory import Layout
from tallyproof.machine.wiring import Place, place
from tallyproof.table import (
    Clear,
    Compute,
    Op,
    Post,
    Read,
    Reset,
    Send,
    Table,
    Wait,
    Write,
    op_name,
    polls,
)
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.edit import distinct_ops

Topic = Literal["operations", "counters", "memory", "orderings"]


class Item(NamedTuple):
    """Something that a table has, in words that hold for every node."""

    topic: Topic
    line: str
    what: str


Summary = dict[Item, dict[str, float]]


def summarise(table: Table) -> Summary:
    """Each item with its figures for the whole machine; operations are counted a step."""
    kinds = client_kinds(table)
    summary: Summary = defaultdict(lambda: defaultdict(float))
    _add_operations(table, kinds, summary)
    waits: dict[Place, dict[tuple[str, str], None]] = defaultdict(dict)
    writers: dict[Place, str] = {}
    for name, op in distinct_ops(table):
        if isinstance(op, Wait):
            waits[place(name, op.at, op.counter)][op.line or "", kinds[name]] = None
        for buffer in _written(name, op):
            writers.setdefault(buffer, op.line or "")
    for (owner, counter), waiters in waits.items():
        what = f"{family(counter)} at {kinds[owner]}"
        figures = summary[Item("counters", next(iter(waiters))[0], what)]
        figures["counters"] += 1
        if start := table.clients[owner].start.get(counter):
            figures["start counts"] += start
    for owner, buffers in Layout(table).buffers.items():
        for name, allocated in buffers.items():
            what = f"{family(name)} at {kinds[owner]}"
            figures = summary[Item("memory", writers.get((owner, name), ""), what)]
            figures["buffers"] += 1
            figures["bytes"] += allocated.size
    for name, client in table.clients.items():
        if client.fifo is not None:
            summary[Item("memory", "", f"FIFO at {kinds[name]}")]["entries"] += client.fifo
    for item in _orderings(table, kinds, waits):
        summary[item] = {}
    return {item: dict(figures) for item, figures in summary.items()}


def _add_operations(table: Table, kinds: dict[str, str], summary: Summary) -> None:
    totals: dict[Item, Counter[str]] = defaultdict(Counter)
    for name, client in table.clients.items():
        uses = Counter(id(op) for step in client.steps for op in step)
        for op in {id(op): op for step in client.steps for op in step}.values():
            figures = totals[
                Item("operations", op.line or "", f"{kinds[name]}: {_words(op, kinds)}")
            ]
            times = uses[id(op)]
            figures["operations"] += times
            if isinstance(op, Send | Post):
                packets = op.packets * len(op.destinations) if isinstance(op, Send) else op.max
                figures["packets"] += times * packets
                figures["bytes"] += times * packets * op.bytes
            elif isinstance(op, Wait):
                figures["counts"] += times * op.count
    for item, figures in totals.items():
        summary[item] = {key: total / table.period for key, total in figures.items()}


def _words(op: Op, kinds: dict[str, str]) -> str:
    words = [op_name(op)]
    if isinstance(op, Send | Post):
        targets = op.destinations if isinstance(op, Send) else (op.to,)
        words.append("to " + "/".join(sorted({kinds[to] for to in targets})))
    if isinstance(op, Compute) and op.hook:
        words.append(op.hook)
    for key in ("buffer", "counter", "source", "done"):
        if (name := getattr(op, key, None)) is not None:
            words.append(f"{key} {family(name)}")
    if isinstance(op, Wait | Read | Write | Clear | Reset) and op.at is not None:
        words.append(f"at {kinds[op.at]}")
    if lag := getattr(op, "lag", 0):
        words.append(f"lag {lag}")
    words += [flag for flag in ("ordered", "accumulate") if getattr(op, flag, False)]
    words += ["polling"] if polls(op) and words[0] != "drain" else []
    return " ".join(words[:2]) + "".join(f", {word}" for word in words[2:])


def _written(client: str, op: Op) -> list[Place]:
    if isinstance(op, Send) and op.buffer is not None:
        return [(to, op.buffer) for to in op.destinations]
    if isinstance(op, Post):
        return [(op.to, op.buffer)]
    return [place(client, op.at, op.buffer)] if isinstance(op, Write) else []


def _orderings(
    table: Table, kinds: dict[str, str], waits: dict[Place, dict[tuple[str, str], None]]
) -> Iterator[Item]:
    """Who waits for whom, and what must arrive in the order of its issue."""
    for name, op in distinct_ops(table):
        if not isinstance(op, Send | Post):
            continue
        targets = op.destinations if isinstance(op, Send) else (op.to,)
        for kind in {kinds[to] for to in targets} if op.ordered else ():
            what = f"in-order delivery of {op_name(op)}s from {kinds[name]} to {kind}"
            yield Item("orderings", op.line or "", what)
        if isinstance(op, Send):
            raised = [(to, op.counter) for to in targets if op.counter is not None]
            raised += [place(name, op.from_, op.done)] if op.done is not None else []
            for counter in raised:
                for line, waiter in waits.get(counter, ()):
                    what = f"{waiter} waits on {family(counter[1])} for {kinds[name]}"
                    yield Item("orderings", line, what)
