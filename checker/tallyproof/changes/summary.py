"""A table summed over its nodes, by source line."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tallyproof.layout.memory import Layout
from tallyproof.table import Compute, Table, op_name
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import Effects, Place, all_effects, effects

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
    for op in all_effects(table):
        if op.awaited:
            waits[op.awaited][op.op.line or "", kinds[op.client]] = None
    for (owner, counter), waiters in waits.items():
        what = f"{family(counter)} at {kinds[owner]}"
        figures = summary[Item("counters", next(iter(waiters))[0], what)]
        figures["counters"] += 1
        if start := table.clients[owner].start.get(counter):
            figures["start counts"] += start
    for owner, buffers in Layout(table).buffers.items():
        for name, allocated in buffers.items():
            what = f"{family(name)} at {kinds[owner]}"
            figures = summary[Item("memory", allocated.slots[0].op.op.line or "", what)]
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
        for op in (effects(op, name) for op in client.distinct_ops()):
            figures = totals[
                Item("operations", op.op.line or "", f"{kinds[name]}: {_words(op, kinds)}")
            ]
            times = uses[id(op.op)]
            figures["operations"] += times
            if op.injects:
                figures["packets"] += times * op.amount * len(op.to)
                figures["bytes"] += times * op.amount * len(op.to) * op.bytes
            elif op.awaited:
                figures["counts"] += times * op.amount
    for item, figures in totals.items():
        summary[item] = {key: total / table.period for key, total in figures.items()}


def _words(op: Effects, kinds: dict[str, str]) -> str:
    words = [op_name(op.op)]
    if op.injects:
        words.append("to " + "/".join(sorted({kinds[to] for to in op.to})))
    if isinstance(op.op, Compute) and op.op.hook:
        words.append(op.op.hook)
    for key in ("buffer", "counter", "source", "done"):
        if (name := getattr(op.op, key, None)) is not None:
            words.append(f"{key} {family(name)}")
    options = {
        f"at {kinds[op.at]}": op.at != op.client and not op.injects,
        f"lag {op.lag}": op.lag,
        "ordered": op.ordered,
        "accumulate": op.sort == "accumulating",
        "polling": op.polls and op.blocks != "fifo",
    }
    words += filter(options.get, options)
    return " ".join(words[:2]) + "".join(f", {word}" for word in words[2:])


def _orderings(
    table: Table, kinds: dict[str, str], waits: dict[Place, dict[tuple[str, str], None]]
) -> Iterator[Item]:
    """Who waits for whom, and what must arrive in the order of its issue."""
    for op in all_effects(table):
        for kind in {kinds[to] for to in op.to} if op.ordered else ():
            what = f"in-order delivery of {op_name(op.op)}s from {kinds[op.client]} to {kind}"
            yield Item("orderings", op.op.line or "", what)
        for counter in op.raised:
            for line, waiter in waits.get(counter, ()):
                yield Item(
                    "orderings",
                    line,
                    f"{waiter} waits on {family(counter[1])} for {kinds[op.client]}",
                )
