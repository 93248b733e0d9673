"""Repairs that add a wait: the operations of one site then follow those of another, wherever the
two touch the same buffer or counter."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple, assert_never, get_args

from msgspec.structs import replace

from tallyproof.changes.fix.blocks import blocks, find
from tallyproof.changes.fix.edits import fresh_names
from tallyproof.changes.sites import Site, edit_phases, instances
from tallyproof.table import Drain, Op, Quiet, Send, Table, Wait
from tallyproof.table.alike import family
from tallyproof.table.edit import edit_clients, edit_ops
from tallyproof.table.effects import Effects, Place, all_effects

# What is waited for: the count of the first site's packets as they land or fetch, or else a new
# signal. That may be kept behind those packets by their lane, by a fence or by a quiet.
Signal = Literal["signal", "ordered", "fence", "quiet"]
Means = Literal["landing", "fetch", Signal]


class Order(NamedTuple):
    """`second` is to follow the `first` that is `back` steps or more before it."""

    first: Site
    second: Site
    shared: str  # the family of buffers or counters
    on_counters: bool
    back: int

    def places(self, op: Effects) -> list[Place]:
        tally = [] if op.tally is None else [(op.at, op.tally)]
        own = op.raised + tally if self.on_counters else [*op.written, op.read]
        return [place for place in dict.fromkeys(own) if place and family(place[1]) == self.shared]

    def touches(self, site: Site, names: set[str], op: Effects) -> bool:
        return site(op) and any(name in names for _, name in self.places(op))


class _Addition(NamedTuple):
    follows: bool  # the last block that has such an operation; or else it precedes the first
    beside: Callable[[Effects], bool]
    ops: list[Op]


_Additions = dict[str, dict[int, list[_Addition]]]  # by client and phase


def linked(table: Table, order: Order, means: Means) -> Table:
    """A wait that reaches back to before step 0 is met by a start value."""
    seconds: dict[Place, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for phase, op in instances(table, order.second):
        for place in order.places(op):
            seconds[place][op.client].add(phase)
    fresh, signalled = fresh_names(table), means in get_args(Signal)
    waits: dict[tuple[str, int, str], Counter[Place]] = defaultdict(Counter)
    credits: dict[tuple[str, Place], int] = Counter()
    signals: dict[tuple[str, int, str], dict[str, None]] = defaultdict(dict)
    for phase, op in instances(table, order.first):
        for owner, name in order.places(op):
            for waiter, phases in seconds[owner, name].items():
                told = signals[op.client, phase, name]
                if signalled and (waiter in told or (waiter == op.client and not op.injects)):
                    continue
                told[waiter] = None
                counter, counts = _counted(op, means, owner, waiter, partial(_name, fresh, name))
                due = min(it + table.period * (it < phase + order.back) for it in phases)
                waits[waiter, due % table.period, name][counter] += counts
                credits[waiter, counter] += counts * (due // table.period)
    pollers = {op.client for op in all_effects(table) if op.polls and op.blocks != "fifo"}
    added: _Additions = defaultdict(lambda: defaultdict(list))
    for (client, phase, name), to in signals.items() if signalled else ():
        line, polls = f"after {order.first.line}", client in pollers
        ops: list[Op] = [Quiet(polls, line=line)] * (means == "quiet")
        signal = Send(tuple(to), None, _name(fresh, name, "ack"), drain=polls, line=line)
        ops.append(replace(signal, ordered=means == "ordered", fence=means == "fence"))
        beside = partial(order.touches, order.first, {name})
        added[client][phase] += [_Addition(True, beside, ops)] if to else []
    for (client, phase, name), own in waits.items():
        line, polls = f"before {order.second.line}", client in pollers
        ops = [
            Wait(counter, counts, None if at == client else at, polls, line=line)
            for (at, counter), counts in own.items()
        ]
        ops += [Drain(line=line)] * (order.first.kind == "post")
        beside = partial(order.touches, order.second, {name})
        added[client][phase].append(_Addition(False, beside, ops))
    table = edit_phases(table, added, partial(_add, added))
    table = _with_credits(_with_counters(table, order, means, fresh), credits)
    return replace(table, format=2) if means in ("fence", "quiet") else table


def _name(fresh: Callable[[str], str], place: str, suffix: str) -> str:
    return fresh(f"{place}.{suffix}")


def _counted(
    op: Effects, means: Means, owner: str, waiter: str, new: Callable[[str], str]
) -> tuple[Place, int]:
    """The counter on which the waiter learns of `op`, and the counts that `op` adds to it."""
    match means:
        case "signal" | "ordered" | "fence" | "quiet":
            return (waiter, new("ack")), 1
        case "landing":
            return (owner, op.counts or new("landed")), op.amount
        case "fetch":
            return (op.at, op.done or new("sent")), op.amount * len(op.to)
        case _:
            assert_never(means)


def _with_counters(table: Table, order: Order, means: Means, fresh: Callable[[str], str]) -> Table:
    def edit(op: Effects) -> list[Op] | None:
        if means in get_args(Signal) or not order.first(op):
            return None
        key, name = ("counter", op.writes) if means == "landing" else ("done", op.reads)
        (_, counter), _ = _counted(op, means, "", "", partial(_name, fresh, name or ""))
        return [replace(op.op, **{key: counter})]

    return edit_ops(table, edit)


def _with_credits(table: Table, credits: dict[tuple[str, Place], int]) -> Table:
    starts: dict[str, dict[str, int]] = defaultdict(dict)
    for (_, (owner, counter)), credit in credits.items():
        if credit:
            starts[owner][counter] = credit
    return edit_clients(table, lambda name, c: replace(c, start=starts[name] | c.start))


def _add(added: _Additions, client: str, phase: int, step: list[Op]) -> list[Op]:
    own = blocks(client, step)
    ops = [[op.op for op in block] for block in own]
    for follows, beside, new in added[client][phase]:
        if follows:
            ops[find(own, beside)[-1]] += new
        else:
            ops[find(own, beside)[0]][:0] = new
    return [op for block in ops for op in block]
