"""Tables that describe weaker hardware than the design assumes."""

from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from tallyproof.errors import InputError
from tallyproof.table import Clear, Op, Post, Read, Send, Table, Wait
from tallyproof.table.alike import client_kinds
from tallyproof.table.edit import distinct_ops, edit_steps


def _edit_ops(
    table: Table, applies: Callable[[Op], object], edit: Callable[..., list[Op]]
) -> Table:
    """Replace each operation that `applies` by the operations that `edit` makes of it."""
    edit = cache(edit)
    return edit_steps(
        table, lambda _, ops: [new for op in ops for new in (edit(op) if applies(op) else (op,))]
    )


def with_counter_bits(table: Table, bits: int) -> Table:
    return replace(table, counter_bits=bits)


def with_fifo_depth(table: Table, depth: int) -> Table:
    """Every FIFO gets the same depth."""
    fifos = {name: replace(c, fifo=depth) for name, c in table.clients.items() if c.fifo}
    return replace(table, clients=table.clients | fifos)


def other_backpressure(table: Table) -> Table:
    return replace(table, backpressure="pair" if table.backpressure == "network" else "network")


def without_start_values(table: Table) -> Table:
    return replace(table, clients={n: replace(c, start={}) for n, c in table.clients.items()})


def lossy(table: Table) -> Table:
    """Each round, the first counter that is waited on misses one packet."""
    waited = {
        (name if op.at is None else op.at, op.counter)
        for name, op in distinct_ops(table)
        if isinstance(op, Wait)
    }
    for name, client in table.clients.items():
        for step, ops in enumerate(client.steps):
            for index, op in enumerate(ops):
                if isinstance(op, Send) and any(
                    (to, op.counter) in waited for to in op.destinations
                ):
                    rest = [replace(op, packets=op.packets - 1)] if op.packets > 1 else []
                    steps = list(client.steps)
                    lost = replace(op, packets=1, counter=None)
                    steps[step] = [*ops[:index], lost, *rest, *ops[index + 1 :]]
                    return replace(
                        table, clients=table.clients | {name: replace(client, steps=steps)}
                    )
    raise InputError("no packet is waited for")


def carries_counted_data(op: Op) -> bool:
    return isinstance(op, Send) and op.buffer is not None and op.counter is not None


def count_before_data(table: Table) -> Table:
    """A packet's count no longer waits for its data: the two travel apart."""

    def split(op: Send) -> list[Op]:
        count = Send(to=op.to, counter=op.counter, packets=op.packets, ordered=op.ordered)
        return [replace(op, counter=None, ordered=False), replace(count, drain=op.drain)]

    return _edit_ops(table, carries_counted_data, split)


def signals_fetch(op: Op) -> bool:
    return isinstance(op, Send) and op.done is not None


def done_before_fetch(table: Table) -> Table:
    """A transfer's completion no longer waits for the source to be read."""

    def split(name: str, op: Op) -> list[Op]:
        if not isinstance(op, Send) or op.done is None:
            return [op]
        holder, counts = name if op.from_ is None else op.from_, op.packets * len(op.destinations)
        done = Send(to=holder, counter=op.done, packets=counts, drain=op.drain, line=op.line)
        return [replace(op, done=None), done]

    return edit_steps(table, lambda name, ops: [new for op in ops for new in split(name, op)])


def early_reads(table: Table) -> Table:
    """A read may be made before the waits that stand just ahead of it."""

    def hoist(_: str, ops: list[Op]) -> list[Op]:
        moved: list[Op] = []
        waits: list[Op] = []
        for op in ops:
            if isinstance(op, Wait):
                waits.append(op)
            elif isinstance(op, Read | Clear):
                moved.append(op)
            else:
                moved += [*waits, op]
                waits = []
        return moved + waits

    return edit_steps(table, hoist)


def lane_kinds(kinds: dict[str, str], name: str, op: Send | Post) -> set[tuple[str, str]]:
    """The kinds of sender and receiver between which an ordered operation keeps order."""
    targets = op.destinations if isinstance(op, Send) else (op.to,)
    return {(kinds[name], kinds[to]) for to in targets}


def unordered(table: Table, lane: tuple[str, str]) -> Table:
    """The operations that keep order on one kind of lane lose their flag."""
    kinds = client_kinds(table)

    def edit(name: str, ops: list[Op]) -> list[Op]:
        return [
            replace(op, ordered=False)
            if isinstance(op, Send | Post) and op.ordered and lane in lane_kinds(kinds, name, op)
            else op
            for op in ops
        ]

    return edit_steps(table, edit)


def polls_while_busy(op: Op) -> bool:
    return isinstance(op, Send | Post | Wait) and op.drain


def without_polling(table: Table) -> Table:
    """FIFOs are popped only by `drain` operations."""
    return _edit_ops(table, polls_while_busy, lambda op: [replace(op, drain=False)])
