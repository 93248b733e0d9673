"""A table summed over its nodes, by source line."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tallyproof.layout.memory import Layout
from tallyproof.table import Client, Compute, Table, op_name
from tallyproof.table.alike import client_kinds, family
from tallyproof.table.effects import Effects, Place, all_effects, effects
from tallyproof.table.origins import Origin, origin_of

Topic = Literal["operations", "counters", "memory", "orderings"]


class Item(NamedTuple):
    """Something that a table has, in words that hold for every node."""

    topic: Topic
    origin: Origin
    what: str


Summary = dict[Item, dict[str, float]]
# For each client that does an operation: the others that it names in a step. If they vary from
# step to step, each set of them, in turn.
Partners = dict[str, tuple[tuple[str, ...], ...]]
_Waiters = dict[Place, dict[tuple[Origin, str], None]]


def summarise(table: Table) -> tuple[Summary, dict[Item, Partners]]:
    """Each item with its figures for the whole machine; operations are counted a step.
    Then the partners of the operations."""
    kinds = client_kinds(table)
    summary: Summary = defaultdict(lambda: defaultdict(float))
    partners = _add_operations(table, kinds, summary)
    waits: _Waiters = defaultdict(dict)
    for op in all_effects(table):
        if op.waits_on:
            waits[op.waits_on][origin_of(op.op.line), kinds[op.client]] = None
    for (owner, counter), waiters in waits.items():
        what = f"{family(counter)} at {kinds[owner]}"
        figures = summary[Item("counters", next(iter(waiters))[0], what)]
        client = table.clients[owner]
        if flag := client.flags.get(counter):
            stated = {"flags": 1, "start values": flag.start, "strides": flag.stride}
        else:
            stated = {"counters": 1, "start counts": client.start.get(counter, 0)}
            stated["limits"] = client.limits.get(counter, 0)
        for key in filter(stated.get, stated):
            figures[key] += stated[key]
    for owner, buffers in Layout(table).buffers.items():
        for name, allocated in buffers.items():
            what = f"{family(name)} at {kinds[owner]}"
            line = allocated.slots[0].op.op.line if allocated.slots else None  # a constant has none
            figures = summary[Item("memory", origin_of(line), what)]
            figures["buffers"] += 1
            figures["bytes"] += allocated.size
    for name, client in table.clients.items():
        if client.fifo is not None:
            summary[Item("memory", Origin(None), f"FIFO at {kinds[name]}")]["entries"] += (
                client.fifo
            )
    for item in _orderings(table, kinds, waits):
        summary[item] = {}
    return {item: dict(figures) for item, figures in summary.items()}, partners


def _add_operations(table: Table, kinds: dict[str, str], summary: Summary) -> dict[Item, Partners]:
    totals: dict[Item, Counter[str]] = defaultdict(Counter)
    partners: dict[Item, Partners] = defaultdict(dict)
    for name, client in table.clients.items():
        named: dict[int, tuple[Item, set[str]]] = {}  # by operation
        uses = Counter(id(op) for step in client.steps for op in step)
        for op in (effects(op, name) for op in client.distinct_ops()):
            item = Item("operations", origin_of(op.op.line), f"{kinds[name]}: {_words(op, kinds)}")
            if others := {*op.to} | ({op.at} - {name}):
                named[id(op.op)] = item, others
            figures, times = totals[item], uses[id(op.op)]
            figures["operations"] += times
            if op.injects:
                figures["packets"] += times * op.amount * len(op.to)
                figures["bytes"] += times * op.amount * len(op.to) * op.bytes
            elif op.awaited:
                figures["counts"] += times * op.amount
            if op.flag is not None:
                figures["flag values"] += times * op.value
            for first, end in filter(None, (op.range, op.read_range)):
                figures["range starts"] += times * first
                figures["range bytes"] += times * (end - first)
        for item, in_turn in _partners(client, named).items():
            partners[item][name] = tuple(in_turn)
    for item, figures in totals.items():
        summary[item] = {key: total / table.period for key, total in figures.items()}
    return dict(partners)


def _partners(
    client: Client, named: dict[int, tuple[Item, set[str]]]
) -> dict[Item, dict[tuple[str, ...], None]]:
    in_turn: dict[Item, dict[tuple[str, ...], None]] = defaultdict(dict)
    for step in client.shared_steps().values():
        in_step: dict[Item, set[str]] = defaultdict(set)
        for item, others in filter(None, map(named.get, map(id, step))):
            in_step[item] |= others
        for item, others in in_step.items():
            in_turn[item][tuple(sorted(others))] = None
    return in_turn


def _words(op: Effects, kinds: dict[str, str]) -> str:
    words = [op_name(op.op)]
    if op.injects:
        words.append("to " + "/".join(sorted({kinds[to] for to in op.to})))
    if isinstance(op.op, Compute) and op.op.hook:
        words.append(op.op.hook)
    for key in ("buffer", "counter", "source", "done", "flag"):
        if (name := getattr(op.op, key, None)) is not None:
            words.append(f"{key} {family(name)}")
    options = {
        f"at {kinds[op.at]}": op.at != op.client and not op.injects,
        f"lag {op.lag}": op.lag,
        f"test {op.test}": op.watched,
        "ordered": op.ordered,
        "fence": op.fence,
        "accumulate": op.sort == "accumulating",
        "polling": op.polls and op.blocks != "fifo",
    }
    words += filter(options.get, options)
    return " ".join(words[:2]) + "".join(f", {word}" for word in words[2:])


def _orderings(table: Table, kinds: dict[str, str], waits: _Waiters) -> Iterator[Item]:
    """Who waits for whom, and what must arrive in the order of its issue."""
    for op in all_effects(table):
        for kind in {kinds[to] for to in op.to} if op.ordered else ():
            what = f"in-order delivery of {op_name(op.op)}s from {kinds[op.client]} to {kind}"
            yield Item("orderings", origin_of(op.op.line), what)
        for counter in op.raised + op.flagged:
            for origin, waiter in waits.get(counter, ()):
                yield Item(
                    "orderings",
                    origin,
                    f"{waiter} waits on {family(counter[1])} for {kinds[op.client]}",
                )
