"""Whether buffers can share memory, with every read getting the data that it got before."""

from collections import defaultdict
from collections.abc import Collection
from operator import attrgetter
from typing import Literal

import numpy as np
from msgspec.structs import replace

from tallyproof.base.arrays import Array, number_keys, sort_order
from tallyproof.changes.extents import WHOLE, extent
from tallyproof.changes.sites import instances
from tallyproof.numbering import relabelled
from tallyproof.numbering.labels import Numbering
from tallyproof.numbering.loops import Labels
from tallyproof.numbering.run import History, ReferenceRun
from tallyproof.result import Link, Result
from tallyproof.table import LATEST, Client, Op, Table
from tallyproof.table.cells import Cells
from tallyproof.table.edit import edit_clients, edit_ops, read_keys, renamed
from tallyproof.table.effects import Effects, Place, overlap
from tallyproof.table.flat import ACCUMULATING, PLAIN, ZEROS, Flat
from tallyproof.table.origins import origin_of
from tallyproof.table.words import describe_op

BUFFER_KEYS = ("buffer", "source", "inputs", "outputs")
MOST_PASSES = 100  # to bring the writers of one label to one label again


class NotShared(Exception):
    """There is no table to check. `result` is violated, or unknown."""

    def __init__(self, result: Result) -> None:
        self.result = result


def shared(table: Table, names: Collection[str]) -> Table:
    """A safe table with one buffer for all of `names`, on every client that has them.

    Each read gets its own data in the reference run, so it does in every run if the result is
    proved. The collectives are left out, as their dataflow is the same.
    """
    _refuse_unread_outputs(table, names)
    original, flat = Flat(table), Flat(_merged(table, names))
    run = ReferenceRun(flat)
    if not run.repeats:
        raise _unknown("a round does not run by itself and restore the counters")
    buffers = flat.buffer_keys % len(flat.words) == flat.words.index(min(names))
    _refuse_foreign_data(original, run, buffers)
    numbering = Numbering(run, buffers)
    return relabelled(flat, numbering.numbers(_labels(original, numbering)))


def _unknown(why: str) -> NotShared:
    return NotShared(Result(verdict="unknown", message=f"no versions can be given: {why}"))


def _refuse_unread_outputs(table: Table, names: Collection[str]) -> None:
    """Only a read says how long a collective's result has to last."""
    outputs = [
        ((name, it.output), it)
        for name, client in table.clients.items()
        for it in client.collectives
        if it.output is not None and it.output in names
    ]
    if not outputs:
        return
    reads, writes = (defaultdict[tuple[Place | None, int], list[Effects]](list) for _ in "rw")
    for phase, op in instances(table, lambda op: op.reads in names or op.writes in names):
        if op.sort != "zeros":
            reads[op.read, (phase - op.lag) % table.period].append(op)
            for place in op.written:
                writes[place, phase].append(op)
    for place, member, step in ((*it, step) for it in outputs for step in it[1].steps):
        last = WHOLE[1] if member.output_version is None else member.output_version
        low, high = member.output_range or WHOLE
        for write in (it for it in writes[place, step] if overlap(extent(it), (low, high))):
            first, end = max(extent(write)[0], low), min(extent(write)[1], high)
            seen = (it for it in reads[place, step] if write.version <= it.read_version <= last)
            for begins, ends in sorted(it.read_range or WHOLE for it in seen):
                first = max(first, ends) if begins <= first else first
            if first < end and write.version <= last:
                message = (
                    f"{place[0]} does not read all of {place[1]}, its result of {member.name}, so "
                    "it is not known how long that has to last"
                )
                raise NotShared(Result(verdict="unknown", message=message))


def _merged(table: Table, names: Collection[str]) -> Table:
    def operation(op: Effects) -> list[Op]:
        new = renamed(op.op, BUFFER_KEYS, names)
        return [replace(new, **read_keys(new, lag=LATEST)) if op.reads in names else new]

    def declarations(_: str, client: Client) -> Client:
        types = {min(names) if name in names else name: it for name, it in client.types.items()}
        return replace(client, collectives=(), types=types)

    return edit_clients(edit_ops(table, operation), declarations)


def _old_names(original: Flat, history: History) -> Array:
    """For each access, a number for the name that its buffer had."""
    words, ops = {word: k for k, word in enumerate(original.words)}, history.op
    names = original.effect_column(ops, lambda it: words.get(it.reads or "", 0), np.int64)
    names[history.writes] = original.effect_column(
        ops[history.writes], lambda it: words[it.writes or ""], np.int64
    )
    return names


def _old_labels(original: Flat, history: History) -> Array:
    """A number that writes share if they had one buffer, one cell, one step and one version."""
    version = original.effect_column(history.op, attrgetter("version"), np.int64)
    return _number_rows(history.cell, _old_names(original, history), history.step, version)


def _number_rows(*columns: Array) -> Array:
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, column = number_keys(column)
        numbers = number_keys(numbers * len(values) + column)[1].astype(np.int64)
    return numbers


def _labels(original: Flat, numbering: Numbering) -> Labels:
    """Plain writers of one label have slots of their own, which they keep only under one label."""
    ops, history = original.ops, numbering.history
    history = History._make(column[history.writes] for column in history)
    history = History._make(column[ops.sort[history.op] == PLAIN] for column in history)
    together = _old_labels(original, history)
    version = original.effect_column(history.op, attrgetter("version"), np.int64)
    group, least = np.full(original.size, -1), np.zeros(original.size, np.int64)
    group[history.op] = _number_rows(_old_names(original, history), version)
    for _ in range(MOST_PASSES):
        found = numbering.labels(group, least)
        if found.overtaken.any():
            raise _unknown("a write lands after an access of a later step")
        highest = np.zeros(len(together), np.int64)
        np.maximum.at(highest, together, found.write[history.op])
        if (found.write[history.op] == highest[together]).all():
            return found
        np.maximum.at(least, history.op, highest[together])
    raise _unknown("the buffers are used in different orders at the destinations of a multicast")


def _with_extent_as_range(op: Effects) -> list[Op] | None:
    return None if extent(op) == (op.range or WHOLE) else [replace(op.op, range=extent(op))]


def _refuse_foreign_data(original: Flat, run: ReferenceRun, buffers: Array) -> None:
    """Compare what each read of the run finds with the buffers together, and apart."""
    history = run.history(Cells(Flat(edit_ops(run.flat.table, _with_extent_as_range))), buffers)
    sort, names = original.ops.sort[history.op], _old_names(original, history)
    writes = np.flatnonzero(history.writes)
    renews = np.zeros(len(sort), np.bool_)  # it is the first of those that replace the contents
    renews[writes[np.unique(_old_labels(original, history)[writes], return_index=True)[1]]] = True
    zeros = history.writes & (sort == ZEROS)
    renews = (renews & (sort != ACCUMULATING)) | zeros
    data, own_cell = history.writes & ~zeros, _number_rows(history.cell, names)
    differs = _contents(history.cell, data, renews) != _contents(own_cell, data, renews)
    ranged = original.effect_column(history.op, lambda it: it.read_range is not None, np.bool_)
    within = ranged | np.isin(own_cell, own_cell[writes])  # a whole buffer ends with its writes
    for row in np.flatnonzero(differs.any(axis=0) & within & ~history.writes & (sort != ZEROS))[:1]:
        earlier = writes[(writes < row) & (history.cell[writes] == history.cell[row])]
        own = names[earlier] == names[row]
        foreign = earlier[~own][-1]
        raise NotShared(_clash(original, history, earlier[own & (earlier < foreign)], foreign, row))


def _contents(cell: Array, data: Array, renews: Array) -> Array:
    """For each access, the writes that its cell holds: how many, the first and the last."""
    order = sort_order(cell)
    count = np.cumsum(data[order])
    begins = renews[order] | (np.diff(cell[order], prepend=-1) != 0)
    gone = np.maximum.accumulate(np.where(begins, count - data[order], 0))
    rows = np.append(order[data[order]], 0)
    found = np.empty((3, len(cell)), np.int64)
    found[:, order] = np.stack([count - gone, rows[gone], rows[count - 1]]) * (count > gone)
    return found


def _clash(flat: Flat, history: History, lost: Array, foreign: int, read: int) -> Result:
    chain: list[Link] = []

    def link(row: int, role: Literal["cause", "violation"], remark: str = "") -> Effects:
        op = flat.effects(history.op[row])
        client, step, index = flat.locate(history.op[row], int(history.step[row]) // flat.period)
        text, after = describe_op(op) + remark, tuple(range(len(chain))[-1:])
        node = flat.table.clients[client].node
        chain.append(
            Link(client, step, index, text, role, None, after, node, *origin_of(op.op.line))
        )
        return op

    for row in lost[-1:]:
        link(row, "cause")
    other = link(foreign, "cause", ": this is now the same memory").writes
    reader = link(read, "violation", f": finds what was written to {other}")
    message = (
        f"{reader.client} reads {reader.reads} at {reader.at} in step {chain[-1].step}, but would "
        f"get the data of {other}: both are live at once"
    )
    return Result(
        verdict="violated", kind="overwrite", message=message, evidence=("static",), chain=(*chain,)
    )
