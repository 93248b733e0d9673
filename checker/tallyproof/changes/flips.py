"""Tables that describe weaker hardware than the design assumes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container
from typing import Any

from msgspec.structs import replace

from tallyproof.errors import InputError
from tallyproof.table import Op, Send, Table
from tallyproof.table.edit import edit_client, edit_clients, edit_ops, edit_steps
from tallyproof.table.effects import Effects, all_effects, effects

Chosen = Callable[[Effects], bool]


def with_counter_bits(table: Table, bits: int) -> Table:
    return replace(table, counter_bits=bits)


def with_fifo_depth(table: Table, depth: int, owners: Container[str] | None = None) -> Table:
    """The FIFOs of `owners`, or all, get the same depth."""
    chosen = table.clients if owners is None else owners
    return edit_clients(table, lambda n, c: replace(c, fifo=depth) if c.fifo and n in chosen else c)


def other_backpressure(table: Table) -> Table:
    return replace(table, backpressure="pair" if table.backpressure == "network" else "network")


def without_start_values(table: Table) -> Table:
    return edit_clients(table, lambda _, client: replace(client, start={}))


def with_stray_counts(table: Table) -> Table:
    """Each counter starts with enough more to pass a wait."""
    stray: dict[str, Counter[str]] = defaultdict(Counter)
    for op in all_effects(table):
        if op.awaited:
            stray[op.at].setdefault(op.awaited[1], op.amount)
    return edit_clients(table, lambda n, c: replace(c, start=dict(Counter(c.start) + stray[n])))


def lossy(table: Table) -> Table:
    """Each round, the first counter that is waited on misses one packet."""
    waited = {op.awaited for op in all_effects(table)}
    for op in all_effects(table):
        if not waited.isdisjoint(op.counted):
            steps = list(table.clients[op.client].steps)
            phase = next(phase for phase, step in enumerate(steps) if op.op in step)
            step, index = steps[phase], steps[phase].index(op.op)
            lost = replace(op.op, packets=1, counter=None)
            rest = [replace(op.op, packets=op.amount - 1)] if op.amount > 1 else []
            steps[phase] = [*step[:index], lost, *rest, *step[index + 1 :]]
            return edit_client(table, op.client, steps=steps)
    raise InputError("no packet is waited for")


def count_before_data(table: Table) -> Table:
    """A packet's count no longer waits for its data: the two travel apart."""
    return edit_ops(table, lambda op: _apart(op, counter=op.counts) if op.counts else None)


def flag_before_data(table: Table) -> Table:
    return edit_ops(table, lambda op: _apart(op, flag=op.flag, value=op.value) if op.flag else None)


def _apart(op: Effects, **signal: Any) -> list[Op] | None:
    if op.writes is None:
        return None
    alone = Send(op.to, packets=op.amount, ordered=op.ordered, drain=op.polls, fence=op.fence)
    halves: list[Op] = [replace(op.op, ordered=False, **dict.fromkeys(signal))]
    halves.insert(0 if op.fence else 1, replace(alone, **signal))  # a fence would follow the data
    return halves


def done_before_fetch(table: Table) -> Table:
    """A transfer's completion no longer waits for the source to be read."""

    def split(op: Effects) -> list[Op]:
        done = Send(op.at, None, op.done, op.amount * len(op.to), drain=op.polls, line=op.op.line)
        return [replace(op.op, done=None), done]

    return edit_ops(table, lambda op: None if op.done is None else split(op))


def early_reads(table: Table) -> Table:
    """A read may be made before the waits that stand just ahead of it."""

    def hoist(client: str, step: list[Op]) -> list[Op]:
        moved: list[Op] = []
        waits: list[Op] = []
        for op in (effects(op, client) for op in step):
            if op.waits_on:
                waits.append(op.op)
            elif op.read and not op.injects:
                moved.append(op.op)
            else:  # a hook's inputs are no longer read just before it
                unbound = replace(op.op, inputs=()) if getattr(op.op, "inputs", ()) else op.op
                moved += [*waits, unbound]
                waits = []
        return moved + waits

    return edit_steps(table, hoist)


def unordered(table: Table, chosen: Chosen) -> Table:
    return edit_ops(
        table, lambda op: [replace(op.op, ordered=False)] if op.ordered and chosen(op) else None
    )


def unfenced(table: Table, chosen: Chosen = lambda op: True) -> Table:
    return edit_ops(
        table, lambda op: [replace(op.op, fence=False)] if op.fence and chosen(op) else None
    )


def without(table: Table, chosen: Chosen) -> Table:
    return edit_ops(table, lambda op: [] if chosen(op) else None)


def without_quiets(table: Table, chosen: Chosen = lambda op: True) -> Table:
    return without(table, lambda op: op.blocks == "arrivals" and chosen(op))


def without_polling(table: Table, chosen: Chosen = lambda op: op.blocks != "fifo") -> Table:
    """A drain that is chosen goes. By default, FIFOs are popped by drains alone."""

    def edit(op: Effects) -> list[Op]:
        return [] if op.blocks == "fifo" else [replace(op.op, drain=False)]

    return edit_ops(table, lambda op: edit(op) if op.polls and chosen(op) else None)
